"""The face that a module's tables show to schedulers and to CombinedOptimizer."""

import warnings
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from torch import nn
from torchrec.optim.fused import FusedOptimizer

from shardbag._c import c
from shardbag.torch._state_optimizer import TableStateLoader, entries_of
from shardbag.torch._tables import Table
from shardbag.torch._update import Updater


class TableOptimizer(TableStateLoader, FusedOptimizer):
    """The optimizer of one module's tables, with a parameter group for each.

    The rows are updated at the end of a backward pass, with the rates that the groups have then.
    """

    def __init__(
        self, updater: Updater, tables: Sequence[Table], weights: Mapping[str, nn.Parameter]
    ) -> None:
        groups = [
            {"params": [weight], "lr": table.settings.lr}
            for table, weight in zip(tables, weights.values(), strict=True)
        ]
        entries = {
            weight: entries_of(updater.state, table)
            for table, weight in zip(tables, weights.values(), strict=True)
        }
        super().__init__(dict(weights), entries, groups)
        self._state = updater.state
        self._updater = weakref.proxy(updater)
        self._tables = tables
        self._settings = [table.settings for table in tables]
        self._sent = list(self._settings)

    def step(self, closure: Any = None) -> None:
        """Collective. Applies the gradients that no_sync has left. Otherwise it does nothing."""
        for group in self.param_groups:
            group["params"][0].grad = None  # which init_state fills with zeros before its step
        self._updater.end_accumulation()

    def zero_grad(self, set_to_none: bool = False) -> None:
        """Collective. Forgets the gradients that no_sync has left."""
        self._updater.lookups.discard_gradients()

    def update_hyper_parameters(self, params_dict: Mapping[str, Any]) -> None:
        """Sets `lr`, `eps`, `beta1`, `beta2` or `weight_decay` for all the tables."""
        for index, group in enumerate(self.param_groups):
            current = replace(self._settings[index], lr=group["lr"])
            self._settings[index] = current.changed(params_dict)
            group["lr"] = self._settings[index].lr

    def send_settings(self) -> None:
        """Collective. Gives the library whatever has changed since the last step."""
        handle = self._updater.lookups.collection.handle
        for index, (table, group) in enumerate(zip(self._tables, self.param_groups, strict=True)):
            if table.is_frozen:
                continue
            settings = self._settings[index]
            rate = float(group["lr"]) if group["params"][0].requires_grad else 0
            if not settings.is_stated and rate == settings.lr:
                self._settings[index] = settings = replace(settings, is_stated=True)
                warnings.warn(_NO_OPTIMIZER, stacklevel=1)
            if rate != self._sent[index].lr or settings is not self._sent[index]:
                self._settings[index] = settings = replace(settings, lr=rate)
                c.sb_collection_set_optimizer(handle, table.number, settings.describe())
                self._sent[index] = settings


_NO_OPTIMIZER = (
    "some tables were given no optimizer, so they learn by SGD at a rate of 0.01, as in TorchRec. "
    "An optimizer over model.parameters() does not reach them: call apply_optimizer_in_backward "
    "before DistributedModelParallel"
)
