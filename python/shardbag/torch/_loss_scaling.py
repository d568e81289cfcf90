"""Notices a GradScaler, whose factor would reach the rows before anything could take it out.

A scaler tells the model nothing, so it has to be found among the process's objects.
"""

import gc
import sys
import weakref
from functools import lru_cache

from torch.amp.grad_scaler import GradScaler


def is_loss_scaled() -> bool:
    """Whether a GradScaler of this process has scaled a loss."""
    kinds = (GradScaler, *GradScaler.__subclasses__())
    # An object refers to its class, so the search is repeated only when a scaler comes or goes.
    scalers = _scalers(sum(map(sys.getrefcount, kinds)))
    return any(scaler.is_enabled() and scaler._scale is not None for scaler in scalers)


@lru_cache(maxsize=1)
def _scalers(references: int) -> weakref.WeakSet[GradScaler]:
    holders = gc.get_referrers(GradScaler, *GradScaler.__subclasses__())
    return weakref.WeakSet(each for each in holders if issubclass(type(each), GradScaler))
