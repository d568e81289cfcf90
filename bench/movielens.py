"""Measures accuracy on MovieLens-100k, as means over seeds, and fails if a goal is missed.

Split by time, attention and mean pooling of one history each train beside their PyTorch twin, which
makes its own histories and metrics. It starts from shardbag's weights and reads the rows in the
same order, so that the luck of a seed is the same for both. Ratings are learnt on a random split.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shardbag
import torch
from safetensors.torch import load_file
from twin import Samples, Section, Twin, samples_of

MOST_AUC_GAP, MOST_RMSE = 0.003, 0.93
USERS, ITEMS = 944, 1683  # ids count from 1
HISTORY_LENGTH = 30
HELD_OUT = {"eval_fraction": 0.1, "test_fraction": 0.1}

ATTENTION = {"type": "attention", "query": ["item"], "keys": ["history"], "widths": [32, 16]}
INTERESTS = {
    "attention": ([{"name": "interest", **ATTENTION, "softmax": True}], "interest"),
    "mean pooling": ([], "history"),
}

RATINGS_JOB = {
    "data": {"label": [{"column": "rating", "loss": "squared"}], **HELD_OUT},
    "tables": [{"name": "user", "dim": 32}, {"name": "item", "dim": 32}],
    "model": {"type": "dcn", "cross_layers": 2, "top": [256, 1], "dropout": 0.3},
    "optimizer": {
        "sparse": {"lr": 0.5, "eps": 0.03},
        "dense": {"lr": 0.005, "weight_decay": 0.15},
        "averaging": 0.5,
    },
    "train": {"batch_size": 256, "epochs": 40, "patience": 3},
}


def liking_job(interest: str) -> dict[str, Any]:
    blocks, name = INTERESTS[interest]
    history = {"name": "history", "of": "item", "by": "user", "time": "time"}
    table = {"dim": 16, "ids": "direct"}
    return {
        "data": {
            "label": [{"column": "rating", "threshold": 4}],
            "history": [{**history, "length": HISTORY_LENGTH}],
            "split_by": "time",
            "eval_group": "user",
            **HELD_OUT,
        },
        "tables": [
            {"name": "user", "rows": USERS, **table},
            {"name": "item", "rows": ITEMS, "features": ["item", "history"], "pooling": "mean"}
            | table,
        ],
        "model": {
            "type": "graph",
            "blocks": blocks,
            "heads": [{"inputs": ["user", "item", name], "widths": [64]}],
        },
        "optimizer": {
            "sparse": {"type": "rowwise_adagrad", "lr": 0.1, "eps": 1e-3},
            "dense": {"type": "adam", "lr": 0.003, "eps": 1e-4, "weight_decay": 0},
            "averaging": 0.5,
        },
        "train": {
            "batch_size": 256,
            "epochs": 10,
            "shuffle": False,
            "eval_every": 100,
            "patience": 3,
        },
    }


def read_ratings(path: Path) -> pd.DataFrame:
    """From u.data, or the same four columns with a header or commas."""
    names = ["user", "item", "rating", "time"]
    cells = pd.read_csv(path, sep="[\t,]", engine="python", names=names)
    return cells.apply(pd.to_numeric, errors="coerce").dropna().astype(int)


def with_histories(rows: pd.DataFrame) -> pd.DataFrame:
    """Where the length cuts through ratings of one second, shardbag may keep other ones."""
    histories = {}
    for _, own in rows.sort_values(["time", "item"]).groupby("user"):
        items, times = own["item"].to_numpy(), own["time"].to_numpy()
        for row, earlier in zip(own.index, times.searchsorted(times), strict=True):
            histories[row] = items[:earlier][-HISTORY_LENGTH:]
    return rows.assign(history=pd.Series(histories))


def auc_of(rows: pd.DataFrame) -> float:
    """Mann and Whitney's. NaN unless some rows are liked and some are not."""
    liked = int(rows["liked"].sum())
    pairs = liked * (len(rows) - liked)
    wins = rows["score"].rank()[rows["liked"]].sum() - liked * (liked + 1) / 2
    return float(wins / pairs) if pairs else np.nan


def batches_of(job: Section, rows: pd.DataFrame) -> list[Samples]:
    size = job["train"]["batch_size"]
    return [samples_of(job, rows[i : i + size], torch.float32) for i in range(0, len(rows), size)]


def scored(twin: Twin, batches: list[Samples]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "score": torch.cat([twin.predict(batch)[:, 0] for batch in batches]),
            "liked": torch.cat([batch.labels[:, 0] == 1 for batch in batches]),
            "user": torch.cat([batch.bags["user"].values for batch in batches]),
        }
    )


def train_twin(job: Section, twin: Twin, batches: dict[str, list[Samples]]) -> None:
    """Leaves it with the weights that had the best AUC on the eval rows."""
    settings = job["train"]
    best, best_weights, misses = 0.0, {}, 0
    for step, batch in enumerate(settings["epochs"] * batches["train"], 1):
        twin.step(batch)
        if step % settings["eval_every"] == 0:
            auc = auc_of(scored(twin, batches["eval"]))
            misses += 1
            if auc > best:
                best, misses = auc, 0
                best_weights = {name: w.clone() for name, w in twin.result.items()}
            if misses == settings["patience"]:
                break
    twin.result.update(best_weights)


def train(job: Section, rows: pd.DataFrame, seed: int, **keywords: Any) -> dict[str, Any]:
    """Returns the run's summary."""
    with tempfile.TemporaryDirectory() as folder:
        keywords |= {"settings": {"train.seed": seed}, "threads": 1, "progress": False}
        return shardbag.train(job, rows, out=folder, **keywords).summary


def compare(job: Section, ratings: pd.DataFrame, seed: int, part: str) -> dict[str, float]:
    rows = ratings.sample(frac=1, random_state=seed, ignore_index=True)
    with tempfile.TemporaryDirectory() as folder:
        summary = train(job, rows, seed, record=folder, record_steps=1)
        start = load_file(Path(folder, "weights.safetensors"))

    rows = with_histories(rows)
    firsts = [int(summary["split"][key].split()[0]) for key in ("eval_from", "test_from")]
    names = np.array(["train", "eval", "test"])[np.searchsorted(firsts, rows["time"], "right")]
    batches = {name: batches_of(job, own) for name, own in rows.groupby(names)}
    twin = Twin(job, start, rows[names == "train"])
    train_twin(job, twin, batches)
    scores = scored(twin, batches[part])
    return {
        "auc": summary[part]["auc"],
        "twin_auc": auc_of(scores),
        "group_auc": summary[part]["group_auc"],
        "twin_group_auc": scores.groupby("user").apply(auc_of).mean(),
    }


def report(title: str, by_seed: list[dict[str, float]]) -> pd.Series:
    """Prints the figures of each seed and their means, and returns the means."""
    figures = pd.DataFrame(by_seed, index=range(1, len(by_seed) + 1))
    figures.loc["mean"] = figures.mean()
    print(f"## {title}\n{figures.round(4)}", flush=True)
    return figures.loc["mean"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", type=Path, help="u.data, from GroupLens's ml-100k.zip")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--part", choices=["eval", "test"], default="test", help="to report on")
    options = parser.parse_args()
    torch.set_num_threads(1)
    ratings, part = read_ratings(options.ratings), options.part
    seeds, missed = range(1, options.seeds + 1), []

    for name in INTERESTS:
        means = report(name, [compare(liking_job(name), ratings, seed, part) for seed in seeds])
        for metric in "auc", "group_auc":
            if not abs(means[metric] - means[f"twin_{metric}"]) <= MOST_AUC_GAP:
                missed.append(f"{name}: {metric} is over {MOST_AUC_GAP} from the twin's")

    results = [train(RATINGS_JOB, ratings, seed)[part] for seed in seeds]
    errors = [{key: result[key] for key in ("rmse", "mae", "baseline_rmse")} for result in results]
    if not report("ratings", errors)["rmse"] <= MOST_RMSE:
        missed.append(f"ratings: the RMSE is over {MOST_RMSE}")
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
