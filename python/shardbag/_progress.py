"""Shows how far a call has come: on one line in a terminal or a notebook, and in lines in a log."""

import math
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace

_QUIET_SECONDS = 1.0  # a call that is over sooner shows no status
_SECONDS_BETWEEN_LINES = 10.0  # of a log
_NOTEBOOK_COLUMNS = 110
_NOTEBOOK_STREAMS = ("ipykernel", "marimo")  # the packages whose streams can redraw a line


@dataclass(frozen=True)
class Progress:
    """How far training has come."""

    step: int  # steps done
    step_count: int  # of the whole run, unless it ends early by its metrics
    epoch: int  # from 1
    epoch_count: int
    loss: float  # the mean since the report before
    samples_per_s: float
    seconds_left: float


def _clock(seconds: float) -> str:
    minutes, rest = divmod(math.ceil(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes > 59 else f"{minutes}:{rest:02}"
    )


class Display:
    """Writes to standard error, or in a notebook, which paints that red, to standard output."""

    def __init__(self, is_shown: bool) -> None:
        self._is_notebook = type(sys.stdout).__module__.startswith(_NOTEBOOK_STREAMS)
        stream = sys.stdout if self._is_notebook else sys.stderr
        self._stream = stream if is_shown else None
        self._start = self._logged_at = time.monotonic()
        self._status: Progress | str = ""
        self._drawn = ""

    def set_status(self, status: Progress | str) -> None:
        """What the call is doing. The next `refresh` may show it."""
        self._status = status

    def refresh(self) -> None:
        now = time.monotonic()
        if not self._status or (
            isinstance(self._status, str) and now < self._start + _QUIET_SECONDS
        ):
            return
        if columns := self._columns():
            self._draw(self._describe(self._status, columns)[: columns - 1])
        elif now >= self._logged_at + _SECONDS_BETWEEN_LINES:
            self.add_line(self._describe(self._status, 0))
            self._logged_at = now

    def add_line(self, text: str) -> None:
        self.clear()
        self._write(text + "\n")

    def clear(self) -> None:
        """Makes room for other output, until the next `refresh`."""
        drawn, self._drawn = self._drawn, ""
        if drawn:
            self._write("\r" + " " * len(drawn) + "\r")

    def end_status(self, is_complete: bool = False) -> None:
        """The last state of a bar stays in view. A run may be complete before its planned end."""
        status, self._status = self._status, ""
        self.clear()
        if isinstance(status, Progress):
            if is_complete:
                status = replace(status, step_count=status.step, epoch_count=status.epoch)
            self.add_line(self._describe(status, self._columns(), is_last=True))

    def _columns(self) -> int:
        """0 if a line cannot be redrawn."""
        if self._is_notebook:
            return _NOTEBOOK_COLUMNS
        with suppress(AttributeError, OSError, ValueError):
            if self._stream and self._stream.isatty():
                return os.get_terminal_size(self._stream.fileno()).columns or 80
        return 0

    def _describe(self, status: Progress | str, columns: int, is_last: bool = False) -> str:
        spent = _clock(time.monotonic() - self._start)
        if isinstance(status, str):
            return f"{status}  {spent}"
        done = status.step / status.step_count
        facts = [
            f"{math.floor(100 * done):3}%",
            f"in {spent}" if is_last else f"{_clock(status.seconds_left)} left",
            f"epoch {status.epoch}/{status.epoch_count}",
            f"loss {status.loss:.4f}",
            f"{status.samples_per_s:,.0f} samples/s",
        ]
        if not columns:
            return "  ".join([f"step {status.step}/{status.step_count}", *facts])
        width = min(max(columns - 72, 8), 30)
        return f"[{'#' * int(width * done):-<{width}}] " + "  ".join(facts)

    def _draw(self, text: str) -> None:
        if text != self._drawn.rstrip():
            self._drawn = text.ljust(len(self._drawn.rstrip()))
            self._write("\r" + self._drawn)

    def _write(self, text: str) -> None:
        """A log that cannot be written is no reason to end a run."""
        if self._stream:
            with suppress(OSError, ValueError):
                self._stream.write(text)
                self._stream.flush()
