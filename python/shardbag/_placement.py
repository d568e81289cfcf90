"""Decides where a collective call runs: in this process, or in processes that it starts."""

from collections.abc import Sequence
from functools import partial

from shardbag import _launch
from shardbag._context import join_ranks
from shardbag._errors import InputError
from shardbag._frames import Frame
from shardbag._inputs import count_of, seconds_of
from shardbag._own_ranks import Call, Request, call_as_rank, call_on_own_ranks
from shardbag._supervision import Result, Supervisor


def run_on_ranks(
    supervisor: Supervisor,
    call: Call[Result],
    frames: Sequence[Frame],
    ranks: int | None,
    threads: int | None,
    timeout: float | None,
) -> Result:
    """Collective, if a launcher has started several processes."""
    ranks, threads = count_of("ranks", ranks), count_of("threads", threads)
    timeout = seconds_of("timeout", timeout)
    launch = _launch.find()
    if ranks is not None and ranks != launch.size:
        if launch.size > 1:
            raise InputError(
                f"ranks={ranks}: {launch.name} has started {launch.size} ranks already, which "
                "make this call together; leave ranks= out"
            )
        shared = [(frame.name, frame.descriptor) for frame in frames]
        request = Request(call, shared, threads, timeout)
        return supervisor.run(partial(call_on_own_ranks, ranks, request))
    context = join_ranks(threads, timeout)  # here, since MPI must end on the thread that began it
    return supervisor.run(partial(call_as_rank, call, context))
