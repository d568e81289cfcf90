"""Graphs train as their twins do, which bench/twin.py computes with PyTorch in float64."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shardbag
import torch
from clicks import train
from safetensors.torch import load_file
from twin import Twin, samples_of

pytestmark = pytest.mark.filterwarnings("ignore::shardbag.ShardbagWarning")  # of so few rows

BATCH_SIZE, EPOCHS = 168, 3
ROWS = 2 * BATCH_SIZE + 5  # so that a batch leaves some of 7 ranks without a sample
USERS, ITEMS, CATEGORIES, TAGS = 20, 50, 7, 11

# Each loss, missing labels, probabilities, and a chain of conditions.
LABELS = [
    {"column": "clicked"},
    {"column": "bought", "given": "clicked", "weight": 2},
    {"column": "cents", "given": "bought", "loss": "squared"},
    {"column": "visits", "loss": "poisson", "weight": 0.5},
    {"column": "watched"},
]
TABLES = [
    {"name": "user", "rows": USERS, "dim": 5},
    {"name": "item", "rows": ITEMS, "dim": 6, "features": ["item", "items"], "pooling": "mean"},
    {"name": "category", "rows": CATEGORIES, "dim": 3, "features": ["category", "categories"]},
    {"name": "tags", "rows": TAGS, "dim": 4, "weight_separator": ":", "pooling": "mean"},
    {"name": "more_tags", "rows": TAGS, "dim": 3, "features": ["tags"], "weight_separator": ":"},
    {"name": "searches", "rows": TAGS, "dim": 5, "pooling": "none"},
]
BLOCKS = [
    # Keys side by side, which a session shares. A head also reads one of them pooled.
    {
        "name": "interest",
        "type": "attention",
        "query": ["item", "category"],
        "keys": ["items", "categories"],
        "widths": [12, 7],
        "softmax": True,
    },
    # A query that the session shares too.
    {"name": "intent", "type": "attention", "query": ["user"], "keys": ["searches"], "widths": [6]},
    {
        "name": "mixed",
        "type": "experts",
        "inputs": ["interest", "intent", "item", "user", "dense"],
        "count": 3,
        "widths": [10, 7],
    },
    # Weighted keys of two tables, for each sample, and a query with a gate.
    {"name": "topic", "type": "attention", "query": ["mixed"], "keys": ["tags"], "widths": [8]},
    {"name": "tower", "type": "mlp", "inputs": ["mixed", "topic", "price"], "widths": [9]},
]
HEADS = [
    {"label": "clicked", "inputs": ["mixed", "items", "interest"], "widths": [8]},
    {"label": "bought", "inputs": ["mixed"], "widths": [6, 4]},
    {"label": "cents", "inputs": ["tower", "intent"]},
    {"label": "visits", "inputs": ["topic", "mixed"], "widths": [5]},
    {"label": "watched", "inputs": ["tags", "interest", "age"]},
]
# Plain steps show a gradient's scale, which the adaptive ones hide. A large eps keeps those from
# magnifying rounding.
OPTIMIZERS = {
    "plain": {"sparse": {"type": "sgd", "lr": 1}, "dense": {"type": "sgd", "lr": 0.2}},
    "adaptive": {
        "sparse": {"type": "rowwise_adagrad", "lr": 0.05, "eps": 1e-4},
        "dense": {"type": "adam", "lr": 0.01, "eps": 1e-4, "weight_decay": 0.1},
        "averaging": 0.5,
    },
}


def job_of(optimizers):
    return {
        "data": {
            "label": LABELS,
            "weight": "importance",
            "dense": ["age", "price"],
            "dense_transform": "none",
            "list_separator": "|",
        },
        "tables": [{**table, "ids": "direct", "init_scale": 1} for table in TABLES],
        "model": {"type": "graph", "blocks": BLOCKS, "heads": HEADS},
        "optimizer": OPTIMIZERS[optimizers],
        "train": {"batch_size": BATCH_SIZE, "epochs": EPOCHS, "shuffle": False},
    }


def draw_session(random, history_length):
    return {
        "user": random.integers(USERS),
        "age": random.normal(),
        "items": random.integers(ITEMS, size=history_length),
        "categories": random.integers(CATEGORIES, size=history_length),
        "searches": random.integers(TAGS, size=random.integers(5)),
    }


def draw_sample(random):
    tags = random.integers(TAGS, size=random.integers(4))
    labels = {
        "clicked": random.random() < 0.7,
        "bought": random.random() < 0.6,
        "cents": round(random.normal(5000, 2000)),
        "visits": random.poisson(3),
    }
    return {
        "item": random.integers(ITEMS),
        "category": random.integers(CATEGORIES),
        "tags": tags,
        "tags_weights": random.uniform(-1, 2, len(tags)),
        "price": random.normal(),
        "watched": random.random(),
        "importance": random.uniform(0.5, 2),
    } | {name: np.nan if random.random() < 0.1 else float(y) for name, y in labels.items()}


def draw_rows():
    """Sessions of 1 to 12 samples. A fifth of the histories are empty, and one has 10,000 items."""
    random, drawn = np.random.default_rng(1), []
    for number in range(ROWS):
        length, size = max(0, random.integers(-3, 17)), random.integers(1, 13)
        if number == 30:
            length, size = 10_000, 3
        session = draw_session(random, length)
        drawn += [session | draw_sample(random) for _ in range(size)]
        if len(drawn) >= ROWS:
            break
    rows = pd.DataFrame(drawn[:ROWS])
    assert max(map(len, rows["items"][BATCH_SIZE:])) == 10_000
    # In the first step, half of the ranks have only `watched`. In the last, no rank has a click.
    rows.loc[: BATCH_SIZE // 2, ["clicked", "bought", "cents", "visits"]] = np.nan
    rows.loc[2 * BATCH_SIZE :, "clicked"] = 0
    return rows


def as_text(rows):
    tags = [
        [f"{tag}:{weight}" for tag, weight in zip(*bag, strict=True)]
        for bag in zip(rows["tags"], rows["tags_weights"], strict=True)
    ]
    text = rows.assign(tags=tags).drop(columns="tags_weights")
    for feature in "items", "categories", "searches", "tags":
        text[feature] = ["|".join(map(str, bag)) for bag in text[feature]]
    return text


@dataclass
class Outcome:
    losses: list[float]  # the mean of each epoch
    weights: dict[str, torch.Tensor]
    predictions: np.ndarray


@pytest.fixture(scope="module")
def rows():
    return draw_rows()


@pytest.fixture(scope="module")
def data(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "rows.csv"
    as_text(rows).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def start(data):
    """The weights that every run starts from, since they depend only on the seed."""
    too_small = {"optimizer.sparse.lr": 1e-30, "optimizer.dense.lr": 1e-30, "train.max_steps": 1}
    run = train(job_of("plain"), data, out=data.parent / "run", settings=too_small)
    weights = load_file(run.export(data.parent / "start.safetensors"))
    return {name: weight.double() for name, weight in weights.items()}


def train_twin(job, start, rows):
    twin = Twin(job, start, rows)
    batches = [rows[first : first + BATCH_SIZE] for first in range(0, ROWS, BATCH_SIZE)]
    losses = [
        sum(len(batch) * twin.step(samples_of(job, batch, torch.float64)) for batch in batches)
        / ROWS
        for _ in range(EPOCHS)
    ]
    predictions = twin.predict(samples_of(job, rows, torch.float64)).numpy()
    return Outcome(losses, twin.result, predictions)


@pytest.fixture(scope="module")
def expected(start, rows):
    torch.set_num_threads(1)
    return {name: train_twin(job_of(name), start, rows) for name in OPTIMIZERS}


@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize(
    ("optimizers", "options"),
    [
        ("plain", {"dedup": "on"}),
        ("plain", {"dedup": "off"}),
        ("adaptive", {"threads": 3}),
        ("adaptive", {"ranks": 2}),
        ("plain", {"ranks": 3, "sharding": "row_wise", "dedup": "on"}),
        ("plain", {"ranks": 4, "sharding": "column_wise"}),
        ("plain", {"ranks": 7}),
    ],
    ids=str,
)
def test_a_graph_trains_as_its_twin_does(optimizers, options, data, start, expected):
    twin = expected[optimizers]
    run = train(job_of(optimizers), data, **options)

    lines = Path(run.folder, "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["loss"] for line in lines] == pytest.approx(twin.losses, rel=1e-5)

    weights = load_file(run.export("model.safetensors"))
    for name, weight in twin.weights.items():
        change = (weight - start[name]).abs().max().item()
        assert (weights[name] - weight).abs().max().item() <= 1e-3 * change + 3e-7, name

    for predictions in run.predict(data), shardbag.Scorer("model.safetensors").score(data):
        np.testing.assert_allclose(predictions, twin.predictions, rtol=1e-4)
