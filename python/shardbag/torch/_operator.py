"""A lookup as a PyTorch operator, so that torch.compile can make one graph of a model.

Operators take only tensors and plain values, so a module's side of things is found by its number.
That number is a tensor, and all that decides a shape is an argument. So a compiled graph names no
model, and is right for any that the compiler's caches give it to.
"""

import itertools
import weakref
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch._library.effects import EffectType
from torch.utils._pytree import tree_map_only

from shardbag.torch._batch import Batch
from shardbag.torch._lookups import Needs
from shardbag.torch._update import Gradient

if TYPE_CHECKING:
    from shardbag.torch._reader import Reader

_BATCH_SCHEMA = (
    "str[] keys, str[]? inverse_keys, Tensor values, Tensor lengths, Tensor? weights, "
    "Tensor? strides, Tensor? inverse_indices"
)
_readers: weakref.WeakValueDictionary[int, "Reader"] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def enrol(reader: "Reader") -> Tensor:
    """The number by which the operators find this reader."""
    number = next(_numbers)
    _readers[number] = reader
    return torch.tensor(number, device="cpu")


@torch.library.custom_op(
    "shardbag::lookup",
    mutates_args=(),
    schema="(Tensor anchor, Tensor reader_number, int[] dims, bool is_pooled, SymInt begun, "
    f"bool gradient, bool weight_gradients, {_BATCH_SCHEMA}) -> Tensor[]",
)
def _lookup(
    anchor: Tensor,
    reader_number: Tensor,
    dims: list[int],
    is_pooled: bool,
    begun: int,
    gradient: bool,
    weight_gradients: bool,
    *parts: Any,
) -> list[Tensor]:
    """Returns the lookup's number, and then what Reader.read does."""
    reader, needs = _readers[int(reader_number)], Needs(gradient, weight_gradients)
    number, outputs = reader.forward(Batch(*parts), begun, needs)
    return [torch.tensor(number, device="cpu"), *outputs]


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
    schema="(Tensor[] gradients, bool weight_gradients, Tensor reader_number, "
    f"Tensor number, {_BATCH_SCHEMA}) -> (Tensor, Tensor)",
)
def _lookup_backward(
    gradients: list[Tensor],
    weight_gradients: bool,
    reader_number: Tensor,
    number: Tensor,
    *parts: Any,
) -> tuple[Tensor, Tensor]:
    """Returns the gradients of the anchor and of the ids' weights."""
    reader = _readers[int(reader_number)]
    # A compiled graph reuses its buffers, and the gradient is kept until the pass ends.
    batch, vectors = tree_map_only(Tensor, torch.clone, (Batch(*parts), gradients))
    gradient = Gradient(int(number), reader.reading, batch, vectors)
    of_anchor, of_weights = reader.backward(gradient, weight_gradients)
    return of_anchor, of_anchor.new_empty(0) if of_weights is None else of_weights


@_lookup_backward.register_fake
def _shapes_of_backward(
    gradients: list[Tensor], weight_gradients: bool, *rest: Any
) -> tuple[Tensor, Tensor]:
    weight_count = Batch(*rest[-len(Batch._fields) :]).values.numel() if weight_gradients else 0
    return gradients[0].new_empty(()), gradients[0].new_empty(weight_count)


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    _, reader_number, _, ctx.is_pooled, _, _, ctx.weight_gradients, *parts = inputs
    ctx.keys, ctx.inverse_keys, *tensors = parts
    ctx.save_for_backward(reader_number, output[0], *tensors)


def _differentiate(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    reader_number, number, *tensors = ctx.saved_tensors
    of_anchor, of_weights = torch.ops.shardbag.lookup_backward(
        gradients[1:] if ctx.is_pooled else gradients[1:-1],
        ctx.weight_gradients,
        reader_number,
        number,
        ctx.keys,
        ctx.inverse_keys,
        *tensors,
    )
    of_batch = dict.fromkeys(Batch._fields) | {
        "weights": of_weights if ctx.weight_gradients else None
    }
    return of_anchor, *[None] * 6, *of_batch.values()


_lookup.register_autograd(_differentiate, setup_context=_save)
# Each rank compiles graphs of its own, and all must make the same collective calls. An operator
# with an ordered effect is never dropped, merged with an equal one, repeated or moved past another.
_lookup.register_effect(EffectType.ORDERED)
_lookup_backward.register_effect(EffectType.ORDERED)
