"""The library's collectives, over a gloo group that nothing else uses."""

import ctypes
import itertools
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray

from shardbag._c import c
from shardbag._callbacks import guarded

Bytes = NDArray[np.uint8]

# The library may call `destroy` at any time until the process ends, and a callback cannot be freed
# while it runs. A table that has been destroyed holds nothing else.
_tables: list[Any] = []


def _bytes_at(address: int | None, count: int) -> Bytes:
    if not address or count == 0:
        return np.empty(0, np.uint8)
    return np.frombuffer(memoryview((ctypes.c_char * count).from_address(address)), np.uint8)


def _packed(blocks: list[Bytes]) -> Bytes:
    """The blocks end to end. A lone block is not copied."""
    filled = [block for block in blocks if block.size]
    return filled[0] if len(filled) == 1 else np.concatenate(blocks)


class _Collectives:
    """The functions of an sb_transport, without their first argument."""

    def __init__(self, group: Any) -> None:
        self._group = group
        self._size: int = group.size()
        self._numbers = itertools.count()
        self._pending: dict[int, tuple[Any, Callable[[], None] | None]] = {}
        self._failure = "a signal handler raised an exception"

    def call(self, name: str, _: None, *arguments: Any) -> Any:
        """gloo reports a lost rank as a RuntimeError."""
        try:
            return getattr(self, name)(*arguments)
        except RuntimeError as fault:
            self._failure = str(fault)
            return c.SB_REQUEST_FAILED

    def _begun(self, work: Any, request: Any, finish: Callable[[], None] | None = None) -> Any:
        number = next(self._numbers)
        ctypes.cast(request, ctypes.POINTER(ctypes.c_uint64))[0] = number
        self._pending[number] = work, finish
        return c.SB_REQUEST_PENDING

    def barrier(self, request: Any) -> Any:
        return self._begun(self._group.barrier(dist.BarrierOptions()), request)

    def broadcast(self, data: int, count: int, root: int, request: Any) -> Any:
        options = dist.BroadcastOptions()
        options.rootRank = root
        tensor = torch.from_numpy(_bytes_at(data, count))
        return self._begun(self._group.broadcast([tensor], options), request)

    def all_reduce(
        self, sent: int, received: int, count: int, kind: int, op: int, request: Any
    ) -> Any:
        """gloo reduces each element on one rank and copies it, so all get the same bits."""
        kinds = {c.SB_REDUCE_FLOAT: "f4", c.SB_REDUCE_DOUBLE: "f8", c.SB_REDUCE_INT64: "i8"}
        ops = {c.SB_REDUCE_SUM: "SUM", c.SB_REDUCE_MIN: "MIN", c.SB_REDUCE_MAX: "MAX"}
        dtype = np.dtype(kinds[kind])
        values = _bytes_at(received, count * dtype.itemsize)
        values[:] = _bytes_at(sent, values.size)
        options = dist.AllreduceOptions()
        options.reduceOp = getattr(dist.ReduceOp, ops[op])
        tensor = torch.from_numpy(values.view(dtype))
        return self._begun(self._group.allreduce([tensor], options), request)

    def all_gather(self, sent: int, received: int, count: int, request: Any) -> Any:
        own = torch.from_numpy(_bytes_at(sent, count))
        rows = _bytes_at(received, count * self._size).reshape(self._size, count)
        work = self._group.allgather([[torch.from_numpy(row) for row in rows]], [own])
        return self._begun(work, request)

    def _blocks(self, side: Any, element_bytes: int) -> list[Bytes]:
        counts = _bytes_at(side.counts, 4 * self._size).view(np.intc).tolist()
        offsets = _bytes_at(side.offsets, 4 * self._size).view(np.intc).tolist()
        return [
            _bytes_at((side.data or 0) + offset * element_bytes, count * element_bytes)
            for count, offset in zip(counts, offsets, strict=True)
        ]

    def all_to_all_v(self, sent: Any, received: Any, element_bytes: int, request: Any) -> Any:
        """gloo wants the blocks without gaps between them."""
        sources = self._blocks(sent.contents, element_bytes)
        places = self._blocks(received.contents, element_bytes)
        sizes = [place.size for place in places]
        is_direct = np.count_nonzero(sizes) == 1
        arrived = _packed(places) if is_direct else np.empty(sum(sizes), np.uint8)

        def unpack() -> None:
            for place, end in zip(places, itertools.accumulate(sizes), strict=True):
                place[:] = arrived[end - place.size : end]

        work = self._group.alltoall_base(
            torch.from_numpy(arrived),
            torch.from_numpy(_packed(sources)),
            sizes,
            [source.size for source in sources],
            dist.AllToAllOptions(),
        )
        return self._begun(work, request, None if is_direct else unpack)

    def test(self, request: int) -> Any:
        """gloo's own threads move the data."""
        work, finish = self._pending[request]
        if not work.is_completed():
            return c.SB_REQUEST_PENDING
        del self._pending[request]
        work.wait()
        if finish:
            finish()
        return c.SB_REQUEST_COMPLETE

    def explain(self, text: int, room: int) -> None:
        reason = self._failure.encode(errors="replace")[: room - 1] + b"\0"
        ctypes.memmove(text, reason, len(reason))

    def destroy(self, is_broken: bool) -> None:
        """Freeing a group waits for its pending work, so a broken one is never freed."""
        if is_broken:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._group))
        self._group = None


def _machine() -> int:
    """Containers on one machine have host names of their own, but the same kernel."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    return int(boot.read_text().replace("-", "")[:16], 16) if boot.exists() else 0


def gloo_transport(store: dist.Store, rank: int, size: int, timeout: float) -> Any:
    """Collective. An sb_transport of the ranks that meet in `store`, which must be unused."""
    # The context's own timeout comes first, and has the better message.
    group = dist.ProcessGroupGloo(store, rank, size, timedelta(seconds=min(timeout, 1e8) + 10))
    collectives = _Collectives(group)
    # As a `char *`, the room for the explanation would arrive as a copy.
    explain = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
    kinds = c.sb_transport.kinds
    table = c.sb_transport(rank=rank, size=size, node=_machine())
    for name in (
        *("barrier", "broadcast", "all_reduce", "all_gather", "all_to_all_v"),
        *("test", "explain", "destroy"),
    ):
        kind = explain if name == "explain" else kinds[name]
        callback = guarded(kind, partial(collectives.call, name), c.SB_REQUEST_FAILED)
        setattr(table, name, ctypes.cast(callback, kinds[name]))
    _tables.append(table)
    return table
