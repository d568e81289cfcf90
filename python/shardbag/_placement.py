"""Decides where a collective call runs: in this process, or in processes that it starts."""

from collections.abc import Callable
from functools import partial
from typing import cast

from shardbag import _launch
from shardbag._context import join_ranks
from shardbag._errors import InputError
from shardbag._inputs import Inputs, count_of, seconds_of
from shardbag._own_ranks import Call, Request, call_as_rank, call_on_own_ranks
from shardbag._supervision import Result, Supervisor, Watcher


def _own_rank_count(ranks: int | None) -> int | None:
    """None if this process is itself a rank of the call."""
    launch = _launch.find()
    if count_of("ranks", ranks) in (None, launch.size):
        return None
    if launch.size > 1:
        raise InputError(
            f"ranks={ranks}: {launch.name} has started {launch.size} ranks already, which "
            "make this call together; leave ranks= out"
        )
    return count_of("ranks", ranks)


def run_on_ranks(
    prepare: Callable[[Inputs], Call[Result]],
    progress: Watcher,
    ranks: int | None,
    threads: int | None,
    timeout: float | None,
) -> Result:
    """Makes the call that `prepare` returns. Collective, if a launcher has started several
    processes: if `prepare` raises on one of them, all raise."""
    threads, timeout = count_of("threads", threads), seconds_of("timeout", timeout)
    with Supervisor(progress) as supervisor, Inputs() as inputs:
        if count := _own_rank_count(ranks):
            call = prepare(inputs)
            shared = [(frame.name, frame.descriptor) for frame in inputs.frames]
            request = Request(call, shared, threads, timeout)
            return cast(Result, supervisor.run(partial(call_on_own_ranks, count, request)))
        context = join_ranks(threads, timeout)  # here: MPI must end on the thread that began it
        try:
            with context.agreement():
                call = prepare(inputs)
        except BaseException:
            context.close()
            raise
        return supervisor.run(partial(call_as_rank, call, context))
