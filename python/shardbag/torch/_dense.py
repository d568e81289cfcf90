"""Keeps the ranks' copies of the dense parameters equal.

This is DistributedDataParallel's job. That class cannot be compiled as one graph, and it hangs if
ranks use different parameters.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.optim.apply_optimizer_in_backward import param_to_optim_hook_handle_map
from torch.nn.parameter import is_lazy

from shardbag._c import c
from shardbag._context import Context
from shardbag._errors import InputError

# What a rank has of a parameter's gradient. The highest of any rank counts for all.
_NONE, _SPARSE, _STRIDED = range(3)


def check_alike(context: Context, model: nn.Module) -> None:
    """Collective. Refuses a model whose parameters could not be copied from rank to rank."""
    kinds = [(each.shape, each.dtype) for each in model.parameters() if not is_lazy(each)]
    digest = zlib.crc32(repr(kinds).encode())
    if context.greatest([digest, -digest]) != [digest, -digest]:
        raise InputError("the ranks' parameters differ in shape or type; build one model on all")


class DenseParameters:
    """Its methods are collective, unless they say otherwise."""

    def __init__(self, context: Context, group: dist.ProcessGroup | None) -> None:
        self._context = context
        self._group = group
        self.parameters: list[nn.Parameter] = []

    def adopt(self, parameters: Sequence[nn.Parameter], on_gradient: Callable[..., None]) -> None:
        """Gives all ranks rank 0's values, and has each new gradient reported."""
        self.parameters = list(parameters)
        for parameter in parameters:
            if self._context.size > 1:
                values = parameter.detach().contiguous()
                dist.broadcast(values, group=self._group, group_src=0)
                parameter.detach().copy_(values)
            if parameter.requires_grad:
                parameter.register_post_accumulate_grad_hook(on_gradient)
            # An optimizer in the backward pass must wait for the other ranks' gradients.
            for hook in param_to_optim_hook_handle_map.get(parameter, []):
                hook.remove()

    def gradient_kinds(self) -> list[int]:
        """Local."""
        return [
            _NONE if p.grad is None else _SPARSE if p.grad.is_sparse else _STRIDED
            for p in self.parameters
        ]

    @torch.no_grad()
    def average_gradients(self, kinds: Sequence[int]) -> None:
        """`kinds` are the highest of all ranks. A gradient that no rank has stays None."""
        if self._context.size == 1:
            return
        alike: dict[object, list[torch.Tensor]] = defaultdict(list)
        for parameter, kind in zip(self.parameters, kinds, strict=True):
            if kind == _NONE:
                continue
            if parameter.grad is None:
                zeros = torch.zeros_like(parameter)
                parameter.grad = zeros.to_sparse(1) if kind == _SPARSE else zeros
            if kind == _SPARSE:
                dist.all_reduce(parameter.grad.div_(self._context.size), group=self._group)
            else:
                parameter.grad = parameter.grad.to_dense()
                alike[parameter.grad.device, parameter.grad.dtype].append(parameter.grad)
        for gradients in alike.values():
            self._average(gradients)

    def _average(self, gradients: list[torch.Tensor]) -> None:
        flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
        if flat.is_cpu and flat.dtype == torch.float32:
            c.sb_context_all_reduce(
                self._context.handle, flat.data_ptr(), len(flat), c.SB_REDUCE_FLOAT, c.SB_REDUCE_SUM
            )
        else:
            dist.all_reduce(flat, group=self._group)
        sums = flat.split([gradient.numel() for gradient in gradients])
        for gradient, total in zip(gradients, sums, strict=True):
            torch.div(total.view_as(gradient), self._context.size, out=gradient)

    def step_in_backward(self) -> None:
        """Runs the optimizers that apply_optimizer_in_backward gave to dense parameters."""
        for parameter in self.parameters:
            optimizers = getattr(parameter, "_in_backward_optimizers", [])
            if optimizers and parameter.grad is not None:
                for optimizer in optimizers:
                    optimizer.step()
                parameter.grad = None

    def drop_gradients_in_backward(self) -> None:
        """Local. No `zero_grad` of the script's would clear those of such parameters."""
        for parameter in self.parameters:
            if hasattr(parameter, "_in_backward_optimizers"):
                parameter.grad = None


@contextmanager
def gradients_in_place_of_steps(tables: Sequence[torch.Tensor], scale: float) -> Iterator[None]:
    """Around the library's step. Leaves these tables as they are, and adds to their `grad`.

    The library has them under SGD at a rate of 1, so a step from zero gives the negated gradient.
    """
    kept = [table.data.clone() for table in tables]
    try:
        for table in tables:
            table.data.zero_()
        yield
        for table in tables:
            if table.requires_grad:
                gradient = table.data * -scale
                table.grad = gradient if table.grad is None else table.grad.add_(gradient)
    finally:
        for table, weights in zip(tables, kept, strict=True):
            table.data.copy_(weights)
