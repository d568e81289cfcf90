"""Loads the C library, in the link for this process's MPI."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from shardbag import _mpi
from shardbag._errors import Error, InputError

NATIVE = Path(__file__).parent / "native"


def link_path() -> Path:
    """The link to use. Its MPI is then loaded."""
    mpi = _mpi.chosen()
    path = NATIVE / f"libshardbag-{mpi.family.name if mpi else 'none'}.so"
    if mpi and not path.exists():
        raise InputError(
            f"this launch needs {mpi.family.title}, whose headers were missing when shardbag was "
            "built; install them, and then shardbag again with pip's --force-reinstall and "
            f"--no-cache-dir. A Python program can also run without MPI, by {_mpi.OVERRIDE}=none"
        )
    return path


@cache
def load() -> ctypes.CDLL:
    """Its functions release the GIL."""
    path, cpus = link_path(), os.sched_getaffinity(0)
    library = _open(path)
    library.sb_better_openblas_core.restype = ctypes.c_char_p
    core = library.sb_better_openblas_core()
    if not core or "OPENBLAS_CORETYPE" in os.environ:
        return library
    # OpenBLAS does not know this processor, and picks its kernels only as it is loaded.
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(library._handle))
    os.sched_setaffinity(0, cpus)  # under OMP_PROC_BIND, OpenMP has bound this thread to one
    with _variable("OPENBLAS_CORETYPE", core.decode()):
        return _open(path)


def _open(path: Path) -> ctypes.CDLL:
    """The library calls OpenBLAS from threads of its own, so OpenBLAS is to start none."""
    try:
        with _variable("OPENBLAS_NUM_THREADS", "1"):
            return ctypes.CDLL(str(path), ctypes.RTLD_LOCAL)
    except OSError as fault:
        if str(fault).startswith("libgomp"):
            raise Error(f"{fault}; install the package libgomp1 or libgomp") from None
        raise


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    """Sets an environment variable for the block alone, since NumPy's OpenBLAS reads it too."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
