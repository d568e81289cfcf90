"""The ranks that work together."""

import ctypes
import hashlib
import importlib
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from shardbag import _launch, _mpi
from shardbag._c import c, encode, make
from shardbag._callbacks import guarded
from shardbag._ending import end_on_exception, raise_if_deserted
from shardbag._errors import ERROR_OF_CODE, Error, InputError
from shardbag._launch import Launch

DEFAULT_TIMEOUT = 1800.0  # seconds, as in the library

# A collection may keep a context alive after its owner has gone, so these are never freed.
_interrupt_checks: list[Any] = []


def _destroy(handle: int, owner: int) -> None:
    """A forked child has a copy of the context, but is no rank of it."""
    if os.getpid() == owner:
        c.sb_context_destroy(handle)


class Context:
    """Owns an sb_context."""

    def __init__(
        self,
        create: Callable[..., None],
        *arguments: Any,
        threads: int | None = None,
        timeout: float | None = None,
        max_threads: int | None = None,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> None:
        """Collective. Calls a function whose last parameters are the options and the context.

        A wait for other ranks ends if `while_waiting` or a signal's handler raises.
        """
        kind = c.sb_context_options.kinds["should_interrupt"]
        check = guarded(kind, lambda _: while_waiting(), True)
        _interrupt_checks.append(check)
        options = c.sb_context_options(
            threads=threads, timeout_s=timeout, max_threads=max_threads, should_interrupt=check
        )
        self.handle = make(create, *arguments, options)
        self.close = weakref.finalize(self, _destroy, self.handle, os.getpid())
        self.rank: int = c.sb_context_rank(self.handle)
        self.size: int = c.sb_context_size(self.handle)

    @contextmanager
    def agreement(self) -> Iterator[None]:
        """Collective. If the work in the block raises on any rank, all ranks raise.

        Such a rank raises its own exception. The others raise the text of the lowest one's.
        """
        try:
            yield
        except Exception as fault:
            with suppress(Error):
                c.sb_context_agree(self.handle, self._status_of(fault))
            raise
        c.sb_context_agree(self.handle, None)

    def _status_of(self, fault: Exception) -> Any:
        codes: dict[type, str] = {error: name for name, error in ERROR_OF_CODE.items()}
        text = str(fault) if isinstance(fault, Error) else f"{type(fault).__name__}: {fault}"
        message = f"rank {self.rank}: {' '.join(text.split())}".encode(errors="backslashreplace")
        return c.sb_status_create(getattr(c, codes.get(type(fault), "SB_ERROR_INPUT")), message)

    def greatest(self, values: Sequence[int]) -> list[int]:
        """Collective. The maximum over the ranks of each value."""
        return self._reduce(values, c.SB_REDUCE_MAX)

    def sums(self, values: Sequence[int]) -> list[int]:
        """Collective. The sum over the ranks of each value."""
        return self._reduce(values, c.SB_REDUCE_SUM)

    def _reduce(self, values: Sequence[int], operation: int) -> list[int]:
        array = (ctypes.c_int64 * len(values))(*values)
        c.sb_context_all_reduce(self.handle, array, len(array), c.SB_REDUCE_INT64, operation)
        return list(array)


def take_place(launch: Launch) -> None:
    """Local. From now on, this process and none of its children is the launch's rank."""
    _launch.claim()
    if launch.name == _launch.PARENT:
        _launch.follow_parent()
    if launch.size > 1:
        end_on_exception(cancels_step=launch.name == _launch.SRUN and not is_mpi_job(launch))


def is_mpi_job(launch: Launch) -> bool:
    """Local. Whether the launcher has given several processes the means to start MPI."""
    has_pmi = launch.name == _launch.MPIRUN or (
        launch.name == _launch.SRUN and ("PMIX_RANK" in os.environ or "PMI_SIZE" in os.environ)
    )
    return launch.size > 1 and has_pmi and _mpi.chosen() is not None


def join_mpi(launch: Launch, **options: Any) -> Context:
    """Collective. A context of MPI's world. `options` are those of a Context."""
    context = Context(c.world_join, while_waiting=raise_if_deserted, **options)
    c.world_leave_at_exit()
    if context.size != launch.size:
        raise InputError(
            f"{launch.name} started {launch.size} processes, but MPI has joined {context.size}; "
            "use the launcher of the MPI that is loaded"
        )
    return context


def _join_through_torch(launch: Launch, threads: int | None, timeout: float | None) -> Context:
    try:
        ranks = importlib.import_module("shardbag.torch._ranks")
    except ImportError as fault:
        raise InputError(
            f"{launch.size} processes were started ({launch.name}) with no MPI job. Unless they "
            f"share a machine, they need shardbag.torch ({fault}); install that, or use mpirun or "
            "srun --mpi=pmix"
        ) from None
    context: Context = ranks.join(None, threads, timeout)[0]
    return context


def join_ranks(threads: int | None = None, timeout: float | None = None) -> Context:
    """Collective. A context of all the processes that were launched with this one."""
    launch = _launch.find()
    take_place(launch)
    options: dict[str, Any] = {"threads": threads, "timeout": timeout}
    if launch.size == 1:
        return Context(c.sb_context_create_with_transport, c.sb_transport(size=1), **options)
    if is_mpi_job(launch):
        return join_mpi(launch, **options)
    if launch.local_size == launch.size and launch.job:
        name = hashlib.sha256(f"{os.geteuid()} {launch.name} {launch.job}".encode()).hexdigest()
        return Context(
            c.sb_context_create_shared, encode(name), launch.rank, launch.size, **options
        )
    return _join_through_torch(launch, threads, timeout)
