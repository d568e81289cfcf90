"""A lookup as a PyTorch operator, so that autograd and torch.compile can both see through a model.

Operators take only tensors and plain values, so a module's side of things is found by its number.
That number is a tensor, and all that decides a shape is an argument. So a compiled graph names no
model, and is right for any that the compiler's caches give it to.
"""

import itertools
import weakref
from typing import Any

import torch
from torch import Tensor
from torch._library.effects import EffectType

from shardbag.torch._batch import Batch
from shardbag.torch._lookups import Needs, Reading, sequence_lengths
from shardbag.torch._update import Gradient, Updater

_BATCH_SCHEMA = (
    "str[] keys, str[]? inverse_keys, Tensor values, Tensor lengths, Tensor? weights, "
    "Tensor? strides, Tensor? inverse_indices"
)
_readers: weakref.WeakValueDictionary[int, "Reader"] = weakref.WeakValueDictionary()
_numbers = itertools.count()


class Reader:
    """Looks batches up for one module."""

    def __init__(self, updater: Updater, reading: Reading, learns: bool) -> None:
        self.updater = updater
        self.reading = reading
        self.is_training = True
        self.number = torch.tensor(next(_numbers), device="cpu")
        # Stands in for the weights, so that autograd comes back to the operator.
        self.anchor = torch.zeros((), dtype=torch.float32, device="cpu", requires_grad=learns)
        if learns:
            self.anchor.register_post_accumulate_grad_hook(updater.leaf_hook())
        updater.readings.append(reading)
        _readers[int(self.number)] = self

    def begin(self, batch: Batch) -> int:
        """Collective. Begins to send the ids of a later `read`, and returns its `begun`."""
        return self.updater.lookups.begin(self.reading, batch, self._needs(batch)).number

    def read(self, batch: Batch, begun: int = 0) -> list[Tensor]:
        """Collective. The pooled output, or else the outputs' vectors and then their lengths."""
        outputs: list[Tensor] = torch.ops.shardbag.lookup(
            self.anchor,
            self.number,
            self.reading.dims,
            self.reading.is_pooled,
            begun,
            *self._needs(batch),
            torch.compiler.is_compiling(),
            *batch,
        )
        return outputs[1:]

    def _needs(self, batch: Batch) -> Needs:
        if not torch.is_grad_enabled():
            return Needs(gradient=False, weight_gradients=False)
        learns_weights = batch.weights is not None and batch.weights.requires_grad
        # An evaluation must not give ids rows. If a backward follows, the lookup is done again.
        learns = self.anchor.requires_grad or learns_weights
        return Needs(self.is_training and learns, learns_weights)


@torch.library.custom_op(
    "shardbag::lookup",
    mutates_args=(),
    schema="(Tensor anchor, Tensor reader_number, int[] dims, bool is_pooled, SymInt begun, "
    f"bool gradient, bool weight_gradients, bool is_compiled, {_BATCH_SCHEMA}) -> Tensor[]",
)
def _lookup(
    anchor: Tensor,
    reader_number: Tensor,
    dims: list[int],
    is_pooled: bool,
    begun: int,
    gradient: bool,
    weight_gradients: bool,
    is_compiled: bool,
    *parts: Any,
) -> list[Tensor]:
    """Returns the lookup's number, and then what Reader.read does."""
    reader, needs = _readers[int(reader_number)], Needs(gradient, weight_gradients)
    reader.updater.state.settle()
    lookups = reader.updater.lookups
    lookup = lookups.open.get(begun)
    if lookup and lookup.needs != needs:
        # A pipeline began it before the script went from training to evaluation, or back.
        lookups.discard(lookup)
        lookup = None
    lookup = lookup or lookups.begin(reader.reading, Batch(*parts), needs)
    outputs = [torch.tensor(lookup.number, device="cpu"), *lookups.wait(lookup)]
    if not is_pooled:
        outputs.append(sequence_lengths(lookup))
    if not gradient:
        lookups.discard(lookup)
    return outputs


@_lookup.register_fake
def _shapes_of_lookup(
    anchor: Tensor, reader_number: Tensor, dims: list[int], is_pooled: bool, *rest: Any
) -> list[Tensor]:
    samples = Batch(*rest[-len(Batch._fields) :]).sample_count()
    number = reader_number.new_empty(())
    if is_pooled:
        return [number, anchor.new_empty(samples, sum(dims))]
    count_ids = torch.library.get_ctx().new_dynamic_size
    vectors = [anchor.new_empty(count_ids(), dim) for dim in dims]
    return [number, *vectors, number.new_empty(len(dims), samples)]


@torch.library.custom_op(
    "shardbag::lookup_backward",
    mutates_args=(),
    schema="(Tensor[] gradients, bool weight_gradients, bool is_compiled, Tensor reader_number, "
    f"Tensor number, {_BATCH_SCHEMA}) -> (Tensor, Tensor)",
)
def _lookup_backward(
    gradients: list[Tensor],
    weight_gradients: bool,
    is_compiled: bool,
    reader_number: Tensor,
    number: Tensor,
    *parts: Any,
) -> tuple[Tensor, Tensor]:
    """Returns the gradients of the anchor and of the ids' weights."""
    reader = _readers[int(reader_number)]
    anchor_gradient, weight_gradient = _shapes_of_backward(gradients, weight_gradients, *parts)
    gradient = Gradient(int(number), reader.reading, Batch(*parts), gradients)
    if weight_gradients:
        reader.updater.send_now(gradient, weight_gradient)
    else:
        # A compiled graph reuses its buffers.
        reader.updater.note(gradient.copied() if is_compiled else gradient)
    return anchor_gradient.zero_(), weight_gradient


@_lookup_backward.register_fake
def _shapes_of_backward(
    gradients: list[Tensor], weight_gradients: bool, *rest: Any
) -> tuple[Tensor, Tensor]:
    weight_count = Batch(*rest[-len(Batch._fields) :]).values.numel() if weight_gradients else 0
    return gradients[0].new_empty(()), gradients[0].new_empty(weight_count)


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    _, reader_number, _, ctx.is_pooled, _, _, ctx.weight_gradients, ctx.is_compiled, *parts = inputs
    ctx.keys, ctx.inverse_keys, *tensors = parts
    ctx.save_for_backward(reader_number, output[0], *tensors)


def _differentiate(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    reader_number, number, *tensors = ctx.saved_tensors
    of_anchor, of_weights = torch.ops.shardbag.lookup_backward(
        gradients[1:] if ctx.is_pooled else gradients[1:-1],
        ctx.weight_gradients,
        ctx.is_compiled,
        reader_number,
        number,
        ctx.keys,
        ctx.inverse_keys,
        *tensors,
    )
    of_batch = dict.fromkeys(Batch._fields) | {
        "weights": of_weights if ctx.weight_gradients else None
    }
    return of_anchor, *[None] * 7, *of_batch.values()


_lookup.register_autograd(_differentiate, setup_context=_save)
# Each rank compiles graphs of its own, and all must make the same collective calls. An operator
# with an ordered effect is never dropped, merged with an equal one, repeated or moved past another.
_lookup.register_effect(EffectType.ORDERED)
_lookup_backward.register_effect(EffectType.ORDERED)
