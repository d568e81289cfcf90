"""The ranks that work together."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shardbag._c import c, encode, make

DEFAULT_TIMEOUT = 1800.0  # seconds, as in the library


class Context:
    """Owns an sb_context."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.rank: int = c.sb_context_rank(handle)
        self.size: int = c.sb_context_size(handle)
        self.close = weakref.finalize(self, c.sb_context_destroy, handle)

    @classmethod
    def on_transport(cls, table: Any, threads: int | None, timeout: float | None) -> "Context":
        """Collective. Takes over an sb_transport."""
        options = c.sb_context_options(threads=threads, timeout_s=timeout)
        return cls(make(c.sb_context_create_with_transport, table, options))

    @contextmanager
    def agreement(self) -> Iterator[None]:
        """Collective. If the work in the block raises on any rank, all ranks raise."""
        try:
            yield
        except Exception as fault:
            message = encode(f"rank {self.rank}: {fault}")
            c.sb_context_agree(self.handle, c.sb_status_create(c.SB_ERROR_INPUT, message))
        else:
            c.sb_context_agree(self.handle, None)


def join_ranks(threads: int | None = None, timeout: float | None = None) -> Context:
    """Collective. A context of all the processes that were launched with this one."""
    return Context.on_transport(c.sb_transport(size=1), threads, timeout)
