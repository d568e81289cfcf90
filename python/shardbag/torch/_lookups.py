"""The lookups of a collection that have begun and not ended.

    begin -> wait -> backward
      |        |
      +--------+---> discard

Autograd may ask for a backward late, twice or never, and may not free a graph at the same moment on
all ranks. So nothing here depends on a graph's life:

1. All ranks number their lookups alike, and have the same ones open.
2. An open lookup may be discarded at any time. If it is needed after all, it is done again.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, NoReturn

import torch
from torchrec.distributed.comm_ops import get_gradient_division

from shardbag._c import c, make, texts
from shardbag._errors import InputError
from shardbag.torch._batch import Batch, BatchView
from shardbag.torch._collection import Collection
from shardbag.torch._memory import Outputs, as_rows, matrix_of, tensor_at, tensor_of
from shardbag.torch._sampler import Sampler

# Forwards that are never followed by a backward hold the buffers of no more than this many.
_MOST_OPEN = 32


@dataclass(frozen=True)
class Reading:
    """What one module looks up."""

    # The collection's name for each of the module's features. They differ if two modules have one.
    names: dict[str, str]
    # Each table's number and the number of one of its features, in the order of the output.
    outputs: list[tuple[int, int]]
    dims: list[int]
    is_pooled: bool

    @cached_property
    def encoded(self) -> Callable[[tuple[str, ...]], Any]:
        """Gives C's array of the collection's names for some keys. Batches mostly repeat theirs."""
        names = self.names
        return lru_cache(8)(lambda keys: texts([names.get(key, key) for key in keys]))


class Needs(NamedTuple):
    """Which gradients may follow a lookup: its vectors', and those of its ids' weights."""

    gradient: bool
    weight_gradients: bool


@dataclass
class Lookup:
    number: int
    handle: int
    reading: Reading
    needs: Needs
    id_count: int
    # Of its vectors, once it has been waited for: one matrix if it pools, or one for each output.
    shapes: list[torch.Size] | None = None


class Lookups:
    """Every method is collective."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.open: dict[int, Lookup] = {}
        self.has_gradients = False  # that the owners keep for a step
        self.sampler: Sampler | None = Sampler() if collection.context.size > 1 else None
        self._outputs = Outputs()
        self._numbers = itertools.count(1)

    def begin(self, reading: Reading, batch: Batch, needs: Needs) -> Lookup:
        """Validates the batch, and begins to send its ids."""
        options = c.sb_lookup_options(
            features=reading.encoded(tuple(reading.names)),
            feature_count=len(reading.names),
            no_gradient=not needs.gradient,
            weight_gradients=needs.gradient and needs.weight_gradients,
            gradient_scale=1 / self.gradient_divisor(),
        )
        try:
            view = BatchView(batch, reading.encoded)
        except Exception as fault:
            self.refuse_batch(fault)
        with view as batch_handle:
            handle = make(c.sb_lookup_begin_with, self.collection.handle, batch_handle, options)
            if self.sampler and self.collection.context.rank == 0:
                self.sampler.note(batch_handle, list(reading.names.values()))
        if len(self.open) == _MOST_OPEN:
            self.discard(next(iter(self.open.values())))
        lookup = Lookup(next(self._numbers), handle, reading, needs, batch.values.numel())
        self.open[lookup.number] = lookup
        return lookup

    def gradient_divisor(self) -> int:
        """Local. As in TorchRec, the tables get the mean of the ranks' gradients by default."""
        return self.collection.context.size if get_gradient_division() else 1

    def refuse_batch(self, fault: Exception) -> NoReturn:
        """In place of `begin`. The other ranks are in its vote, and raise InputError there."""
        if torch.compiler.is_compiling():
            raise fault
        with self.collection.context.agreement():
            raise InputError(str(fault)) from fault

    def wait(self, lookup: Lookup) -> list[torch.Tensor]:
        """The pooled output, or else the vectors of each output's ids."""
        shape = c.sb_matrix()
        c.sb_lookup_shape(lookup.handle, shape)
        pooled = self._outputs.empty(shape.rows, shape.columns)
        c.sb_lookup_wait(lookup.handle, matrix_of(pooled))
        if lookup.reading.is_pooled:
            vectors = [pooled]
        else:
            vectors = [tensor_of(found.vectors).clone() for found in _sequences(lookup)]
        lookup.shapes = [matrix.shape for matrix in vectors]
        return vectors

    def waited(self) -> list[Lookup]:
        """Local. The lookups that await a backward, oldest first."""
        return [lookup for lookup in self.open.values() if lookup.shapes is not None]

    def awaiting_backward(
        self, number: int, reading: Reading, batch: Batch, weight_gradients: bool
    ) -> Lookup:
        """The lookup of this number, or a repetition of it if it has ended."""
        if number in self.open:
            return self.open[number]
        lookup = self.begin(reading, batch, Needs(True, weight_gradients))
        self.wait(lookup)
        return lookup

    def backward(
        self,
        lookup: Lookup,
        gradients: Sequence[torch.Tensor],
        weight_gradient: torch.Tensor | None = None,
    ) -> None:
        """Sends the gradients of what `wait` gave to the owners. Fills in `weight_gradient`."""
        pooled = c.sb_matrix()
        if lookup.reading.is_pooled:
            rows = as_rows(gradients[0])
            pooled = matrix_of(rows)
        else:
            for found, gradient in zip(_sequences(lookup), gradients, strict=True):
                tensor_of(found.gradient).copy_(gradient)
        if weight_gradient is None:
            c.sb_lookup_backward(lookup.handle, pooled)
        else:
            c.sb_lookup_backward_weighted(
                lookup.handle, pooled, weight_gradient.data_ptr(), weight_gradient.numel()
            )
            weight_gradient *= self.gradient_divisor()
        del self.open[lookup.number]
        self.has_gradients = True

    def discard(self, lookup: Lookup) -> None:
        del self.open[lookup.number]
        c.sb_lookup_discard(lookup.handle)

    def discard_waited(self) -> None:
        """A step or a load is refused while a lookup awaits its backward."""
        for lookup in self.waited():
            self.discard(lookup)

    def discard_gradients(self) -> None:
        if self.has_gradients:
            self.has_gradients = False
            c.sb_collection_discard_gradients(self.collection.handle)


def _sequences(lookup: Lookup) -> list[Any]:
    found = [c.sb_feature_vectors() for _ in lookup.reading.outputs]
    for (table, feature), description in zip(lookup.reading.outputs, found, strict=True):
        c.sb_lookup_feature(lookup.handle, table, feature, description)
    return found


def sequence_lengths(lookup: Lookup) -> torch.Tensor:
    """Local. The ids of each sample in each output of an unpooled lookup: [outputs, samples]."""
    offsets = [
        tensor_at(found.offsets, (found.bag_count + 1,), torch.int64)
        for found in _sequences(lookup)
    ]
    return torch.stack(offsets).diff()
