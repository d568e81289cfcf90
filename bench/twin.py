"""A job's graph in plain PyTorch, written from the manual. Tests and benchmarks compare with it.

The weights are a dict under shardbag's tensor names, so that both can start from the same file.
A job is a dict that spells every list as a list, and each label as a map with a `column`. It states
its optimizers in full, has direct ids, and has no dropout and no transform of its dense columns.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

Section = Mapping[str, Any]  # a job, or a part of one


def tensor_of(table: Section) -> str:
    return f"sparse_arch.embedding_bag_collection.embedding_bags.{table['name']}.weight"


def features_of(table: Section) -> list[str]:
    return list(table.get("features", [table["name"]]))


@dataclass
class Bags:
    """The ids of one feature, or their vectors, bag after bag."""

    values: Tensor
    lengths: Tensor
    weights: Tensor | None = None

    def owners(self) -> Tensor:
        """Each value's bag."""
        return torch.repeat_interleave(self.lengths, output_size=len(self.values))


def sum_by(owners: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add(0, owners, values)


def softmax_by(owners: Tensor, scores: Tensor, count: int) -> Tensor:
    highest = scores.new_full((count,), -torch.inf)
    highest = highest.scatter_reduce(0, owners, scores.detach()[:, 0], "amax")
    powers = (scores - highest[owners, None]).exp()
    return powers / sum_by(owners, powers, count)[owners]


class Graph:
    """The dense model: the blocks and heads, from vectors to each head's raw output."""

    def __init__(self, model: Section, weights: Mapping[str, Tensor]) -> None:
        self.blocks = {block["name"]: block for block in model["blocks"]}
        self.heads = model["heads"]  # in the labels' order
        self.weights = weights

    def outputs(self, inputs: Mapping[str, Tensor], unpooled: Mapping[str, Bags]) -> Tensor:
        values = dict(inputs)
        for name, block in self.blocks.items():
            reader = f"blocks.{name}"
            if block["type"] == "attention":
                query = torch.cat(self.read(reader, block["query"], values), 1)
                bags = [unpooled[feature] for feature in block["keys"]]
                keys = Bags(torch.cat([bag.values for bag in bags], -1), bags[0].lengths)
                values[name] = self.attend(reader, block, query, keys)
                continue
            x = torch.cat(self.read(reader, block["inputs"], values), 1)
            if block["type"] == "experts":
                values[name] = x  # which each reader turns into its own mixture
            else:
                assert block["type"] == "mlp", "the twin has only attention, experts and mlp blocks"
                values[name] = self.hidden(reader, range(len(block["widths"])), x)
        return torch.cat([self.head(h, values) for h in range(len(self.heads))], 1)

    def read(self, reader: str, names: list[str], values: Mapping[str, Tensor]) -> list[Tensor]:
        """A reader's inputs. It mixes each block of experts by a gate of its own."""
        found, gates = [], 0
        for name in names:
            if self.blocks.get(name, {}).get("type") == "experts":
                found.append(self.mix(f"{reader}.gate{gates}", self.blocks[name], values[name]))
                gates += 1
            else:
                found.append(values[name])
        return found

    def linear(self, layer: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"])

    def hidden(self, owner: str, layers: range, x: Tensor) -> Tensor:
        for layer in layers:
            x = self.linear(f"{owner}.{layer}", x).relu_()
        return x

    def score(self, owner: str, part: Section, x: Tensor, first_layer: int = 0) -> Tensor:
        """The hidden layers of `widths`, and then one linear output."""
        depth = len(part.get("widths", []))
        return self.linear(f"{owner}.{depth}", self.hidden(owner, range(first_layer, depth), x))

    def head(self, number: int, values: Mapping[str, Tensor]) -> Tensor:
        owner, head = f"heads.{number}", self.heads[number]
        return self.score(owner, head, torch.cat(self.read(owner, head["inputs"], values), 1))

    def mix(self, gate: str, block: Section, x: Tensor) -> Tensor:
        layers = range(len(block["widths"]))
        names = [f"experts.{block['name']}.{expert}" for expert in range(block["count"])]
        experts = torch.stack([self.hidden(name, layers, x) for name in names], 1)
        return (self.linear(gate, x).softmax(1)[:, :, None] * experts).sum(1)

    def attend(self, owner: str, block: Section, query: Tensor, keys: Bags) -> Tensor:
        samples = keys.owners()
        q, k = query[samples], keys.values
        scores = self.score(owner, block, torch.cat([q, k, q - k, q * k], 1))
        if block.get("softmax"):
            scores = softmax_by(samples, scores, len(query))
        return sum_by(samples, scores * k, len(query))


@dataclass
class Samples:
    bags: dict[str, Bags]
    dense: dict[str, Tensor]
    labels: Tensor  # NaN where there is none
    weights: Tensor


def labels_of(job: Section, rows: pd.DataFrame) -> Tensor:
    found: dict[str, pd.Series] = {}
    for label in job["data"]["label"]:
        values = rows[label["column"]].astype(float)
        if "threshold" in label:
            values = (values >= label["threshold"]).astype(float).where(values.notna())
        if "given" in label:
            values = values.where(found[label["given"]] == 1)
        found[label.get("name", label["column"])] = values
    return torch.tensor(pd.DataFrame(found).to_numpy())


def samples_of(job: Section, rows: pd.DataFrame, dtype: torch.dtype) -> Samples:
    """A feature's cells are ids or arrays of them. A column FEATURE_weights may weigh them."""

    def joined(column: str, dtype: torch.dtype) -> Tensor:
        return torch.tensor(np.hstack(rows[column].to_numpy())).to(dtype)

    def bags_of(feature: str) -> Bags:
        lengths = torch.tensor([np.size(cell) for cell in rows[feature]])
        weights = joined(f"{feature}_weights", dtype) if f"{feature}_weights" in rows else None
        return Bags(joined(feature, torch.int64), lengths, weights)

    data = job["data"]
    return Samples(
        {feature: bags_of(feature) for table in job["tables"] for feature in features_of(table)},
        {column: joined(column, dtype)[:, None] for column in data.get("dense", [])},
        labels_of(job, rows).to(dtype),
        joined(data["weight"], dtype) if "weight" in data else torch.ones(len(rows), dtype=dtype),
    )


class Label:
    """Turns a head's raw output into a prediction and a loss, by the scale of the training rows."""

    def __init__(self, label: Section, training_values: Tensor) -> None:
        self.kind, self.weight = label.get("loss", "logistic"), float(label.get("weight", 1))
        known = training_values[~training_values.isnan()]
        self.centre = float(known.mean())
        deviations = known - self.centre if self.kind == "squared" else known
        self.spread = float(deviations.square().mean().sqrt())

    def prediction(self, output: Tensor) -> Tensor:
        if self.kind == "squared":
            return self.centre + self.spread * output
        return self.centre * output.exp() if self.kind == "poisson" else output.sigmoid()

    def loss(self, output: Tensor, value: Tensor) -> Tensor:
        if self.kind == "squared":
            return ((self.prediction(output) - value) / self.spread).square() / 2
        if self.kind == "poisson":
            rate = self.prediction(output)
            return (rate - value + value.xlogy(value) - value * rate.log()) / self.spread
        return functional.binary_cross_entropy_with_logits(output, value, reduction="none")


class RowwiseAdagrad:
    """For tables, and with no weight decay."""

    def __init__(self, tables: Iterable[Tensor], lr: float, eps: float) -> None:
        self.squares = {table: table.new_zeros(len(table), 1) for table in tables}
        self.lr, self.eps = lr, eps

    def step(self) -> None:
        for table, squares in self.squares.items():
            assert table.grad is not None
            squares += table.grad.square().mean(1, keepdim=True)
            table.detach().sub_(self.lr * table.grad / (squares.sqrt() + self.eps))


OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.AdamW, "rowwise_adagrad": RowwiseAdagrad}


def optimizer_of(settings: Section, weights: list[Tensor]) -> Any:
    keywords = dict(settings)
    return OPTIMIZERS[keywords.pop("type")](weights, **keywords)


def look_up(table: Tensor, ids: Bags) -> Bags:
    rows = table.index_select(0, ids.values)
    weighted = rows if ids.weights is None else rows * ids.weights[:, None]
    return Bags(weighted, ids.lengths, ids.weights)


def pool(table: Section, vectors: Bags) -> Tensor:
    """The vectors are already multiplied by their weights."""
    owners, count = vectors.owners(), len(vectors.lengths)
    sums = sum_by(owners, vectors.values, count)
    if table.get("pooling") != "mean":
        return sums
    sizes = vectors.lengths[:, None]
    if vectors.weights is not None:
        sizes = sum_by(owners, vectors.weights.abs()[:, None], count)
    return sums / sizes.where(sizes > 0, 1)


class Twin:
    """A whole job in one process: its tables, graph, losses and optimizers."""

    def __init__(
        self, job: Section, start: Mapping[str, Tensor], training_rows: pd.DataFrame
    ) -> None:
        """It computes in the type of the starting weights."""
        self.tables, self.model = job["tables"], job["model"]
        self.weights = {
            name: weight.clone().requires_grad_()
            for name, weight in start.items()
            if not name.startswith("labels.")  # the scales, which it works out for itself
        }
        # What is evaluated and exported: the tables, and the average of the dense weights.
        self.result = {name: weight.detach().clone() for name, weight in self.weights.items()}
        self.averaging, self.steps = job["optimizer"].get("averaging", 0), 0
        self.labels = list(map(Label, job["data"]["label"], labels_of(job, training_rows).T))
        dense = dict(self.weights)
        tables = [dense.pop(tensor_of(table)) for table in self.tables]
        self.dense_names = set(dense)
        self.optimizers = [
            optimizer_of(job["optimizer"]["sparse"], tables),
            optimizer_of(job["optimizer"]["dense"], list(dense.values())),
        ]

    def outputs(self, weights: Mapping[str, Tensor], samples: Samples) -> Tensor:
        inputs, unpooled = dict(samples.dense), {}
        if samples.dense:
            inputs["dense"] = torch.cat(list(samples.dense.values()), 1)
        for feature, ids in samples.bags.items():
            tables = [table for table in self.tables if feature in features_of(table)]
            found = [look_up(weights[tensor_of(table)], ids) for table in tables]
            inputs[feature] = torch.cat(list(map(pool, tables, found)), 1)
            unpooled[feature] = Bags(torch.cat([bags.values for bags in found], 1), ids.lengths)
        return Graph(self.model, weights).outputs(inputs, unpooled)

    def step(self, samples: Samples) -> float:
        """Trains on a batch, and returns its mean loss."""
        total = samples.weights.new_zeros(())
        heads = self.outputs(self.weights, samples).T
        for label, outputs, values in zip(self.labels, heads, samples.labels.T, strict=True):
            known = ~values.isnan()
            losses = label.loss(outputs[known], values[known])
            total = total + label.weight * (samples.weights[known] * losses).sum()
        loss = total / len(samples.weights)
        weights = list(self.weights.values())
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.grad = gradient
        for optimizer in self.optimizers:
            optimizer.step()
        for name, weight in self.weights.items():
            share = 1 / (1 + self.averaging * self.steps) if name in self.dense_names else 1
            self.result[name].lerp_(weight.detach(), share)
        self.steps += 1
        return loss.item()

    def predict(self, samples: Samples) -> Tensor:
        columns = zip(self.labels, self.outputs(self.result, samples).T, strict=True)
        return torch.stack([label.prediction(outputs) for label, outputs in columns], 1)
