"""A module's lookups as a node of autograd's graph."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from shardbag.torch import _operator
from shardbag.torch._batch import Batch
from shardbag.torch._lookups import Needs, Reading, sequence_lengths
from shardbag.torch._update import Gradient, Updater


class Reader:
    """Looks batches up for one module."""

    def __init__(self, updater: Updater, reading: Reading, learns: bool) -> None:
        self.updater = updater
        self.reading = reading
        self.is_training = True
        self.number = _operator.enrol(self)
        # Stands in for the weights, so that autograd comes back to the lookup.
        self.anchor = torch.zeros((), dtype=torch.float32, device="cpu", requires_grad=learns)
        if learns:
            self.anchor.register_post_accumulate_grad_hook(updater.leaf_hook())
        updater.readings.append(reading)

    def begin(self, batch: Batch) -> int:
        """Collective. Begins to send the ids of a later `read`, and returns its `begun`."""
        return self.updater.lookups.begin(self.reading, batch, self._needs(batch)).number

    def read(self, batch: Batch, begun: int = 0) -> Sequence[Tensor]:
        """Collective. The pooled output, or else the outputs' vectors and then their lengths."""
        needs, reading = self._needs(batch), self.reading
        outputs: Sequence[Tensor]
        if torch.compiler.is_compiling():
            _, *outputs = torch.ops.shardbag.lookup(
                self.anchor, self.number, reading.dims, reading.is_pooled, begun, *needs, *batch
            )
        else:
            outputs = _read_eagerly(self.anchor, batch.weights, self, batch, begun, needs)
        return outputs

    def forward(self, batch: Batch, begun: int, needs: Needs) -> tuple[int, list[Tensor]]:
        """Collective. The lookup's number, and what `read` returns."""
        self.updater.state.settle()
        lookups = self.updater.lookups
        lookup = lookups.open.get(begun)
        if lookup and lookup.needs != needs:
            # A pipeline began it before the script went from training to evaluation, or back.
            lookups.discard(lookup)
            lookup = None
        lookup = lookup or lookups.begin(self.reading, batch, needs)
        outputs = lookups.wait(lookup)
        if not self.reading.is_pooled:
            outputs.append(sequence_lengths(lookup))
        if not needs.gradient:
            lookups.discard(lookup)
        return lookup.number, outputs

    def backward(self, gradient: Gradient, weight_gradients: bool) -> tuple[Tensor, Tensor | None]:
        """The gradients of the anchor, and if asked, of the ids' weights."""
        of_weights = None
        if weight_gradients:
            of_weights = self.anchor.new_empty(gradient.batch.values.numel())
            self.updater.send_now(gradient, of_weights)
        else:
            self.updater.note(gradient)
        return self.anchor.new_zeros(()), of_weights

    def _needs(self, batch: Batch) -> Needs:
        if not torch.is_grad_enabled():
            return Needs(gradient=False, weight_gradients=False)
        learns_weights = batch.weights is not None and batch.weights.requires_grad
        # An evaluation must not give ids rows. If a backward follows, the lookup is done again.
        learns = self.anchor.requires_grad or learns_weights
        return Needs(self.is_training and learns, learns_weights)


class _EagerLookup(torch.autograd.Function):
    """The operator's Python layers would add a millisecond to each step that is not compiled."""

    @staticmethod
    def forward(
        ctx: Any,
        anchor: Tensor,
        weights: Tensor | None,
        reader: Reader,
        batch: Batch,
        begun: int,
        needs: Needs,
    ) -> tuple[Tensor, ...]:
        ctx.number, outputs = reader.forward(batch, begun, needs)
        ctx.reader, ctx.needs, ctx.names = reader, needs, batch[:2]
        ctx.save_for_backward(*batch[2:])
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        reading = ctx.reader.reading
        vectors = gradients if reading.is_pooled else gradients[:-1]
        gradient = Gradient(ctx.number, reading, Batch(*ctx.names, *ctx.saved_tensors), vectors)
        return *ctx.reader.backward(gradient, ctx.needs.weight_gradients), None, None, None, None


# Where torch.compile gives up on a function, it still tries those that it calls.
_read_eagerly = torch.compiler.disable(_EagerLookup.apply)
