"""Keeps the ranks from waiting for one that has failed or ended."""

import atexit
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from types import TracebackType

from shardbag._c import c
from shardbag._errors import CommunicationError

# How long a rank may take to end after an uncaught exception.
_EXIT_SECONDS = 5

# How long the last collective may take here, after another rank has finished it and ended.
_LAST_WAIT_SECONDS = 3


@cache
def end_on_exception(cancels_step: bool) -> None:
    """After an uncaught exception Python waits for its threads and children, and the job for it.

    With `cancels_step` the rank also ends the other tasks of its Slurm step, as MPI would.
    """
    report, owner = sys.excepthook, os.getpid()
    has_failed = False

    def hook(kind: type[BaseException], fault: BaseException, trace: TracebackType | None) -> None:
        nonlocal has_failed
        report(kind, fault, trace)
        if os.getpid() == owner and not (hasattr(sys, "ps1") or sys.flags.inspect):
            has_failed = True
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_EXIT_SECONDS)

    def end_others() -> None:
        if has_failed and cancels_step:
            _cancel_step()

    sys.excepthook = hook
    atexit.register(end_others)


def _cancel_step() -> None:
    """A container may lack scancel. The others then fail when they next wait for this rank."""
    with suppress(KeyError, FileNotFoundError):
        step = f"{os.environ['SLURM_JOB_ID']}.{os.environ['SLURM_STEP_ID']}"
        subprocess.run(["scancel", "--signal=KILL", step])


@cache
def _first_missed(rank: int) -> float:
    return time.monotonic()


def raise_if_deserted() -> None:
    """For a rank that is waiting. MPI itself does not notice that another has ended normally."""
    ended = c.world_ended_neighbour()
    if ended >= 0 and time.monotonic() > _first_missed(ended) + _LAST_WAIT_SECONDS:
        raise CommunicationError(
            f"rank {ended} has ended, but the others wait for it; all ranks must make the same "
            "calls, so give each as many batches, even if some are empty"
        )
