"""A device in host memory that, like a GPU, refuses to mix its tensors with the CPU's."""

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
_libraries = []


class _DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        tensor = cls._make_wrapper_subclass(
            cls,
            held.shape,
            held.stride(),
            held.storage_offset(),
            dtype=held.dtype,
            device="standin:0",
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, *args, **kwargs or {})


def _run(operator, *args, **kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    if operator is not aten.copy_.default and any(t.is_cpu and t.dim() for t in tensors):
        raise RuntimeError(f"{operator} got tensors of two devices")
    target = kwargs.get("device")
    if target:
        kwargs["device"] = torch.device("cpu")
    held_args, held_kwargs = tree_map_only(_DeviceTensor, lambda t: t.held, (args, kwargs))
    result = operator(*held_args, **held_kwargs)
    if operator._schema.is_mutable:
        return kwargs.get("out", args[0])
    if target and target.type == "cpu":
        return result
    return tree_map_only(torch.Tensor, _DeviceTensor, result)


def register():
    """Once in a process, before its first backward pass. Returns the device."""
    _setup_privateuseone_for_python_backend("standin")
    library = torch.library.Library("aten", "IMPL")
    for factory in (aten.empty.memory_format, aten.empty_strided.default):
        library.impl(
            factory, lambda *a, _factory=factory, **k: _run(_factory, *a, **k), "PrivateUse1"
        )
    _libraries.append(library)
    return torch.device("standin", 0)
