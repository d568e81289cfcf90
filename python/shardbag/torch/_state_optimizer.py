"""The state_dict of the tables' optimizers, under TorchRec's names."""

from collections.abc import Mapping
from typing import Any

import torch
from torchrec import DataType
from torchrec.optim.keyed import CombinedOptimizer, KeyedOptimizer

from shardbag._c import c
from shardbag._errors import InputError
from shardbag.torch._state import Item, State
from shardbag.torch._tables import Table


class Entry:
    """Stands for a tensor in an optimizer's `state`.

    A CombinedOptimizer never calls its parts' state_dict or load_state_dict, but it does call those
    of the values in their `state`.
    """

    def __init__(self, state: State, name: str, item: Item) -> None:
        self._state = state
        self._name = name
        self._item = item

    def state_dict(self) -> torch.Tensor:
        return self._state.lend(self._item)

    def load_state_dict(self, value: object) -> None:
        """Collective."""
        with self._state.loading():
            self._state.stage(self._name, self._item, value)


def entries_of(state: State, table: Table) -> dict[str, Entry]:
    """The step and the seed are there only where they count, since TorchRec saves neither."""
    if table.is_frozen:
        return {}
    arrays = state.arrays_of(table)
    moments = [arrays[role] for role in (c.SB_ARRAY_MEANS, c.SB_ARRAY_SQUARES) if role in arrays]
    items: dict[str, Item] = dict(zip(("momentum1", "exp_avg_sq"), moments, strict=False))
    if table.settings.type == "adam":
        items["iter"] = "step"
    if table.config.data_type == DataType.BF16:
        items |= {"iter": "step", "seed": "seed"}
    names = {f"{table.config.name}.{suffix}": item for suffix, item in items.items()}
    return {name: Entry(state, name, item) for name, item in names.items()}


class TableStateLoader(KeyedOptimizer):
    """Loads the state of all its tables, or of none."""

    _state: State

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Collective."""
        before = [dict(group) for group in self.param_groups]
        try:
            with self._state.loading():
                super().load_state_dict({**state_dict, "state": self._completed(state_dict)})
        except Exception:
            for group, settings in zip(self.param_groups, before, strict=True):
                group.update(settings)
            raise

    def set_optimizer_step(self, step: int) -> None:
        """Collective. Sets the number of steps so far, for all the model's tables."""
        Entry(self._state, "the step", "step").load_state_dict(torch.tensor([step], device="cpu"))

    def _completed(self, state_dict: Mapping[str, Any]) -> dict[str, Any]:
        """TorchRec leaves out the tables of other ranks, and checkpoints drop empty dicts."""
        completed = {
            key: dict.fromkeys(self.state[weight])
            for key, weight in self.params.items()
            if weight in self.state
        }
        for key, given in state_dict.get("state", {}).items():
            if key not in completed:
                raise InputError(f'Unexpected key(s) in state_dict: "{key}".')
            if unexpected := sorted(given.keys() - completed[key].keys()):
                raise InputError(f'Unexpected key(s) in state_dict: "{key}.{unexpected[0]}".')
            completed[key].update(given)
        return completed


class ModelOptimizer(TableStateLoader, CombinedOptimizer):
    """A model's `fused_optimizer`."""

    def __init__(self, state: State, optimizers: list[tuple[str, KeyedOptimizer]]) -> None:
        super().__init__(optimizers)
        self._state = state
