"""Trains recommendation models on CPUs. `shardbag.torch` shards the tables of a TorchRec model."""

from shardbag._errors import (
    CommunicationError,
    DamagedError,
    DivergedError,
    Error,
    FileError,
    InputError,
    OutOfMemoryError,
    Stopped,
)

__all__ = [
    "CommunicationError",
    "DamagedError",
    "DivergedError",
    "Error",
    "FileError",
    "InputError",
    "OutOfMemoryError",
    "Stopped",
]
