"""Tables in memory as the C library takes them, and its scores as NumPy arrays."""

import ctypes
import threading
import weakref
from collections.abc import Callable
from functools import cache
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardbag._c import c, encode, make
from shardbag._callbacks import guarded
from shardbag._tables import stream_of


@cache
def _asks_nothing() -> Any:
    return guarded(c.sb_frame_options.kinds["should_stop"], lambda _: False, fallback=True)


def stop_on_signal() -> Any:
    """A should_stop for a C call on this thread. If a signal's handler raises, as Ctrl-C's does,
    the call stops and raises that. Only the main thread runs handlers."""
    return _asks_nothing() if threading.current_thread() is threading.main_thread() else None


class Frame:
    """A copy of a table, in memory. Until it is closed, its `name`, such as "<data frame>", stands
    for a data file's path in any call of this process."""

    def __init__(self, table: object, role: str = "data") -> None:
        with stream_of(table) as stream:
            options = c.sb_frame_options(role=role, should_stop=stop_on_signal())
            self._own(make(c.sb_frame_create, stream, options))

    @classmethod
    def attach(cls, name: str, descriptor: int) -> "Frame":
        """Shares the frame of another process, whose descriptor this one has inherited."""
        frame = cls.__new__(cls)
        frame._own(make(c.sb_frame_attach, encode(name), descriptor))
        return frame

    def _own(self, handle: int) -> None:
        self.close = weakref.finalize(self, c.sb_frame_destroy, handle)
        self.close.atexit = False  # another thread may still be reading it
        self.name: str = c.sb_frame_name(handle).decode(errors="surrogateescape")
        self.rows: int = c.sb_frame_rows(handle)
        self.descriptor: int = c.sb_frame_descriptor(handle)

    def __enter__(self) -> "Frame":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def names_from(name_at: Callable[[int, int], bytes | None], handle: int) -> tuple[str, ...]:
    """All the names of a C function that gives one by its index, and NULL past the last."""
    names = takewhile(lambda name: name is not None, (name_at(handle, i) for i in count()))
    return tuple((name or b"").decode() for name in names)


def take_scores(handle: int) -> NDArray[np.float32]:
    """An sb_scores as [rows], or as [rows, labels] for several labels. Destroys it."""
    try:
        matrix = c.sb_scores_probabilities(handle).contents
        predictions = np.empty((matrix.rows, matrix.columns), np.float32)
        ctypes.memmove(predictions.ctypes.data, matrix.data, predictions.nbytes)
        return predictions[:, 0] if matrix.columns == 1 else predictions
    finally:
        c.sb_scores_destroy(handle)
