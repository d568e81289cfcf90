"""The state_dict of a table's module."""

from collections.abc import Mapping
from typing import Any, NoReturn

from torch import nn

from shardbag._c import c
from shardbag._errors import InputError
from shardbag.torch._state import Item, State
from shardbag.torch._tables import Table

# The library's own names, by the names of the roles.
_NAMES = {
    "SB_ARRAY_WEIGHT": "weight",
    "SB_ARRAY_KEYS": "keys",
    "SB_ARRAY_LAST_SEEN": "last_seen",
    "SB_ARRAY_WAITING_KEYS": "keys:waiting",
    "SB_ARRAY_WAITING_LAST_SEEN": "last_seen:waiting",
    "SB_ARRAY_WAITING_COUNTS": "counts:waiting",
}
# A keyed table's rows mean nothing without their ids.
_INSEPARABLE = ("weight", "keys", "last_seen")


class TableState(nn.Module):
    """Gives a state_dict the whole table in place of this rank's `weight`, and its keys."""

    def __init__(self, state: State, table: Table) -> None:
        super().__init__()
        self._state = state
        self._table = table
        arrays = state.arrays_of(table)
        self.state_items: dict[str, Item] = {
            name: arrays[getattr(c, role)]
            for role, name in _NAMES.items()
            if getattr(c, role) in arrays
        }
        if table.options.keyed:
            # The keys' ages count from the step, and the rows of new ids follow the seed.
            self.state_items |= {"step": "step", "seed": "seed"}

    def __reduce__(self) -> NoReturn:
        """Refuses before a deep copy has taken the memory for a second table."""
        self._state.__reduce__()

    def __getattr__(self, name: str) -> Any:
        """torch.distributed.checkpoint.state_dict looks each key up as an attribute."""
        if name != "weight" and name in vars(self).get("state_items", ()):
            return self._state.lend(self.state_items[name])
        return super().__getattr__(name)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, item in self.state_items.items():
            is_variable = keep_vars and name == "weight" and self._state.is_whole(self._table)
            destination[prefix + name] = self.weight if is_variable else self._state.lend(item)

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
        """Collective."""
        items = {prefix + name: item for name, item in self.state_items.items()}
        missing_keys += [key for key in items if key not in state_dict]
        unexpected_keys += [k for k in state_dict if k.startswith(prefix) and k not in items]
        with self._state.loading():
            lacking = [prefix + name for name in _INSEPARABLE if prefix + name not in state_dict]
            if self._table.options.keyed and 0 < len(lacking) < len(_INSEPARABLE):
                raise InputError(
                    f'Missing key(s) in state_dict: "{lacking[0]}". The rows of a keyed table are '
                    "loaded with their keys, or not at all"
                )
            for key, item in items.items():
                if key in state_dict:
                    self._state.stage(key, item, state_dict[key])
