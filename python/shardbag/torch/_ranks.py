"""Makes a context of the ranks of a torch.distributed process group."""

import os

import torch
import torch.distributed as dist

from shardbag._context import DEFAULT_TIMEOUT, Context, join_ranks
from shardbag.torch._transport import gloo_transport


def join(
    process_group: dist.ProcessGroup | None = None,
    threads: int | None = None,
    timeout: float | None = None,
) -> tuple[Context, dist.ProcessGroup | None]:
    """Collective. A context whose ranks are numbered as the group's, and the group."""
    threads = threads or torch.get_num_threads()
    if process_group is None and not dist.is_initialized():
        if "WORLD_SIZE" not in os.environ:
            return join_ranks(threads, timeout), None
        dist.init_process_group("gloo")
    group = process_group or dist.group.WORLD
    assert group is not None
    store = group.get_group_store()
    number = store.add(f"shardbag/joins/{group.rank()}", 1)
    store = dist.PrefixStore(f"shardbag/{number}", store)
    table = gloo_transport(store, group.rank(), group.size(), timeout or DEFAULT_TIMEOUT)
    return Context.on_transport(table, threads, timeout), group
