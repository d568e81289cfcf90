"""A label's metrics as text for people."""

import math
from collections.abc import Mapping
from typing import Any

MAIN_METRICS = {"auc": "AUC", "logloss": "log loss", "rmse": "RMSE", "mae": "MAE"}
_IN_THE_LABELS_UNIT = ("rmse", "mae", "baseline_rmse")


def _figure(metrics: Mapping[str, Any], key: str) -> str | None:
    """Four decimals would show too little or too much of some amounts."""
    value = metrics.get(key)
    if value is None or math.isnan(value):
        return None
    is_extreme = key in _IN_THE_LABELS_UNIT and value != 0 and not 0.01 <= value < 1e6
    return f"{value:.4e}" if is_extreme else f"{value:.4f}"


def main_figures(metrics: Mapping[str, Any]) -> list[str]:
    """As in ["AUC 0.7448", "log loss 0.5310"]: those that the label has."""
    return [
        f"{title} {figure}"
        for key, title in MAIN_METRICS.items()
        if (figure := _figure(metrics, key))
    ]


def label_outcome(metrics: Mapping[str, Any], samples: int) -> str:
    """What a summary says of one label. `samples` counts those that lack it too."""
    labelled = metrics.get("labelled_samples", samples)
    rows = f"{labelled:,} of {samples:,}" if labelled < samples else f"{samples:,}"
    text = f"{', '.join(main_figures(metrics)) or 'no metrics'} on {rows} samples"
    baseline = _figure(metrics, "baseline_rmse")
    return f"{text}; RMSE of predicting the mean {baseline}" if baseline else text
