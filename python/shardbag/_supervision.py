"""Does long work on a thread of its own, while the caller's thread attends to the user.

Python runs signal handlers only on the main thread, and only between its statements. With the
library elsewhere, Ctrl-C is noticed at once, warnings come from the caller's own line, and what the
library leaves on its thread, such as OpenMP's team, ends with the call.
"""

import ctypes
import queue
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast

from shardbag._channel import Caution, Channel, Event, Line, Outcome, Status
from shardbag._errors import Error, ShardbagWarning, Stopped
from shardbag._progress import Display, Progress
from shardbag._wording import in_python_words

Result = TypeVar("Result")
Watcher = bool | Callable[[Progress], object]

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM)
STOPPED_LATE = "stopped on request, just as the work was done"

# The longest that a signal waits for its handler, if the kernel gave it to another thread.
_PAUSE_SECONDS = 0.1
_SIGACTION_BYTES = 256  # more than any Linux needs


@contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[None]:
    """Also puts back what Python does not know of: flags, and a handler that C has installed."""
    sigaction = ctypes.CDLL(None).sigaction
    action = ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(number, None, action)
    earlier = signal.getsignal(number)
    try:
        signal.signal(number, handler)
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if earlier is None else earlier)
        sigaction(number, action, None)


def _warn(message: str) -> None:
    """Blames the nearest line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(in_python_words(message), ShardbagWarning, stacklevel=level)


def _present(event: Event | None, display: Display, progress: Watcher) -> None:
    match event:
        case Caution(message):
            display.clear()
            _warn(message)
        case Line(text):
            display.add_line(text)
        case Outcome(text):
            display.end_status(is_complete=True)
            display.add_line(text)
        case Status(text):
            display.set_status(text)
        case Progress() if callable(progress):
            progress(event)
        case Progress():
            display.set_status(event)


class Supervisor(ExitStack):
    """Serves one call. While it is open on the main thread, SIGUSR1 and SIGTERM stop the work, even
    if they come before that begins."""

    def __init__(self, progress: Watcher) -> None:
        super().__init__()
        self._progress = progress
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._channel = Channel(self._events.put)
        self._result: Any = None
        self._fault: BaseException | None = None
        self._is_done = False
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                self.enter_context(_handling(number, lambda *_: self._channel.stop()))

    def run(self, work: Callable[[Channel], Result]) -> Result:
        """Returns the result of `work`, or raises, once it has ended."""
        thread = threading.Thread(target=self._do, args=(work,), name="shardbag")
        try:
            thread.start()
            interruption = self._attend()
        except BaseException:
            self._channel.stop()
            raise
        thread.join()
        if isinstance(interruption, KeyboardInterrupt) and isinstance(self._fault, Stopped):
            raise KeyboardInterrupt(str(self._fault))
        if interruption is not None:
            raise interruption from self._fault or interruption.__cause__
        if self._fault:
            raise self._fault
        if self._channel.is_stopped:
            raise Stopped(STOPPED_LATE)
        return cast(Result, self._result)

    def _do(self, work: Callable[[Channel], object]) -> None:
        try:
            self._result = work(self._channel)
        except BaseException as fault:
            if isinstance(fault, Error):
                fault.args = (in_python_words(str(fault)),)
                fault.__traceback__ = None  # the caller's line says more than those of the thread
            self._fault = fault
        self._is_done = True
        self._events.put(None)

    def _attend(self) -> BaseException | None:
        """Waits for the work's end. Returns the first exception on this thread, which stops it."""
        display = Display(is_shown=bool(self._progress) and not callable(self._progress))
        interruption = None
        while True:
            try:
                while not (self._is_done and self._events.empty()):
                    event = None
                    with suppress(queue.Empty):
                        event = self._events.get(timeout=_PAUSE_SECONDS)
                    _present(event, display, self._progress if interruption is None else False)
                    display.refresh()
                display.end_status()
                return interruption
            except BaseException as fault:
                self._channel.stop()
                interruption = fault if interruption is None else interruption
