"""What passes between a caller and the work that another thread or process does for it."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from shardbag._c import c
from shardbag._callbacks import guarded
from shardbag._progress import Progress


class Caution(NamedTuple):
    """A warning of the library's."""

    message: str


class Line(NamedTuple):
    """Something that has been done, which stays in view."""

    text: str


class Outcome(NamedTuple):
    """A line of the result, after which nothing more is done."""

    text: str


class Status(NamedTuple):
    """What is being done."""

    text: str


Event = Caution | Line | Outcome | Status | Progress


class Channel:
    """Carries events to the caller, and a request to stop to the work."""

    def __init__(self, tell: Callable[[Event], None]) -> None:
        self.tell = tell
        self._flag = ctypes.c_bool()

    def stop(self) -> None:
        self._flag.value = True

    @property
    def is_stopped(self) -> bool:
        return self._flag.value

    def options(self, struct: Any, **fields: Any) -> Any:
        """The options of a call of the library, with its warnings and its should_stop connected.

        Each function among `fields` is a callback, which is spared the argument `user`.
        """
        fields["on_warning"] = lambda text: self.tell(Caution(text.decode(errors="replace")))
        for name, value in fields.items():
            if callable(value):
                fields[name] = guarded(struct.kinds[name], partial(_without_user, value), 0)
        without_gil = ctypes.cast(c.sb_flag_is_set, struct.kinds["should_stop"])
        return struct(**fields, should_stop=without_gil, user=ctypes.addressof(self._flag))


def _without_user(callback: Callable[[Any], None], subject: Any, _user: int) -> None:
    callback(subject)
