"""Finds out who launched this process, and starts ranks on this machine."""

import ctypes
import itertools
import os
import re
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from shardbag._errors import InputError

MAX_LOCAL_RANKS = 1024  # as many as can share memory

PARENT, TORCHRUN, MPIRUN, SRUN, BY_HAND = "ranks=N", "torchrun", "mpirun", "srun", "WORLD_SIZE"

_STARTED = "SHARDBAG_STARTED_AS"  # "RANK SIZE PARENT TAG", from start_ranks
_CLAIMED = "SHARDBAG_CLAIMED"  # "PID PLACE...", for the children of a rank
_PROVIDED = "SHARDBAG_PROVIDED"  # "NAME=VALUE...", the variables that `provide` has set
_PR_SET_PDEATHSIG = 1


class Launch(NamedTuple):
    """This process's place among those that were started with it."""

    name: str  # of the launcher
    rank: int
    size: int
    local_rank: int  # on this machine
    local_size: int  # or 0 if the launcher does not say
    job: str  # the same on all the ranks, and tells them from those of other launches

    @property
    def place(self) -> str:
        return f"{self.name}:{self.job.encode().hex()}:{self.rank}/{self.size}"


ALONE = Launch("no launcher", 0, 1, 0, 1, "")


def _number(variable: str) -> int:
    text = os.environ.get(variable) or "0"
    if not text.strip().isdecimal():
        raise InputError(f"{variable} is {text!r}; set it to a whole number, or unset it")
    return int(text)


def _read(name: str, rank: str, size: str, local_rank: str, local_size: int, *job: str) -> Launch:
    """Each text after the name is a variable's."""
    if _number(rank) >= _number(size):
        raise InputError(f"{rank} is {_number(rank)}, but must be below {size}, {_number(size)}")
    identity = "/".join(os.environ.get(variable, "") for variable in job)
    return Launch(name, _number(rank), _number(size), _number(local_rank), local_size, identity)


def _slurm_tasks_here() -> int:
    """Slurm writes the tasks of four nodes as "2(x3),1"."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    return sum(counts[_number("SLURM_NODEID") :][:1])


def _is_typed_in_task() -> bool:
    """What is typed into `srun --pty bash` runs in the first task only."""
    return (
        "SLURM_PTY_PORT" in os.environ
        and _number("SLURM_PROCID") == 0
        and _number("SLURM_TASK_PID") != os.getpid()
    )


def _of_cluster() -> Launch | None:
    """mpirun may start its daemons with srun, so its own variables come first."""
    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        rank, size, local, here = (
            f"OMPI_COMM_WORLD_{part}" for part in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")
        )
        return _read(MPIRUN, rank, size, local, _number(here), "PMIX_NAMESPACE")
    is_in_step = "SLURM_STEP_NUM_TASKS" in os.environ  # which a batch script is not
    if "MPI_LOCALNRANKS" in os.environ or ("PMI_SIZE" in os.environ and not is_in_step):
        return _read(MPIRUN, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", _number("MPI_LOCALNRANKS"))
    if is_in_step and not _is_typed_in_task():
        numbers = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID")
        job = ("SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT")
        return _read(SRUN, *numbers, _slurm_tasks_here(), *job)
    return None


def _of_torch() -> Launch | None:
    """By the variables of torch.distributed, unless they are those that `provide` has set."""
    name = TORCHRUN if "TORCHELASTIC_RUN_ID" in os.environ else BY_HAND
    if "RANK" not in os.environ or (name == BY_HAND and is_unstated("WORLD_SIZE")):
        return None
    here = _number("LOCAL_WORLD_SIZE") if name == TORCHRUN else 0
    job = ("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT")
    return _read(name, "RANK", "WORLD_SIZE", "LOCAL_RANK", here, *job)


def _launches() -> list[Launch]:
    """All whose variables this process has. The one that started it comes first."""
    own = None
    if started := os.environ.get(_STARTED):
        rank, size = map(int, started.split()[:2])
        own = Launch(PARENT, rank, size, rank, size, started.split()[3])
    cluster, torch = _of_cluster(), _of_torch()
    # Variables set by hand mostly repeat the cluster's. If they count more, its tasks have workers.
    is_inner = torch and (not cluster or torch.name == TORCHRUN or torch.size > cluster.size)
    order = (own, torch, cluster) if is_inner else (own, cluster, torch)
    return [launch for launch in order if launch]


def _refuse_unknown_launcher() -> None:
    """Its first process cannot be told from one that is alone, but ends with the others."""
    for variable in ("PMIX_RANK", "PMI_RANK", "PMI_ID", "MV2_COMM_WORLD_RANK", "PALS_RANKID"):
        if _number(variable) > 0:
            raise InputError(
                f"{variable} shows that several processes were started, but not how many; use "
                "mpirun, srun or torchrun, or set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT"
            )


def find() -> Launch:
    """Local. A process whose parent has claimed its place is alone."""
    owner, *places = os.environ.get(_CLAIMED, "0").split()
    taken = [] if int(owner) == os.getpid() else places
    launches = _launches()
    if not launches:
        _refuse_unknown_launcher()
    return next((launch for launch in launches if launch.place not in taken), ALONE)


def claim() -> None:
    """Keeps this process's children, which inherit its variables, from taking its place."""
    if find() is not ALONE:
        places = {launch.place for launch in _launches()}
        os.environ[_CLAIMED] = " ".join([str(os.getpid()), *sorted(places)])


def is_unstated(variable: str) -> bool:
    """Whether it is unset, or holds what `provide` gave it here or in an ancestor."""
    value = os.environ.get(variable)
    return not value or f"{variable}={value}" in os.environ.get(_PROVIDED, "").split()


def provide(variables: dict[str, str]) -> None:
    """Sets those that the user has not, and drops those that were provided for another launch."""
    for setting in os.environ.get(_PROVIDED, "").split():
        if is_unstated(name := setting.partition("=")[0]):
            os.environ.pop(name, None)
    unstated = {name: value for name, value in variables.items() if is_unstated(name)}
    os.environ.update(unstated)
    os.environ[_PROVIDED] = " ".join(f"{name}={value}" for name, value in unstated.items())


def follow_parent() -> None:
    """Has the kernel kill this process, one of start_ranks's, when its parent ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    try:
        os.kill(int(os.environ[_STARTED].split()[2]), 0)
    except ProcessLookupError:
        signal.raise_signal(signal.SIGKILL)


def _cores() -> list[list[int]]:
    """The CPUs that this process may use, by core, with the cores of a socket together."""
    cores: dict[tuple[int, int], list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        folder = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
        try:
            socket = int((folder / "physical_package_id").read_text())
            first = int(re.split("[,-]", (folder / "thread_siblings_list").read_text())[0])
        except OSError:
            socket, first = 0, cpu
        cores.setdefault((socket, first), []).append(cpu)
    return [cores[key] for key in sorted(cores)]


def share_cores(cores: list[list[int]], count: int) -> list[set[int]]:
    """Each rank's CPUs. If the cores are too few, all ranks may run on any."""
    if count > len(cores):
        return [{cpu for core in cores for cpu in core}] * count
    ends = [len(cores) * rank // count for rank in range(count + 1)]
    return [{cpu for core in cores[a:b] for cpu in core} for a, b in itertools.pairwise(ends)]


@contextmanager
def start_ranks(
    count: int, arguments: Sequence[str], **options: Any
) -> Iterator[list["subprocess.Popen[Any]"]]:
    """Starts Python `count` times, as ranks that `join_ranks` joins. `options` are Popen's.

    They get no signals from the terminal. They are killed when the block is left, or when the
    calling thread ends.
    """
    if not 1 <= count <= MAX_LOCAL_RANKS:
        raise InputError(f"ranks must be from 1 to {MAX_LOCAL_RANKS}, not {count}")
    shared = {"SHARDBAG_MPI": "none", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    meeting = f"{count} {os.getpid()} {secrets.token_hex(16)}"
    children: list[subprocess.Popen[Any]] = []
    try:
        for rank, cpus in enumerate(share_cores(_cores(), count)):
            variables = os.environ | shared | {_STARTED: f"{rank} {meeting}"}
            command = [sys.executable, *arguments]
            children.append(
                subprocess.Popen(command, env=variables, start_new_session=True, **options)
            )
            os.sched_setaffinity(children[-1].pid, cpus)
        yield children
    finally:
        for child in children:
            child.kill()
        for child in children:
            with suppress(BrokenPipeError), child:  # closes its pipes, and waits for it
                pass
