"""An exception for each of the library's codes of failure, and the class of its warnings."""

import sys
from types import TracebackType

STOPPED_EXIT_STATUS = 75


class ShardbagWarning(UserWarning):
    """Something to check, such as a column that gives the label away. The call goes on."""


class Error(RuntimeError):
    """Any failure of shardbag's. Its message says where, what, and what to do."""


class InputError(Error, ValueError):
    """A bad argument, job, batch or data file. All ranks raise it, and nothing has changed."""


class OutOfMemoryError(Error):
    """An allocation failed."""


class FileError(Error):
    """A result could not be written, or the system failed to read a file."""


class DivergedError(Error):
    """The loss, a gradient or an update is not finite. No weight has taken such a value."""


class CommunicationError(Error):
    """Other ranks did not come, or could not be reached. They cannot work together after it."""


class DamagedError(Error):
    """A checkpoint is damaged, or every one of a run is."""


class Stopped(Error):  # noqa: N818
    """No fault: a signal or the time limit has stopped the work. Training can be resumed.

    If nothing catches it, the process prints its message and exits with status 75.
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        _exit_when_uncaught()


def _exit_when_uncaught() -> None:
    """Deriving from SystemExit instead would lose the message, and end an interactive session."""
    earlier = sys.excepthook
    if getattr(earlier, "__module__", None) == __name__:
        return

    def report(
        kind: type[BaseException], fault: BaseException, trace: TracebackType | None
    ) -> None:
        if not isinstance(fault, Stopped) or hasattr(sys, "ps1") or sys.flags.inspect:
            earlier(kind, fault, trace)
            return
        print(f"shardbag: {fault}", file=sys.stderr)
        raise SystemExit(STOPPED_EXIT_STATUS)

    sys.excepthook = report


# By the name of an sb_code. Any other is an Error.
ERROR_OF_CODE: dict[str, type[Error]] = {
    "SB_ERROR_INPUT": InputError,
    "SB_ERROR_MEMORY": OutOfMemoryError,
    "SB_ERROR_IO": FileError,
    "SB_ERROR_DIVERGED": DivergedError,
    "SB_ERROR_COMMUNICATION": CommunicationError,
    "SB_ERROR_DAMAGED": DamagedError,
    "SB_STOPPED": Stopped,
}
