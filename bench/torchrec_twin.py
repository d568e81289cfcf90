"""Times the attention workload's twin under TorchRec, and prints one line of JSON.

Run it through bench/attention, which tunes its environment and adds the starting weights and
shardbag's results to the recording. The twin starts from those weights, and fails unless its first
steps give shardbag's logits. Each part of the recording gets a process with one thread, over gloo.
"""

import argparse
import json
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType

import torch
import torch.distributed as dist
import yaml
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.distributed.optim import _apply_optimizer_in_backward
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import linear
from torchrec import EmbeddingCollection, EmbeddingConfig, KeyedJaggedTensor
from torchrec.distributed import DistributedModelParallel, sharding_plan
from torchrec.distributed.embedding import EmbeddingCollectionSharder
from torchrec.distributed.types import ShardingPlan
from torchrec.optim import RowWiseAdagrad
from twin import Bags, Graph, Section, features_of, sum_by, tensor_of

WARM_UP_STEPS = 3  # which are compared with shardbag's
EPS = 1e-8  # shardbag's default
MAX, SUM = dist.ReduceOp.MAX, dist.ReduceOp.SUM


class SessionGraph(Graph):
    """Attention with one history for each session. All sessions have equally many samples."""

    def __init__(
        self, model: Section, weights: Mapping[str, Tensor], options: argparse.Namespace
    ) -> None:
        super().__init__(model, weights)
        self.is_padded, self.is_split = options.padded, options.split

    def attend(self, owner: str, block: Section, query: Tensor, keys: Bags) -> Tensor:
        queries = query.unflatten(0, (len(keys.lengths), -1))  # [sessions, samples, D]
        if self.is_padded:  # [sessions, longest, D], with zeros that add nothing to the sum
            k = keys.values
            scores = self.score_pairs(owner, block, queries[:, :, None], k[:, None], ...)
            return (scores[..., 0] @ k).flatten(0, 1)
        sessions, k = keys.owners(), keys.values[:, None]  # [ids, 1, D]
        scores = self.score_pairs(owner, block, queries, k, sessions)
        return sum_by(sessions, (scores * k).flatten(1), len(queries)).view_as(query)

    def score_pairs(
        self, owner: str, block: Section, q: Tensor, k: Tensor, beside_keys: Tensor | EllipsisType
    ) -> Tensor:
        """`q[beside_keys]` and `k` broadcast to the pairs."""
        if not self.is_split:
            q, k = torch.broadcast_tensors(q[beside_keys], k)
            return self.score(owner, block, torch.cat([q, k, q - k, q * k], -1))
        of_q, of_k, of_difference, of_product = self.weights[f"{owner}.0.weight"].chunk(4, 1)
        first = linear(q[beside_keys] * k, of_product)
        first += linear(q, of_q + of_difference, self.weights[f"{owner}.0.bias"])[beside_keys]
        first += linear(k, of_k - of_difference)
        return self.score(owner, block, first.relu_(), first_layer=1)


class Model(torch.nn.Module):
    def __init__(
        self, job: Section, weights: Mapping[str, Tensor], options: argparse.Namespace
    ) -> None:
        super().__init__()
        configs = [
            EmbeddingConfig(
                name=table["name"],
                num_embeddings=table["rows"],
                embedding_dim=table["dim"],
                feature_names=features_of(table),
            )
            for table in job["tables"]
        ]
        self.tables = EmbeddingCollection(configs, device=torch.device("meta"))
        tables = {tensor_of(table) for table in job["tables"]}
        dense = {name: torch.nn.Parameter(w) for name, w in weights.items() if name not in tables}
        self.dense = torch.nn.ParameterList(dense.values())
        graph = SessionGraph(job["model"], dense, options)
        self.outputs = torch.compile(graph.outputs) if options.compile else graph.outputs
        self.keys = job["model"]["blocks"][0]["keys"]
        self.options = options

    def forward(self, ids: KeyedJaggedTensor, dense: Tensor) -> Tensor:
        dtype = torch.bfloat16 if self.options.bf16 else torch.float32
        inputs, unpooled = {"dense": dense.to(dtype)}, {}
        for feature, found in self.tables(ids).items():
            if feature not in self.keys:  # one id for each sample, or for each session
                rows = found.values().to(dtype)
                inputs[feature] = rows.repeat_interleave(len(dense) // len(rows), 0)
            else:
                lengths = found.lengths()
                padded = self.options.padded
                rows = found.to_padded_dense(int(lengths.max())) if padded else found.values()
                unpooled[feature] = Bags(rows.to(dtype), lengths.long())
        with torch.autocast("cpu", torch.bfloat16, enabled=self.options.bf16):
            return self.outputs(inputs, unpooled)[:, 0].float()


@dataclass
class Part:
    keys: list[str]
    values: Tensor
    lengths: Tensor
    dense: Tensor
    labels: Tensor
    expected_logits: Tensor


def read_part(path: Path) -> Part:
    """To TorchRec a session is one sample, with its candidates as one bag.

    So each history is looked up once, without the slower path for variable batches.
    """
    with safe_open(path, "pt") as file:
        keys = json.loads(file.metadata()["keys"])
    part = load_file(path)
    lengths = part["lengths"]
    if "stride_per_key_per_rank" in part:
        strides = part["stride_per_key_per_rank"][:, 0].tolist()
        lengths = torch.cat([own.view(min(strides), -1).sum(1) for own in lengths.split(strides)])
    logits = load_file(path.parent / "expected" / path.name)["logits"]
    return Part(keys, part["values"], lengths, part["dense"], part["labels"], logits)


def sharded_model(job: Section, options: argparse.Namespace) -> DistributedModelParallel:
    weights = load_file(options.recording / "weights.safetensors")
    model, ranks = Model(job, weights, options), dist.get_world_size()
    rates = {"lr": job["optimizer"]["sparse"]["lr"], "eps": EPS}
    _apply_optimizer_in_backward(RowWiseAdagrad, model.tables.parameters(), rates)
    sharder = EmbeddingCollectionSharder()
    places = {
        table["name"]: sharding_plan.row_wise()
        if options.row_wise
        else sharding_plan.table_wise(rank=number % ranks)
        for number, table in enumerate(job["tables"])
    }
    plan = sharding_plan.construct_module_sharding_plan(
        model.tables, places, sharder, local_size=ranks, world_size=ranks, device_type="cpu"
    )
    sharded = DistributedModelParallel(
        model, device=torch.device("cpu"), plan=ShardingPlan({"tables": plan}), sharders=[sharder]
    )
    state = sharded.state_dict()
    for table in job["tables"]:
        for shard in state[f"tables.embeddings.{table['name']}.weight"].local_shards():
            first = shard.metadata.shard_offsets[0]
            shard.tensor.copy_(weights[tensor_of(table)][first : first + len(shard.tensor)])
    return sharded


def over_ranks(value: float, operation: dist.ReduceOp.RedOpType) -> float:
    result = torch.tensor(value, dtype=torch.float64)
    dist.all_reduce(result, operation)
    return result.item()


def compare(logits: Tensor, parts: list[Part], tolerance: float) -> dict[str, float]:
    """The mean loss of both sides. The error is relative to the spread of shardbag's logits."""
    labels = torch.cat([part.labels for part in parts])
    expected = torch.cat([part.expected_logits for part in parts])
    error = float((logits - expected).square().mean().sqrt() / expected.std())
    if not error <= tolerance:
        raise SystemExit(f"the logits differ from shardbag's by {error:.2g} of their spread")
    share = 1 / dist.get_world_size()
    return {
        name: over_ranks(share * float(cross_entropy(found, labels)), SUM)
        for name, found in (("loss", logits), ("shardbag_loss", expected))
    } | {"logit_error": over_ranks(error, MAX)}


def run_rank(rank: int, ranks: int, store: Path, options: argparse.Namespace) -> None:
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[rank % len(cores)]])
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=store.as_uri(), rank=rank, world_size=ranks)
    job = yaml.safe_load((options.recording / "job.yaml").read_text())
    parts = [read_part(path) for path in sorted(options.recording.glob(f"*.part-{rank:04}.*"))]
    model = sharded_model(job, options)
    optimizer = torch.optim.Adagrad(model.module.dense, job["optimizer"]["dense"]["lr"], eps=EPS)

    logits, seconds, processor_seconds = [], [], []
    for step in range(WARM_UP_STEPS + options.steps):
        part = parts[step % len(parts)]
        ids = KeyedJaggedTensor(part.keys, part.values, lengths=part.lengths)
        dist.barrier()
        began, processor_began = time.perf_counter(), time.process_time()
        optimizer.zero_grad()
        found = model(ids, part.dense)
        cross_entropy(found, part.labels).backward()
        optimizer.step()
        processor_seconds.append(over_ranks(time.process_time() - processor_began, MAX))
        seconds.append(over_ranks(time.perf_counter() - began, MAX))
        logits.append(found.detach())

    tolerance = 0.02 if options.bf16 else 1e-4
    result = {
        "step_ms": 1e3 * statistics.median(seconds[WARM_UP_STEPS:]),
        "processor_ms": 1e3 * statistics.median(processor_seconds[WARM_UP_STEPS:]),
        "peak_mb": over_ranks(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, MAX),
    } | compare(torch.cat(logits[:WARM_UP_STEPS]), parts[:WARM_UP_STEPS], tolerance)
    if rank == 0:
        print(json.dumps({key: float(f"{value:.6g}") for key, value in result.items()}))
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--steps", type=int, default=4, help="how many are timed")
    for flag, meaning in {
        "--padded": "pad the histories to the longest",
        "--split": "split attention's first layer by hand, as shardbag does by itself",
        "--compile": "run the dense model through torch.compile",
        "--bf16": "run the dense model under autocast",
        "--row-wise": "shard the tables by rows, instead of whole",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    options = parser.parse_args()
    ranks = len(list(options.recording.glob("step-0000.*")))
    with tempfile.TemporaryDirectory() as folder:
        arguments = (ranks, Path(folder, "store"), options)
        torch.multiprocessing.start_processes(run_rank, arguments, ranks, start_method="fork")


if __name__ == "__main__":
    main()
