"""Wraps the functions of PyTorch that would get a sharded model wrong, and that have no hook.

Each wrapper leaves other models' results as they were.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch.distributed._state_dict_utils as state_dict_utils
import torch.export._trace
from torch import Tensor
from torch.amp.grad_scaler import GradScaler
from torch.distributed.checkpoint import state_dict_loader
from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler
from torch.utils import _pytree as pytree
from torchrec import KeyedJaggedTensor

from shardbag._errors import InputError
from shardbag.torch._backward_pass import BackwardPass
from shardbag.torch._export import export_with_own_weights
from shardbag.torch._load_planner import TorchRecLoadPlanner
from shardbag.torch._sharded_tensor import TableTensor


def patch_pytorch() -> None:
    _wrap(GradScaler, "scale", _scale)
    _wrap(ShardedGradScaler, "scale", _scale)
    _wrap(state_dict_utils, "_all_gather_sharded_tensor", _all_gather)
    _wrap(torch.export._trace, "_export", export_with_own_weights)
    vars(state_dict_loader)["DefaultLoadPlanner"] = TorchRecLoadPlanner
    node = pytree.SUPPORTED_NODES[KeyedJaggedTensor]
    flatten = _wrapped(node.flatten_with_keys_fn, _flatten_input)
    pytree.SUPPORTED_NODES[KeyedJaggedTensor] = node._replace(flatten_with_keys_fn=flatten)


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    setattr(owner, name, _wrapped(getattr(owner, name), wrapper))


def _wrapped(original: Any, wrapper: Callable[..., Any]) -> Callable[..., Any]:
    """The wrapper's first argument is the original."""
    return wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def _scale(original: Any, scaler: GradScaler, outputs: Any) -> Any:
    """A scaler's factor would reach the rows before anything could take it out."""
    scaled = original(scaler, outputs)
    if scaler.is_enabled():
        for loss in pytree.tree_leaves(scaled):
            if isinstance(loss, Tensor) and loss.requires_grad:
                loss.register_hook(BackwardPass.note_scaled_loss)
    return scaled


def _all_gather(original: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """For `full_state_dict=True`, PyTorch assumes that the ranks have even ranges of rows."""
    if isinstance(tensor, TableTensor):
        return tensor.all_gather()
    return original(tensor, *args, **kwargs)


def _flatten_input(original: Any, batch: KeyedJaggedTensor) -> Any:
    """An exported program gets the inverse indices without their names, and assumes the keys."""
    inverse = batch.inverse_indices_or_none()
    if inverse is not None and inverse[0] and list(inverse[0]) != list(batch.keys()):
        raise InputError(
            f"the batch's inverse indices are for {inverse[0]}, and an exported program reads "
            f"them as {batch.keys()}; put their rows in the order of the keys"
        )
    return original(batch)
