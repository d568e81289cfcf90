"""Lets all ranks stop at the same step when a scheduler signals any of them."""

import signal
import sys
from typing import NoReturn

import torch.distributed as dist

from shardbag.torch._ranks import join

_SIGNALS = (signal.SIGUSR1, signal.SIGTERM)
_STOPPED = 75


class StopSignal:
    """Catches SIGUSR1 and SIGTERM, so that a program can save its state before it ends.

        stop = StopSignal()
        for batch in batches:
            train(batch)
            if stop.has_come():
                save_checkpoint()
                stop.exit()

    Every rank of the group makes one, on its main thread, before it starts a DataLoader's workers.
    """

    def __init__(self, process_group: dist.ProcessGroup | None = None) -> None:
        self._is_signalled = False
        for number in _SIGNALS:
            signal.signal(number, self._note)
        self._context, _ = join(process_group)

    def _note(self, *_: object) -> None:
        self._is_signalled = True

    def has_come(self) -> bool:
        """Collective. Whether any rank has had a signal. All get the same answer."""
        return bool(self._context.greatest([self._is_signalled])[0])

    def exit(self) -> NoReturn:
        """Collective. Waits for all ranks, and exits with 75, which asks to be run again."""
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        self.has_come()
        sys.exit(_STOPPED)
