"""Python functions that C calls, and the exceptions that they raise.

ctypes prints an exception that leaves a callback, drops it, and returns garbage to C. A `try` in
the callback is not enough: a signal that came while C ran has its handler run as the next Python
function is entered, before its first statement. So Ctrl-C would nearly always be lost.

Here the first Python code to run is a generator that is already inside its `try`. The steps that
lead to it are all built-ins, which run no handlers.
"""

import ctypes
import threading
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

_deferred: dict[int, BaseException] = {}  # by thread


def _serve(fallback: int) -> Generator[Callable[[], int], Callable[[], Any], None]:
    """Makes each call that it is sent, and yields a built-in that returns the result."""
    result = fallback
    while True:
        try:
            while True:
                call = yield result.__index__
                result = int(call() or 0)
        except GeneratorExit:
            return
        except BaseException as fault:
            _deferred.setdefault(threading.get_ident(), fault)
            result = fallback


def guarded(kind: Any, function: Callable[..., Any], fallback: int) -> Any:
    """A callback of the ctypes type `kind`, which returns an integer, a bool or nothing.

    If `function` or a signal handler raises, C gets `fallback`, and the exception is raised when
    the library returns. The result must be kept for as long as C may call it.
    """
    server = _serve(fallback)
    next(server)
    # ctypes makes a Call of C's arguments. Converting it to an int sends it to the server.
    call = type("Call", (partial,), {"__index__": property(server.send)})
    returning_int = ctypes.CFUNCTYPE(ctypes.c_int, *kind._argtypes_)
    return ctypes.cast(returning_int(partial(call, function)), kind)


def raise_deferred() -> None:
    """Raises what a callback on this thread has raised, if anything."""
    if _deferred and (fault := _deferred.pop(threading.get_ident(), None)) is not None:
        raise fault
