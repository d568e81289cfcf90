"""The shardbag command: replaces this process by the program in C."""

import os
import signal
import sys

from shardbag import _library, _mpi
from shardbag._errors import InputError

EXIT_BAD_INPUT = 2


def main() -> None:
    """Hands the command line to apps/loader.c, with the libraries that it is to load."""
    try:
        mpi, link = _mpi.chosen(), _library.link_path()
    except InputError as fault:
        print(f"shardbag: {fault}", file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
    _state_ranks()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which would be inherited
    program = str(_library.NATIVE / "shardbag")
    os.execv(program, [program, mpi.path if mpi else "", str(link), *sys.argv[1:]])


def _state_ranks() -> None:
    """srun and torchrun may start processes that no MPI joins. With their number, the command
    refuses that. It reads the number of an MPI's launcher by itself."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        os.environ.setdefault("SHARDBAG_RANKS", os.environ["WORLD_SIZE"])
    elif os.environ.keys().isdisjoint({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}):
        os.environ.setdefault("SHARDBAG_RANKS", os.environ.get("SLURM_STEP_NUM_TASKS", "1"))


if __name__ == "__main__":
    main()
