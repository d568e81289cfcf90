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
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which would be inherited
    program = _library.NATIVE / "shardbag"
    os.execv(program, [program, mpi.path if mpi else "", link, *sys.argv[1:]])


if __name__ == "__main__":
    main()
