"""Makes a call on ranks that this process starts. `serve` is what each of them runs.

Each rank gets a Request over a socket, sends its events, and last an _Ending. The ranks are new
interpreters, which never import the caller's script. A signal asks them to stop.
"""

import math
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, TypeAlias, cast

from shardbag import _launch
from shardbag._c import c
from shardbag._channel import Channel
from shardbag._context import Context, join_ranks
from shardbag._errors import CommunicationError, Error
from shardbag._frames import Frame
from shardbag._supervision import STOP_SIGNALS, STOPPED_LATE, Result

Call: TypeAlias = Callable[[Context, Channel], Result]

# The ranks start with these blocked, so that one which comes early is kept and does not kill.
_HEEDED_SIGNALS = {*STOP_SIGNALS, signal.SIGINT}
# -c puts the working folder first on the path, where a file of the user's might hide a module.
_PROGRAM = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "from shardbag._own_ranks import serve; serve({})"
)
_PAUSE_SECONDS = 0.05
_GRACE_SECONDS = 2.0  # for the other ranks to notice that one is lost, and to clean up


class Request(NamedTuple):
    call: Call[Any]
    frames: Sequence[tuple[str, int]]  # the name and the inherited descriptor of each
    threads: int | None
    timeout: float | None


class _Ending(NamedTuple):
    result: Any = None  # of rank 0
    fault: Exception | None = None
    is_death: bool = False

    @property
    def is_consequence(self) -> bool:
        """Whether another rank's ending may tell the cause."""
        return isinstance(self.fault, CommunicationError) and not self.is_death

    @property
    def strands_others(self) -> bool:
        """The ranks agree on every other failure, and then all end by themselves."""
        is_agreed = isinstance(self.fault, Error) and not isinstance(self.fault, CommunicationError)
        return self.fault is not None and not is_agreed


def call_as_rank(call: Call[Result], context: Context, channel: Channel) -> Result:
    """Takes over the context. A request to stop that came too late for the call reaches all."""
    try:
        result = call(context, channel)
        late = c.SB_STOPPED if channel.is_stopped else c.SB_SUCCESS
        c.sb_context_agree(context.handle, c.sb_status_create(late, STOPPED_LATE.encode()))
        return result
    finally:
        context.close()


def _death_of(rank: int, child: "subprocess.Popen[bytes]") -> _Ending:
    status = child.wait()
    how = f"exited with status {status}"
    if status < 0:
        how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
    if status == -signal.SIGKILL:
        how += ", perhaps for lack of memory"
    fault = CommunicationError(f"rank {rank} {how}; the checkpoints that were whole still stand")
    return _Ending(fault=fault, is_death=True)


def _await_endings(
    children: Sequence["subprocess.Popen[bytes]"], sockets: list[Any], channel: Channel
) -> dict[int, _Ending]:
    """Passes events up and a request to stop down. Stranded ranks get no ending."""
    running = {socket: rank for rank, socket in enumerate(sockets)}
    endings: dict[int, _Ending] = {}
    deadline, has_asked = math.inf, False
    while running and time.monotonic() < deadline:
        if channel.is_stopped and not has_asked:
            has_asked = True
            children[0].send_signal(signal.SIGUSR1)
        for socket in cast(list[Any], wait(list(running), _PAUSE_SECONDS)):
            rank = running[socket]
            try:
                message = socket.recv()
            except (EOFError, OSError):
                message = _death_of(rank, children[rank])
            if not isinstance(message, _Ending):
                channel.tell(message)
                continue
            endings[running.pop(socket)] = message
            if message.strands_others:
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
    return endings


def call_on_own_ranks(count: int, request: Request, channel: Channel) -> Any:
    """For a thread that ends afterwards: the ranks inherit its signal mask, and die with it."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _HEEDED_SIGNALS)
    with ExitStack() as owned:
        ours, theirs = zip(*(map(owned.enter_context, Pipe()) for _ in range(count)), strict=True)
        descriptors = [socket.fileno() for socket in theirs]
        command = ["-c", _PROGRAM.format(descriptors)]
        inherited = descriptors + [descriptor for _, descriptor in request.frames]
        children = owned.enter_context(
            _launch.start_ranks(count, command, stdin=subprocess.DEVNULL, pass_fds=inherited)
        )
        for socket in theirs:
            socket.close()
        for socket in ours:
            with suppress(ConnectionError):  # its death is reported below
                socket.send(request)
        endings = _await_endings(children, list(ours), channel)
    for ending in sorted(endings.values(), key=lambda ending: ending.is_consequence):
        if ending.fault:
            raise ending.fault
    return endings[0].result


def _stop_on_signal(channel: Channel) -> None:
    signal.sigwait(_HEEDED_SIGNALS)
    channel.stop()


def _answer(request: Request, channel: Channel) -> _Ending:
    try:
        with ExitStack() as frames:
            for name, descriptor in request.frames:
                frames.enter_context(Frame.attach(name, descriptor))
            context = join_ranks(request.threads, request.timeout)
            result = call_as_rank(request.call, context, channel)
    except Exception as fault:
        return _Ending(fault=fault)
    return _Ending(result if context.rank == 0 else None)


def serve(descriptors: list[int]) -> None:
    """The life of a rank. It has inherited the sockets of all."""
    sockets = [Connection(descriptor) for descriptor in descriptors]
    parent = sockets.pop(_launch.find().rank)
    for socket in sockets:
        socket.close()
    channel = Channel(parent.send)
    threading.Thread(target=_stop_on_signal, args=(channel,), daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent is gone
        parent.send(_answer(parent.recv(), channel))
