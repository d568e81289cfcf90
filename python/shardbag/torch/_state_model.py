"""The state_dict of a whole model, in which the wrapper has no name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from shardbag._errors import InputError
from shardbag.torch._state import State
from shardbag.torch._state_module import TableState

_WRAPPED = "_dmp_wrapped_module."


class ModelState(nn.Module):
    """The part of DistributedModelParallel that saves and loads."""

    _state: State
    _dmp_wrapped_module: nn.Module

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register_load_state_dict_post_hook(_forget_second_visit)

    def state_dict(  # type: ignore[override]
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Local. The unsharded model's names, with tensors that share the tables' memory.

        A table is a ShardedTensor, unless it is data-parallel or there is no process group.
        """
        found: dict[str, Any] = self._dmp_wrapped_module.state_dict(
            destination=destination, prefix=prefix, keep_vars=keep_vars
        )
        return found

    def load_state_dict(  # type: ignore[override]
        self,
        state_dict: Mapping[str, Any],
        prefix: str = "",
        strict: bool = True,
        *,
        assign: bool = False,
    ) -> Any:
        """Collective. Takes whole tensors, or ShardedTensors that are cut in any way.

        Only keys that begin with `prefix` are read. If any rank's are wrong, all ranks raise
        InputError, and nothing has changed. Gradients that no_sync has left for the tables are
        dropped. Returns the missing and the unexpected keys, as PyTorch does.
        """
        model = self._dmp_wrapped_module
        with _restoring_on_failure(model), self._state.loading():
            if assign:
                raise InputError("a sharded model keeps its own tensors; leave out assign=True")
            if not isinstance(prefix, str):
                raise InputError("the second argument is a prefix, as in TorchRec; write strict=")
            return model.load_state_dict(_under(prefix, state_dict), strict)

    def gather_state_dict(self, rank: int | None = 0) -> dict[str, Any]:
        """Collective. A copy of the state_dict in whole tensors, as an unsharded model loads them.

        Only `rank` gets it, and the others get an empty dict. With None, every rank gets it.
        """
        context, model = self._state.context, self._dmp_wrapped_module
        with context.agreement():
            if rank is not None and rank not in range(context.size):
                raise InputError(f"there is no rank {rank!r} among {context.size}")
        is_wanted = rank in (None, context.rank)
        items = {
            f"{path}.{name}": item
            for path, module in model.named_modules(remove_duplicate=False)
            if isinstance(module, TableState)
            for name, item in module.state_items.items()
        }
        wholes = self._state.gather(items, is_wanted)
        gathered = model.state_dict() if is_wanted else {}
        for key, value in gathered.items():
            if isinstance(value, torch.Tensor):
                gathered[key] = wholes[key] if key in wholes else value.to("cpu", copy=True)
        return gathered

    def _load_from_state_dict(
        self,
        state_dict: Mapping[str, Any],
        prefix: str,
        local_metadata: Mapping[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Collective. What a parent module calls."""
        assign = local_metadata.get("assign_to_params_buffers", False)
        missing, unexpected = self.load_state_dict(state_dict, prefix, False, assign=assign)
        missing_keys += [prefix + key for key in missing]
        unexpected_keys += [prefix + key for key in unexpected]


def _forget_second_visit(module: nn.Module, keys: Any) -> None:
    """A parent goes on into the wrapped module, under a name that no key has."""
    keys.missing_keys[:] = [key for key in keys.missing_keys if _WRAPPED not in key]


def _under(prefix: str, state_dict: Mapping[str, Any]) -> Mapping[str, Any]:
    if not prefix:
        return state_dict
    return {
        key.removeprefix(prefix).removeprefix("."): value
        for key, value in state_dict.items()
        if key.startswith(prefix)
    }


@contextmanager
def _restoring_on_failure(model: nn.Module) -> Iterator[None]:
    """PyTorch loads each dense tensor as it comes to it, and raises only at the end."""
    before = [
        (tensor, tensor.detach().to("cpu", copy=True))
        for module in model.modules()
        if not isinstance(module, TableState)
        for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False))
        if not is_lazy(tensor) and not tensor.is_meta
    ]
    try:
        yield
    except Exception:
        for tensor, values in before:
            tensor.detach().copy_(values)
        raise
