"""A lookup as a PyTorch operator, so that autograd and torch.compile can both see through a model.

Operators take only tensors and plain values, so a module's side of things is found by its number.
"""

import itertools
import weakref
from typing import Any

import torch
from torch import Tensor

from shardbag.torch._batch import Batch
from shardbag.torch._lookups import Reading, sequence_lengths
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
        self.number = next(_numbers)
        # Stands in for the weights, so that autograd comes back to the operator.
        self.anchor = torch.zeros((), dtype=torch.float32, device="cpu", requires_grad=learns)
        if learns:
            self.anchor.register_post_accumulate_grad_hook(updater.leaf_hook())
        updater.readings.append(reading)
        _readers[self.number] = self

    def begin(self, batch: Batch) -> int:
        """Collective. Begins to send the ids of a later `read`, and returns its `begun`."""
        learns_weights = batch.weights is not None and batch.weights.requires_grad
        return self.updater.lookups.begin(self.reading, batch, True, learns_weights).number

    def read(self, batch: Batch, begun: int = 0) -> list[Tensor]:
        """Collective. The pooled output, or else the outputs' vectors and then their lengths."""
        learns_weights = batch.weights is not None and batch.weights.requires_grad
        outputs: list[Tensor] = torch.ops.shardbag.lookup(
            self.anchor,
            self.number,
            begun,
            torch.is_grad_enabled() and (self.anchor.requires_grad or learns_weights),
            torch.is_grad_enabled() and learns_weights,
            torch.compiler.is_compiling(),
            *batch,
        )
        return outputs[1:]


@torch.library.custom_op(
    "shardbag::lookup",
    mutates_args=(),
    schema="(Tensor anchor, int reader, int begun, bool gradient, bool weight_gradients, "
    f"bool is_compiled, {_BATCH_SCHEMA}) -> Tensor[]",
)
def _lookup(
    anchor: Tensor,
    reader: int,
    begun: int,
    gradient: bool,
    weight_gradients: bool,
    is_compiled: bool,
    *batch: Any,
) -> list[Tensor]:
    """Returns the lookup's number, and then what Reader.read does."""
    reading, lookups = _readers[reader].reading, _readers[reader].updater.lookups
    lookup = lookups.open.get(begun) or lookups.begin(
        reading, Batch(*batch), gradient, weight_gradients
    )
    outputs = [torch.tensor(lookup.number, device="cpu"), *lookups.wait(lookup)]
    if not reading.is_pooled:
        outputs.append(sequence_lengths(lookup))
    if not gradient:
        lookups.discard(lookup)
    return outputs


@_lookup.register_fake
def _shapes_of_lookup(anchor: Tensor, reader: int, *rest: Any) -> list[Tensor]:
    reading, batch = _readers[reader].reading, Batch(*rest[-len(Batch._fields) :])
    if batch.inverse_indices is None:
        samples = batch.lengths.numel() // len(batch.keys)
    else:
        samples = batch.inverse_indices.size(-1)
    number = anchor.new_empty((), dtype=torch.int64)
    if reading.is_pooled:
        return [number, anchor.new_empty(samples, sum(reading.dims))]
    count_ids = torch.library.get_ctx().new_dynamic_size
    vectors = [anchor.new_empty(count_ids(), dim) for dim in reading.dims]
    return [number, *vectors, number.new_empty(len(reading.dims), samples)]


@torch.library.custom_op(
    "shardbag::lookup_backward",
    mutates_args=(),
    schema="(Tensor number, Tensor[] gradients, int reader, bool weight_gradients, "
    f"bool is_compiled, {_BATCH_SCHEMA}) -> (Tensor, Tensor)",
)
def _lookup_backward(
    number: Tensor,
    gradients: list[Tensor],
    reader: int,
    weight_gradients: bool,
    is_compiled: bool,
    *parts: Any,
) -> tuple[Tensor, Tensor]:
    """Returns the gradients of the anchor and of the ids' weights."""
    reading, updater, batch = _readers[reader].reading, _readers[reader].updater, Batch(*parts)
    anchor_gradient, weight_gradient = _shapes_of_backward(
        number, gradients, reader, weight_gradients, is_compiled, *parts
    )
    gradient = Gradient(int(number), reading, batch, gradients)
    if weight_gradients:
        updater.send_now(gradient, weight_gradient)
    else:
        # A compiled graph reuses its buffers.
        updater.note(gradient.copied() if is_compiled else gradient)
    return anchor_gradient.zero_(), weight_gradient


@_lookup_backward.register_fake
def _shapes_of_backward(
    number: Tensor,
    gradients: list[Tensor],
    reader: int,
    weight_gradients: bool,
    is_compiled: bool,
    *parts: Any,
) -> tuple[Tensor, Tensor]:
    weight_count = Batch(*parts).values.numel() if weight_gradients else 0
    return gradients[0].new_empty(()), gradients[0].new_empty(weight_count)


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    _, ctx.reader, _, _, ctx.weight_gradients, ctx.is_compiled, *parts = inputs
    ctx.keys, ctx.inverse_keys, *tensors = parts
    ctx.is_pooled = _readers[ctx.reader].reading.is_pooled
    ctx.save_for_backward(output[0], *tensors)


def _differentiate(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    number, *tensors = ctx.saved_tensors
    of_anchor, of_weights = torch.ops.shardbag.lookup_backward(
        number,
        gradients[1:] if ctx.is_pooled else gradients[1:-1],
        ctx.reader,
        ctx.weight_gradients,
        ctx.is_compiled,
        ctx.keys,
        ctx.inverse_keys,
        *tensors,
    )
    of_batch = dict.fromkeys(Batch._fields) | {
        "weights": of_weights if ctx.weight_gradients else None
    }
    return of_anchor, None, None, None, None, None, *of_batch.values()


_lookup.register_autograd(_differentiate, setup_context=_save)
