"""torch.export, with the settings that let a program take batches of any size."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
import torch.export._trace
import torch.fx.experimental._config as shape_config
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram, ShapesCollection
from torch.utils._pytree import tree_leaves
from torchrec.distributed.model_parallel import get_module

from shardbag.torch._state_module import TableState


def export(
    model: nn.Module,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any] | None = None,
    *,
    strict: bool = False,
) -> ExportedProgram:
    """Collective. Gives each rank a program with a copy of all weights, which needs no shardbag.

    The arguments are torch.export.export's. Every size of the inputs may vary, down to 0, unless
    the model fixes it. The program takes batches with the example's keys, and of its kind: plain
    or variable, with weights or without, and with lengths or offsets.
    """
    shapes = ShapesCollection()
    for leaf in tree_leaves((args, kwargs)):
        if isinstance(leaf, Tensor):
            shapes[leaf] = dict.fromkeys(range(leaf.dim()), Dim.AUTO)
    return torch.export.export(
        get_module(model), args, kwargs, dynamic_shapes=shapes, strict=strict
    )


def export_with_own_weights(
    trace: Callable[..., ExportedProgram], mod: nn.Module, *args: Any, **kwargs: Any
) -> ExportedProgram:
    """Wraps PyTorch's `trace`, which every export calls.

    A program has copies of the tables, so its dense weights must not follow the training either.
    """
    if not any(isinstance(module, TableState) for module in mod.modules()):
        return trace(mod, *args, **kwargs)
    # Otherwise the program would assume that a size is at least 2, and refuse a single sample.
    with shape_config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined]
        program = trace(mod, *args, **kwargs)
    _copy_weights(program)
    return program


def _copy_weights(program: ExportedProgram) -> None:
    """A program shares the model's tensors, even the shards of tables that it has gathered."""
    signature = program.graph_signature
    names = {**signature.inputs_to_parameters, **signature.inputs_to_buffers}
    inputs = program.graph.find_nodes(op="placeholder")
    read = {id(program.state_dict.get(names.get(node.name, ""))) for node in inputs if node.users}
    copies: dict[int, Tensor] = {}  # so that tied weights stay tied
    for name, tensor in list(program.state_dict.items()):
        if id(tensor) not in copies:
            copy = tensor.detach().clone() if id(tensor) in read else tensor.new_empty(0)
            is_parameter = isinstance(tensor, nn.Parameter)
            copies[id(tensor)] = nn.Parameter(copy, tensor.requires_grad) if is_parameter else copy
        program.state_dict[name] = copies[id(tensor)]


def is_export_running() -> bool:
    """torch.compiler.is_exporting() is true only for the part of an export that traces."""
    return torch.export._trace._EXPORT_MODULE_HIERARCHY is not None
