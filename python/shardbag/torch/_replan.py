"""Plans a model's tables again after its first step.

A model is sharded before it has seen a batch, as if every bag had one id. If one feature has a
hundred, the rank that owns it would hold up all others.
"""

import gc
from collections.abc import Sequence

import torch
from torch import nn

from shardbag.torch._collection import Collection
from shardbag.torch._lookups import Lookups
from shardbag.torch._memory import is_viewed


def plan_from_first_step(lookups: Lookups, weights: Sequence[nn.Parameter]) -> None:
    """Collective, between steps. `weights` are the tables' parameters, in the tables' order."""
    collection, sampler = lookups.collection, lookups.sampler
    assert sampler
    lookups.sampler = None
    with collection.context.agreement():
        sample = sampler.sample() if collection.context.rank == 0 else None
    for weight in weights:
        weight.data = _no_rows(weight)
    try:
        # A view that the script has kept must go on showing the tables.
        own = [_is_still_viewed(collection), sample.sample_count if sample else 0]
        is_viewed_anywhere, sample_count = collection.context.greatest(own)
        if not is_viewed_anywhere:
            before = collection.handle
            handle = sample.handle if sample else None
            collection.replan(handle, sample_count * collection.context.size)
            if collection.handle != before:
                lookups.open.clear()
    finally:
        for table, shard in collection.shards().items():
            weights[table].data = shard.weights


def _no_rows(weight: nn.Parameter) -> torch.Tensor:
    return weight.new_empty(0, weight.size(1))


def _is_still_viewed(collection: Collection) -> bool:
    if is_viewed(collection):
        gc.collect()
    return is_viewed(collection)
