"""Makes a context of the ranks of a torch.distributed process group."""

import multiprocessing
import os
import secrets
import socket
import time
from typing import Any

import torch
import torch.distributed as dist
from torch.multiprocessing.spawn import _wrap as spawned_main

from shardbag import _launch
from shardbag._c import c, encode
from shardbag._context import DEFAULT_TIMEOUT, Context, is_mpi_job, join_mpi, take_place
from shardbag._errors import CommunicationError, InputError
from shardbag._launch import Launch
from shardbag.torch._transport import gloo_transport

TRANSPORT_VARIABLE = "SHARDBAG_TRANSPORT"


class _Poll:
    """Lets a group's ranks agree through its store, in waits that Ctrl-C can end."""

    def __init__(self, group: dist.ProcessGroup, timeout: float) -> None:
        self.rank, self.size = group.rank(), group.size()
        self._timeout = timeout
        store = group.get_group_store()
        number = store.add(f"shardbag/joins/{self.rank}", 1)
        self.store = dist.PrefixStore(f"shardbag/{number}", store)
        # The store cannot tell that a rank has ended, but gloo can.
        self._arrival = group.barrier() if dist.get_backend(group) == "gloo" else None

    def read(self, key: str) -> bytes:
        start = time.monotonic()
        while not self.store.check([key]):
            if self._arrival and self._arrival.is_completed():
                self._require_arrival(self._arrival)
            waited = time.monotonic() - start
            if waited > self._timeout:
                raise CommunicationError(
                    f"rank {self.rank} waited {self._timeout:g} s for the others of its process "
                    "group; all must make the same calls, in the same order"
                )
            time.sleep(min(0.001 + waited / 10, 0.1))
        return self.store.get(key)

    def _require_arrival(self, arrival: dist.Work) -> None:
        try:
            arrival.wait()
        except RuntimeError as fault:
            raise CommunicationError(
                f"rank {self.rank} cannot join the others of its process group: {fault}"
            ) from None

    def count(self, question: str, answer: bool) -> int:
        """Collective. How many ranks say yes."""
        self.store.add(f"{question}/yes", int(answer))
        if self.store.add(f"{question}/answers", 1) == self.size:
            self.store.set(question, str(self.store.add(f"{question}/yes", 0)))
        return int(self.read(question))


def _name_to_share_memory(poll: _Poll) -> bytes | None:
    """Collective. Ranks can share memory if all reach a local socket of rank 0's, as one user."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        if poll.rank == 0:
            name = secrets.token_hex(16)
            probe.bind(f"\0shardbag-probe/{os.geteuid()}/{name}")
            poll.store.set("name", name)
        name = poll.read("name").decode()
        is_near = poll.rank == 0 or probe.connect_ex(f"\0shardbag-probe/{os.geteuid()}/{name}") == 0
        return encode(name) if poll.count("near", is_near) == poll.size else None


def _wants_process_group() -> bool:
    choice = os.environ.get(TRANSPORT_VARIABLE) or "auto"
    if choice not in ("auto", "gloo"):
        raise InputError(f"{TRANSPORT_VARIABLE} is {choice!r}; set it to auto or gloo")
    return choice == "gloo"


def _refuse_spawned_apart() -> None:
    """torch's spawn tells a worker its index alone. When a later one fails, it ends the first."""
    process: Any = multiprocessing.current_process()
    if getattr(process, "_target", None) is spawned_main and process._args[1] > 0:
        raise InputError(
            "torch.multiprocessing started several workers, but they have no process group, so "
            "they would train apart; call init_process_group in each, with its rank and world_size"
        )


def _default_group(launch: Launch) -> dist.ProcessGroup | None:
    """Makes it if there are several ranks, and refuses one that leaves some out."""
    if not dist.is_initialized() and launch.size > 1:
        if not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
            raise InputError(
                f"{launch.size} processes were started ({launch.name}) with no MPI job; set "
                "MASTER_ADDR and MASTER_PORT to where rank 0 is to listen"
            )
        dist.init_process_group("gloo", rank=launch.rank, world_size=launch.size)
    if not dist.is_initialized():
        _refuse_spawned_apart()
        return None
    if dist.get_world_size() < launch.size:
        raise InputError(
            f"{launch.size} processes were started ({launch.name}), but the default process group "
            f"has {dist.get_world_size()}, so they would train apart; give init_process_group no "
            "rank or world_size, and leave RANK and WORLD_SIZE to the launcher"
        )
    return dist.group.WORLD


def _max_threads(group: dist.ProcessGroup | None) -> int:
    """A subgroup cannot tell which other ranks share its cores, so it counts on all of them."""
    if group is None or group.size() == dist.get_world_size():
        return torch.get_num_threads()
    share = len(os.sched_getaffinity(0)) // dist.get_world_size()
    return max(1, min(share, torch.get_num_threads()))


def _join_mpi_as(group: dist.ProcessGroup, launch: Launch, options: dict[str, Any]) -> Context:
    context = join_mpi(launch, **options)
    with context.agreement():
        if context.rank != group.rank():
            raise InputError(
                f"MPI's rank {context.rank} is rank {group.rank()} of the process group; give "
                "init_process_group no rank, and leave RANK to the launcher"
            )
    return context


def _join_group(group: dist.ProcessGroup, launch: Launch, options: dict[str, Any]) -> Context:
    timeout = options["timeout"] or DEFAULT_TIMEOUT
    poll = _Poll(group, timeout)
    if poll.count("gloo", _wants_process_group()) == 0:
        if poll.count("mpi", poll.size == launch.size and is_mpi_job(launch)) == poll.size:
            return _join_mpi_as(group, launch, options)
        if poll.size <= _launch.MAX_LOCAL_RANKS and (name := _name_to_share_memory(poll)):
            return Context(c.sb_context_create_shared, name, poll.rank, poll.size, **options)
    table = gloo_transport(dist.PrefixStore("gloo/", poll.store), poll.rank, poll.size, timeout)
    return Context(c.sb_context_create_with_transport, table, **options)


def join(
    process_group: dist.ProcessGroup | None = None,
    threads: int | None = None,
    timeout: float | None = None,
) -> tuple[Context, dist.ProcessGroup | None]:
    """Collective. A context whose ranks are numbered as the group's, and the group.

    The default group is made if several processes were launched and the program has not made it.
    The context communicates through MPI, or else shared memory, or else a gloo group of its own.
    """
    if not isinstance(process_group, dist.ProcessGroup | None):
        raise InputError("this process is no member of the process group; only members may use it")
    launch = _launch.find()
    take_place(launch)
    default = _default_group(launch)
    group = process_group or default
    options: dict[str, Any] = {
        "threads": threads,
        "timeout": timeout,
        "max_threads": _max_threads(group),
    }
    if group is None or group.size() == 1:
        return Context(c.sb_context_create_with_transport, c.sb_transport(size=1), **options), group
    return _join_group(group, launch, options), group
