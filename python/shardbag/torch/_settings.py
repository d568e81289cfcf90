"""Reads a table's optimizer as TorchRec does: from apply_optimizer_in_backward and the sharder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
import torchrec.optim

from shardbag._c import c
from shardbag._errors import InputError

_TYPE_OF_CLASS = {
    torch.optim.SGD: "sgd",
    torch.optim.Adagrad: "adagrad",
    torch.optim.Adam: "adam",
    torchrec.optim.SGD: "sgd",
    torchrec.optim.Adagrad: "adagrad",
    torchrec.optim.RowWiseAdagrad: "rowwise_adagrad",
    torchrec.optim.Adam: "adam",
}
# By the names of FBGEMM's EmbOptimType.
_TYPE_OF_FUSED = {
    "SGD": "sgd",
    "EXACT_SGD": "sgd",
    "EXACT_ADAGRAD": "adagrad",
    "ROWWISE_ADAGRAD": "rowwise_adagrad",
    "EXACT_ROWWISE_ADAGRAD": "rowwise_adagrad",
    "ADAM": "adam",
}
_FIELD_OF_OPTION = {
    "lr": "lr",
    "learning_rate": "lr",
    "eps": "eps",
    "weight_decay": "weight_decay",
    "beta1": "beta1",
    "beta2": "beta2",
}
# Options that shardbag lacks, which are accepted with these values. Enums go by their names.
_NEUTRAL_VALUES: dict[str, tuple[object, ...]] = {
    "amsgrad": (False,),
    "dampening": (0,),
    "differentiable": (False,),
    "gradient_clipping": (False,),
    "initial_accumulator_value": (0,),
    "lr_decay": (0,),
    "maximize": (False,),
    "momentum": (0,),
    "nesterov": (False,),
    "output_dtype": ("FP32",),
    "weight_decay_mode": ("NONE", "DECOUPLE"),
}
# Options that change no result on a CPU.
_WITHOUT_EFFECT = {
    "bounds_check_mode",
    "cache_algorithm",
    "cache_load_factor",
    "cache_precision",
    "cache_reserved_memory",
    "capturable",
    "decoupled_weight_decay",
    "enforce_hbm",
    "foreach",
    "fused",
    "max_gradient",
    "optimizer",
    "prefetch_pipeline",
    "stochastic_rounding",
}


@dataclass(frozen=True)
class Settings:
    """A table's optimizer. The defaults are those of TorchRec's fused tables."""

    type: str = "sgd"
    lr: float = 0.01
    eps: float = 1e-8
    weight_decay: float = 0
    beta1: float = 0.9
    beta2: float = 0.999
    is_stated: bool = False  # the script gave an optimizer or a rate

    def changed(self, options: Mapping[str, Any]) -> "Settings":
        """With the options of an optimizer's class, or FBGEMM's. Refuses what it cannot honour."""
        settings = self
        for name, value in options.items():
            if name in _FIELD_OF_OPTION:
                fields: dict[str, Any] = {_FIELD_OF_OPTION[name]: float(value)}
                settings = replace(settings, **fields, is_stated=True)
            elif name == "betas":
                settings = replace(settings, beta1=float(value[0]), beta2=float(value[1]))
            elif name not in _WITHOUT_EFFECT and _plain(value) not in _NEUTRAL_VALUES.get(name, ()):
                raise InputError(f"shardbag's optimizers have no {name}={value!r}; leave it out")
        if settings.eps <= 0:
            raise InputError(f"eps={settings.eps} is not above 0")
        return settings

    def describe(self) -> Any:
        """An sb_optimizer."""
        return c.sb_optimizer(
            type=getattr(c, f"SB_OPTIMIZER_{self.type.upper()}"),
            lr=self.lr,
            eps=self.eps,
            weight_decay=self.weight_decay,
            has_betas=self.type == "adam",
            betas=(self.beta1, self.beta2) if self.type == "adam" else None,
        )


def _plain(value: object) -> Any:
    return getattr(value, "name", value)


def read_settings(weight: torch.Tensor, fused_params: Mapping[str, Any]) -> Settings:
    """The parameter's own optimizer wins over the sharder's `fused_params`."""
    classes = getattr(weight, "_optimizer_classes", [])
    if len(classes) > 1:
        raise InputError("apply_optimizer_in_backward was called for it twice; keep one")
    options = dict(getattr(weight, "_optimizer_kwargs", [{}])[0])
    if classes and "optimizer" not in options:
        stated, kind = classes[0].__name__, _TYPE_OF_CLASS.get(classes[0])
    else:
        stated = _plain({**fused_params, **options}.get("optimizer"))
        kind = _TYPE_OF_FUSED.get(stated or "SGD")
    if kind is None:
        raise InputError(f"shardbag has no {stated}; use SGD, Adagrad, RowWiseAdagrad or Adam")
    settings = Settings(kind, is_stated=bool(stated)).changed(fused_params).changed(options)
    decay_mode = _plain({**fused_params, **options}.get("weight_decay_mode"))
    if settings.weight_decay and "adagrad" in kind and decay_mode != "DECOUPLE":
        raise InputError(
            "weight_decay would be added to Adagrad's gradient, and shardbag's is decoupled; "
            "add weight_decay_mode=WeightDecayMode.DECOUPLE, or leave it out"
        )
    return settings
