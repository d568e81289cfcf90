"""Keeps ranks that meet at 127.0.0.1 from listening to the network.

Whatever MASTER_ADDR says, torch's store listens on every interface and gloo on that of the host's
name, and neither asks who connects.
"""

import os
import socket
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import parse_qs, urlparse

import torch.distributed as dist
from torch.distributed.rendezvous import _rendezvous_handlers

from shardbag import _launch

LOOPBACK = "127.0.0.1"


def _argument(url: str, name: str) -> str:
    return parse_qs(urlparse(url).query).get(name, [os.environ.get(name.upper(), "")])[0]


def _is_local(world_size: str) -> bool:
    """A user may give rank 0 the loopback address, and other machines its real one. They cannot
    know a port that this package chose. Under torchrun the store is the launcher's."""
    if os.environ.get("MASTER_ADDR") != LOOPBACK or "TORCHELASTIC_RUN_ID" in os.environ:
        return False
    return _launch.is_unstated("MASTER_PORT") or world_size == str(_launch.find().local_size)


def _start_server(port: int) -> dist.TCPStore | None:
    """A store that torch then makes for the same port shares this one's server."""
    try:
        listener = socket.create_server((LOOPBACK, port), backlog=socket.SOMAXCONN)
    except OSError:  # torch shares a server that this process has, or else reports the fault
        return None
    options: dict[str, Any] = {"multi_tenant": True, "master_listen_fd": listener.detach()}
    return dist.TCPStore(LOOPBACK, port, is_master=True, wait_for_workers=False, **options)


@cache
def keep_meetings_on_loopback() -> None:
    """Wraps torch's rendezvous env://."""
    meet = _rendezvous_handlers["env"]

    def meet_on_loopback(url: str, **options: Any) -> Iterator[tuple[dist.Store, int, int]]:
        server = None
        if _is_local(_argument(url, "world_size")):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
            if _argument(url, "rank") == "0" and (port := int(os.environ.get("MASTER_PORT") or 0)):
                server = _start_server(port)
        meeting = next(meet(url, **options))
        del server
        yield meeting

    _rendezvous_handlers["env"] = meet_on_loopback
