"""Sets the variables by which torch.distributed's ranks find each other, as torchrun would."""

import atexit
import multiprocessing
import os
import re
import socket
import zlib
from contextlib import suppress
from datetime import timedelta

import torch
import torch.distributed as dist

from shardbag import _launch
from shardbag._context import Context, is_mpi_job, join_mpi, take_place
from shardbag._launch import Launch
from shardbag.torch._loopback import LOOPBACK, keep_meetings_on_loopback

_NAME_BYTES = 255
_UNUSED_TAG = 2**31 - 1
_SLURM_PORTS = range(20000, 32000)  # below those that the kernel hands out

_port_holders: list[socket.socket] = []


def _reserve_port() -> int:
    """The kernel gives no one else a port that is bound, but torch's server may still take it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))
    _port_holders.append(holder)
    return int(holder.getsockname()[1])


def _stated(variable: str) -> str | None:
    return None if _launch.is_unstated(variable) else os.environ[variable]


def _text_of_first_rank(context: Context, text: str) -> str:
    own = text.encode()[:_NAME_BYTES] if context.rank == 0 else b""
    return bytes(context.greatest(own.ljust(_NAME_BYTES, b"\0"))).rstrip(b"\0").decode()


def _agree_on_address(launch: Launch) -> dict[str, str]:
    """Collective. Rank 0 decides, since mpirun may not pass its variables to other machines."""
    context = join_mpi(launch)
    host = LOOPBACK if launch.local_size == launch.size else socket.gethostname()
    port = _stated("MASTER_PORT") or (str(_reserve_port()) if context.rank == 0 else "")
    address = {
        "MASTER_ADDR": _text_of_first_rank(context, _stated("MASTER_ADDR") or host),
        "MASTER_PORT": _text_of_first_rank(context, port),
    }
    context.close()
    return address


def first_host(hosts: str) -> str:
    """Of a list as Slurm writes it: "a[03-05,9]b,c" starts with a03b."""
    return re.sub(r"\[(\d+)[^]]*\]", r"\1", hosts).split(",")[0]


def _hang_up(owner: int) -> None:
    """A rank that ends waits for the others in MPI, so those that wait in gloo must see it go.

    A group that a model holds cannot be freed, but gloo closes its connections on a timeout.
    """
    for group in list(dist.distributed_c10d._world.pg_map) if os.getpid() == owner else []:
        if group.size() > 1 and "gloo" in dist.get_backend_config(group):
            with suppress(RuntimeError):
                neighbour = (group.rank() + 1) % group.size()
                nothing = torch.empty(1, device="cpu")
                group.recv([nothing], neighbour, _UNUSED_TAG).wait(timedelta(milliseconds=1))


def _address(launch: Launch) -> dict[str, str]:
    """Where rank 0 is to listen, if there is a way to tell."""
    if launch.size == 1:
        return {"MASTER_ADDR": LOOPBACK, "MASTER_PORT": str(_reserve_port())}
    if is_mpi_job(launch):
        take_place(launch)
        atexit.register(_hang_up, os.getpid())
        return _agree_on_address(launch)
    if launch.name != _launch.SRUN:
        return {}
    is_local = launch.local_size == launch.size
    host = LOOPBACK if is_local else first_host(os.environ.get("SLURM_STEP_NODELIST", ""))
    port = _SLURM_PORTS[zlib.crc32(launch.job.encode()) % len(_SLURM_PORTS)]
    return {"MASTER_ADDR": host, "MASTER_PORT": str(port)}


def _share_threads(launch: Launch) -> None:
    """torch would take every core in each rank that is not bound to its own."""
    if launch.local_size > 1 and "OMP_NUM_THREADS" not in os.environ:
        share = max(1, (os.cpu_count() or 1) // launch.local_size)
        torch.set_num_threads(min(share, torch.get_num_threads()))


def set_rendezvous() -> None:
    """Collective under MPI, which it starts. Variables that the user has set stay as they are."""
    keep_meetings_on_loopback()
    launch = _launch.find()
    # The workers of a process are for it to number, and must not each choose a port.
    is_worker = launch is _launch.ALONE and (
        "WORLD_SIZE" in os.environ or multiprocessing.parent_process()
    )
    if is_worker or launch.name in (_launch.TORCHRUN, _launch.BY_HAND):
        return
    numbers = {"RANK": launch.rank, "WORLD_SIZE": launch.size, "LOCAL_RANK": launch.local_rank}
    if launch.local_size:
        numbers["LOCAL_WORLD_SIZE"] = launch.local_size
    _launch.provide({name: str(number) for name, number in numbers.items()} | _address(launch))
    _share_threads(launch)
