"""The weights with which sharded tables start."""

from collections.abc import Sequence

import torch

from shardbag._c import c
from shardbag._context import Context
from shardbag.torch._collection import Collection
from shardbag.torch._state_view import Piece, view_of
from shardbag.torch._survey import Source


def draw_seed(context: Context) -> int:
    """Collective. A seed from rank 0's generator, so that torch.manual_seed decides the tables."""
    return _of_rank_0(context, [int(torch.randint(1 << 62, (), device="cpu"))])[0]


def start_weights(collection: Collection, sources: Sequence[Source]) -> None:
    """Collective. A table keeps the weights that it has on rank 0, or else runs its own init_fn.

    The library has drawn all others, and draws a keyed table's rows as ids arrive.
    """
    tables = [(t, source.weight(t.config)) for source in sources for t in source.tables]
    kept = _of_rank_0(collection.context, [not (w.is_meta or t.options.keyed) for t, w in tables])
    _take_weights(collection, {t.number: weight for t, weight in tables if kept[t.number]})
    seed = c.sb_collection_seed(collection.handle)
    with collection.context.agreement(), torch.random.fork_rng(devices=[]):
        for number, shard in collection.shards().items():
            initialize = tables[number][0].own_initializer()
            if initialize and not kept[number]:
                # Replicas must draw the same values, and other shards different ones.
                place = (seed, number, shard.first_row, shard.first_column)
                torch.default_generator.manual_seed(hash(place))
                initialize(shard.weights)


def _take_weights(collection: Collection, weights: dict[int, torch.Tensor]) -> None:
    """Collective. Sets whole tables to rank 0's weights. Of other ranks' only shapes count."""
    with view_of(collection) as view:
        for array in view.arrays():
            if array.role == c.SB_ARRAY_WEIGHT and array.table in weights:
                chunks = Piece(0, 0, weights[array.table].detach()).chunks()
                view.write(array, chunks if collection.context.rank == 0 else [], len(chunks))


def _of_rank_0(context: Context, own: Sequence[int]) -> list[int]:
    return context.sums(own if context.rank == 0 else [0] * len(own))
