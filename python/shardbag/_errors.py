"""An exception for each of the library's codes of failure."""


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
    """No fault: training was asked to stop, and has written a checkpoint."""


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
