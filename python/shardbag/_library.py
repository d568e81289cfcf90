"""Finds and loads the C library."""

import ctypes
from functools import cache
from pathlib import Path

NATIVE = Path(__file__).parent / "native"


@cache
def load() -> ctypes.CDLL:
    """Its functions release the GIL."""
    return ctypes.CDLL(str(NATIVE / "libshardbag.so"), ctypes.RTLD_LOCAL)
