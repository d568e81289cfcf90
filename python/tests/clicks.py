"""Generated clicks and a small job, for the tests of training from Python."""

import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import shardbag

train = partial(shardbag.train, threads=1, progress=False)


def make_clicks(rows, seed=0):
    """Even items are clicked more often, and so are cheap ones."""
    random = np.random.default_rng(seed)
    items, prices = random.integers(40, size=rows), random.lognormal(size=rows).round(2)
    chances = 1 / (1 + np.exp(1.5 - 3 * (items % 2 == 0) + np.log(prices + 0.01)))
    return pa.table(
        {
            "user": [f"u{user}" for user in random.integers(50, size=rows)],
            "item": [f"i{item}" for item in items],
            "price": prices,
            "clicked": (random.random(rows) < chances).astype(int),
        }
    )


def write_csv(table, path):
    rows = [table.column_names, *(row.values() for row in table.to_pylist())]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def small_job(**train):
    return {
        "data": {"label": "clicked", "dense": ["price"], "eval_fraction": 0.2},
        "tables": [{"name": "user", "dim": 4}, {"name": "item", "dim": 4}],
        "model": {"bottom": [4], "top": [8, 1]},
        "optimizer": {"dense": {"lr": 0.02}, "averaging": 0.2},
        "train": {"batch_size": 64, **train},
    }


def command(*words):
    """Runs the shardbag command, and returns what it prints."""
    line = [sys.executable, "-m", "shardbag", *map(str, words)]
    ended = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout
