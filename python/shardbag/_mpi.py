"""Chooses the MPI that this process is to use, if any, and loads its library."""

import ctypes
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from shardbag._errors import InputError

OVERRIDE = "SHARDBAG_MPI"


class Family(NamedTuple):
    """The MPIs that share a binary interface."""

    name: str  # of its link, of its package on PyPI, and in SHARDBAG_MPI
    title: str
    files: tuple[str, ...]
    daemons: tuple[str, ...]  # the programs of its launcher that start the ranks


OPEN_MPI = Family(
    "openmpi", "Open MPI", ("libmpi.so.40",), ("orterun", "orted", "prte", "prterun", "prted")
)
MPICH = Family("mpich", "MPICH", ("libmpi.so.12", "libmpich.so.12"), ("hydra_pmi_proxy",))
FAMILIES = {family.name: family for family in (OPEN_MPI, MPICH)}


class Mpi(NamedTuple):
    """A library that is loaded, with its symbols visible to those that are loaded after it."""

    family: Family
    path: str


@cache
def chosen() -> Mpi | None:
    """The MPI that SHARDBAG_MPI names, or else mpi4py's, or else the launcher's."""
    stated = os.environ.get(OVERRIDE)
    if stated:
        return _stated(stated)
    family = _launchers_family()
    if (family or "mpi4py.MPI" in sys.modules) and (path := _already_loaded()):
        return _load(path)
    return _find(family) if family else None


def _stated(choice: str) -> Mpi | None:
    if choice == "none":
        return None
    if choice in FAMILIES:
        return _find(FAMILIES[choice])
    try:
        return _load(choice)
    except OSError as fault:
        raise InputError(
            f"{OVERRIDE}: {fault}; set it to openmpi, mpich, none or the path of an MPI's library"
        ) from None


def _launchers_family() -> Family | None:
    """A process inherits the variables of every launcher above it, so the innermost comes first."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return None
    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        return OPEN_MPI
    if "MPI_LOCALNRANKS" in os.environ:  # MPICH's mpiexec
        return MPICH
    if os.environ.get("SLURM_STEP_NUM_TASKS") == "1":
        return None
    if "PMI_SIZE" in os.environ:  # srun --mpi=pmi2
        return MPICH
    return OPEN_MPI if "PMIX_RANK" in os.environ else None


def _already_loaded() -> str | None:
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    found = re.search(r"/.*/libmpi(ch|_cray|_gnu(_\d+)?)?\.so[.\d]*$", maps, re.MULTILINE)
    return found[0] if found else None


def _load(path: str) -> Mpi:
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    if hasattr(library, "ompi_mpi_comm_world"):
        return Mpi(OPEN_MPI, path)
    if hasattr(library, "MPIR_Dup_fn"):
        return Mpi(MPICH, path)
    raise OSError(f"{path} has the binary interface of neither Open MPI nor MPICH")


def _find(family: Family) -> Mpi:
    """Takes the first library in `_folders`, and only if there is none one of the system's."""
    paths = (folder / file for folder in _folders(family) for file in family.files)
    found = next(filter(os.path.exists, paths), None)
    faults = []
    for path in [str(found)] if found else family.files:
        try:
            return _load(path)
        except OSError as fault:
            faults.append(str(fault))
    raise InputError(
        f"this launch needs {family.title}'s library, which cannot be loaded ({'; '.join(faults)});"
        f' load its module, run "pip install {family.name}", or set {OVERRIDE} to the path of the '
        "library to use, or for a Python program to none"
    )


def _folders(family: Family) -> Iterator[Path]:
    """The launcher's own, then those of the loaded modules, then those that pip installs into."""
    for prefix in _launchers_prefixes(family):
        yield from (
            prefix / "lib",
            prefix / "lib64",
            prefix / f"lib/{os.uname().machine}-linux-gnu",
        )
    yield from map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    yield Path(sysconfig.get_path("data"), "lib")
    if site.ENABLE_USER_SITE:
        yield Path(site.getuserbase(), "lib")


def _launchers_prefixes(family: Family) -> Iterator[Path]:
    """Where the launcher among this process's ancestors is installed."""
    process = os.getppid()
    while process > 0:
        try:
            program = Path(f"/proc/{process}/exe").readlink()
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
        except OSError:  # another user's process, as Slurm's are
            return
        if program.name in family.daemons:
            yield program.parent.parent
