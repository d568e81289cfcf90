"""What happens at the end of a backward pass.

During the pass a lookup's gradient is only noted, since ranks may reach their lookups in different
orders, or not at all. At its end they agree on what has a gradient anywhere, and then:

    send the lookups' gradients to the owners, oldest first
    unless under no_sync: average the dense gradients; update each row once
"""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch.utils._pytree import tree_map_only
from torchrec.distributed.comm_ops import get_gradient_division

from shardbag._c import c
from shardbag._errors import CommunicationError, Error
from shardbag.torch._batch import Batch
from shardbag.torch._collection import reduce_ints
from shardbag.torch._dense import DenseParameters
from shardbag.torch._lookups import Lookups, Reading

if TYPE_CHECKING:
    from shardbag.torch._optimizer import TableOptimizer


class Gradient(NamedTuple):
    """Of one lookup's vectors, with all that is needed to do that lookup again."""

    reading: Reading
    batch: Batch
    vectors: Sequence[torch.Tensor]

    def copied(self) -> "Gradient":
        batch, vectors = tree_map_only(torch.Tensor, torch.clone, (self.batch, self.vectors))
        return Gradient(self.reading, batch, vectors)


class _BackwardPass:
    """Autograd holds it until the pass ends or fails, so a failed pass leaves nothing behind."""

    def __init__(self, updater: "Updater") -> None:
        self.updater = updater
        self.gradients: dict[int, Gradient] = {}  # by the lookups' numbers

    def __call__(self) -> None:
        self.updater.end_pass(self.gradients)


class Updater:
    """Updates one model's tables, and averages its dense gradients."""

    def __init__(self, lookups: Lookups, dense: DenseParameters) -> None:
        self.lookups = lookups
        self.dense = dense
        self.optimizers: list[TableOptimizer] = []
        self.accumulates = False  # under no_sync
        self._pass: weakref.ref[_BackwardPass] | None = None

    def current_pass(self) -> _BackwardPass:
        """Local, during a backward pass. Makes sure that `end_pass` follows it."""
        current = self._pass() if self._pass else None
        if current is None:
            current = _BackwardPass(self)
            self._pass = weakref.ref(current)
            torch.autograd.Variable._execution_engine.queue_callback(current)
        return current

    def end_pass(self, gradients: dict[int, Gradient]) -> None:
        """Collective."""
        self._pass = None
        waited = self.lookups.waited()
        own = [lookup.number in gradients for lookup in waited] + self.dense.gradient_kinds()
        anywhere = reduce_ints(self.lookups.collection.context, own, c.SB_REDUCE_MAX)
        with self._dropping_gradients_on_failure():
            for lookup, has_gradient in zip(waited, anywhere, strict=False):
                if lookup.number in gradients:
                    self.lookups.backward(lookup, gradients.pop(lookup.number).vectors)
                elif has_gradient:
                    zeros = [torch.zeros(s, dtype=torch.float32) for s in lookup.shapes or []]
                    self.lookups.backward(lookup, zeros)
            for number, late in sorted(gradients.items()):
                lookup = self.lookups.awaiting_backward(number, late.reading, late.batch, False)
                self.lookups.backward(lookup, late.vectors)
        if not self.accumulates:
            self.dense.average_gradients(anywhere[len(waited) :])
            self.step()
            self.dense.step_in_backward()

    def step(self) -> None:
        """Collective. Updates the rows with the gradients that the owners keep, if any."""
        if not self.lookups.has_gradients:
            return
        collection = self.lookups.collection
        self.lookups.discard_waited()
        with self._dropping_gradients_on_failure():
            for optimizer in self.optimizers:
                optimizer.send_settings()
            if get_gradient_division() and collection.context.size > 1:
                c.sb_collection_scale_gradients(collection.handle, 1 / collection.context.size)
            c.sb_collection_step(collection.handle)
        self.lookups.has_gradients = False

    @contextmanager
    def _dropping_gradients_on_failure(self) -> Iterator[None]:
        """After an error that all ranks share, such as a NaN, the next batch starts clean."""
        try:
            yield
        except Error as fault:
            if not isinstance(fault, CommunicationError):
                self.lookups.discard_waited()
                self.lookups.discard_gradients()
            raise
