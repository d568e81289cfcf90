"""TorchRec's pipelines give the plain loop's results, and DataLoader's workers do no harm."""

import gc
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from launching import run_ranks
from scoring_model import Pair, Scores, batch_of, loss_of
from shardbag import InputError
from shardbag.torch import DistributedModelParallel, TableOptions
from shardbag.torch._lookups import Lookups
from torch import nn
from torch.utils.data import DataLoader
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor
from torchrec.distributed.train_pipeline import (
    PrefetchTrainPipelineSparseDist,
    TrainPipelineBase,
    TrainPipelineSparseDist,
)
from torchrec.distributed.train_pipeline.gradient_accumulation import (
    GradientAccumulationConfig,
    GradientAccumulationWrapper,
)
from torchrec.streamable import Pipelineable

CPU = torch.device("cpu")


@dataclass
class Batch(Pipelineable):
    features: KeyedJaggedTensor

    def to(self, device, non_blocking):
        return Batch(self.features.to(device, non_blocking))

    def record_stream(self, stream):
        self.features.record_stream(stream)


class Task(nn.Module):
    """A pipeline wants the loss first."""

    def __init__(self, scores):
        super().__init__()
        self.scores = scores

    def forward(self, batch):
        scores = self.scores(batch.features)
        return loss_of(scores), scores.detach()


def pipeline_of(kind, device=CPU, build=Scores, **options):
    pair = Pair.of(build, wrap=Task, device=device, **options)
    return pair, kind(pair.sharded, pair.sharded.fused_optimizer, device)


def steps_from(seed, count):
    """Every rank's batch of each step. Rank 1's is empty in some."""
    ranks = range(dist.get_world_size())
    return [
        [
            batch_of(seed + 10 * step + rank, (step + 4) * (step % 3 != 1 or rank != 1), True)
            for rank in ranks
        ]
        for step in range(count)
    ]


def own(steps):
    return iter([Batch(batches[dist.get_rank()][0]) for batches in steps])


def follow(pair, pipeline, iterator, steps):
    """The pipeline's outputs are those of the plain loop over these steps."""
    for batches in steps:
        scores, plain = pipeline.progress(iterator), batches[dist.get_rank()][1]
        if plain.stride():
            torch.testing.assert_close(scores.cpu(), pair.plain(plain), atol=2e-5, rtol=0)
        if pair.sharded.training:
            pair.step_plain([plain for _, plain in batches])


def run_epochs(kind, device=CPU):
    pair, pipeline = pipeline_of(kind, device)
    for epoch, training in enumerate([True, False, True]):
        steps = steps_from(100 * epoch, 3)
        iterator = own(steps)
        pair.sharded.train(training)
        with torch.set_grad_enabled(training):
            follow(pair, pipeline, iterator, steps)
            with pytest.raises(StopIteration):
                pipeline.progress(iterator)
        if kind is TrainPipelineBase:
            pipeline.reset()
    return pair, pipeline


def interrupt_the_pipeline(device=CPU):
    pair, pipeline = run_epochs(TrainPipelineSparseDist, device)
    steps = steps_from(500, 8)
    iterator = own(steps)
    for step, training in enumerate([True, False, True]):
        pair.sharded.train(training)
        with torch.set_grad_enabled(training):
            follow(pair, pipeline, iterator, steps[step : step + 1])
    pipeline.detach()
    pair.check(lambda features: pair.sharded(Batch(features.to(device)))[1])
    follow(pair, pipeline, iterator, steps[3:5])
    pipeline.reset()
    follow(pair, pipeline, own(steps[:3]), steps[:3])


def accumulate():
    pair, pipeline = pipeline_of(TrainPipelineSparseDist)
    config = GradientAccumulationConfig(is_enabled=True, num_steps=3)
    wrapper = GradientAccumulationWrapper(
        pipeline, pair.sharded.fused_optimizer, pair.sharded, config
    )
    steps = steps_from(0, 6)
    iterator = own(steps)
    # TorchRec leaves its very first batch out of no_sync.
    for group in (steps[:1], steps[1:3], steps[3:]):
        for _ in group:
            wrapper.progress(iterator)
        pair.step_plain([plain for batches in group for _, plain in batches])
    pipeline.detach()
    pair.check(pair.sharded.module.scores)


def run_every_loop():
    run_epochs(TrainPipelineBase)
    interrupt_the_pipeline()
    accumulate()


@pytest.mark.parametrize("ranks", [1, 3])
def test_pipelines_give_the_plain_loops_results(ranks):
    run_ranks(run_every_loop, ranks)


def calls_of_a_pipeline():
    _, pipeline = pipeline_of(TrainPipelineSparseDist, build=lambda: Scores(["pooled"]))
    calls = []

    def record(name):
        method = getattr(Lookups, name)

        def recorded(self, first, *rest):
            result = method(self, first, *rest)
            calls.append(f"{name} {(result if name == 'begin' else first).number}")
            return result

        setattr(Lookups, name, recorded)

    for name in ("begin", "wait", "backward"):
        record(name)
    iterator = own(steps_from(0, 3))
    for _ in range(3):
        pipeline.progress(iterator)
    return ", ".join(calls)


def test_the_next_ids_are_on_their_way_before_this_backward():
    order = "begin 1, begin 2, wait 1, backward 1, begin 3, wait 2, backward 2, wait 3, backward 3"
    assert run_ranks(calls_of_a_pipeline, 2) == [order, order]


def start_a_prefetching_pipeline():
    _, pipeline = pipeline_of(PrefetchTrainPipelineSparseDist)
    with pytest.raises(InputError, match="use TrainPipelineSparseDist"):
        pipeline.progress(own(steps_from(0, 3)))


def test_a_pipeline_that_caches_rows_is_refused():
    run_ranks(start_a_prefetching_pipeline, 1)


def evaluate_keyed_tables():
    options = {name: TableOptions(keyed=True) for name in ("sum", "mean")}
    pair, pipeline = pipeline_of(
        TrainPipelineSparseDist, build=lambda: Scores(["pooled"]), table_options=options
    )
    pair.sharded.eval()
    with torch.no_grad():
        pipeline.progress(own(steps_from(0, 2)))
        pipeline.detach()
        return pair.sharded.module.scores.sparse["pooled"](batch_of(0, 4)[0]).values().any().item()


def test_a_pipelines_evaluation_gives_no_id_a_row():
    assert run_ranks(evaluate_keyed_tables, 1) == [False]


class Samples(torch.utils.data.Dataset):
    """Each item is a batch, and whether its worker has the memory at an address."""

    def __init__(self, address):
        self.address = address

    def __len__(self):
        return 2

    def __getitem__(self, index):
        gc.collect()
        lines = Path("/proc/self/maps").read_text().splitlines()
        ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in lines]
        return batch_of(index, 5)[0], any(start <= self.address < end for start, end in ranges)


def train_from_workers(start_method="fork"):
    gc.freeze()  # so that a collection is quick
    gc.disable()
    garbage = [Pair.of(lambda: Scores(["weighted"]))]  # for the worker to collect
    garbage.append(garbage)
    del garbage
    large = EmbeddingBagConfig(1 << 19, 4, "large", feature_names=["f"])
    other = DistributedModelParallel(
        EmbeddingBagCollection([large], device=torch.device("meta")),
        table_options={"large": TableOptions(sharding="row_wise")},
    )
    samples = Samples(next(other.parameters())[1 << 17].data_ptr())
    pair = Pair.of(lambda: Scores(["pooled"]))
    loader = DataLoader(
        samples,
        None,
        num_workers=1,
        persistent_workers=True,
        multiprocessing_context=start_method,
    )
    for _ in range(2):
        for batch, has_tables in loader:
            assert not has_tables
            loss_of(pair.sharded(batch)).backward()
            pair.step_plain([batch] * dist.get_world_size())
    pair.check(pair.sharded)


def test_a_forked_worker_has_no_tables_and_may_collect_a_model():
    run_ranks(train_from_workers, 2)


def pipeline_on_gpu():
    interrupt_the_pipeline(torch.device("cuda", 0))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.device_count(), reason="needs a GPU")
def test_the_pipeline_runs_on_a_gpus_streams():
    run_ranks(pipeline_on_gpu, 2, "torchrun")
