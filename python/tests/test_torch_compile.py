"""torch.compile(fullgraph=True) gives eager's results, and keeps the ranks in step.

Inductor takes minutes, so it is the back end only with SHARDBAG_TEST_INDUCTOR=1.
"""

import os

import pytest
import torch
import torch.distributed as dist
from launching import run_ranks
from scoring_model import Pair, Scores, batch_of
from shardbag.torch._lookups import Lookups
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils.checkpoint import checkpoint

BACKEND = "inductor" if os.environ.get("SHARDBAG_TEST_INDUCTOR") else "aot_eager"


def graphs_for_many_shapes_and_two_models():
    counter = CompileCounterWithBackend(BACKEND)
    for _ in range(2):
        pair = Pair.of()
        compiled = torch.compile(pair.sharded, fullgraph=True, dynamic=True, backend=counter)
        pair.train(compiled, [[samples] for samples in (9, 5, 14, 6, 21, 8, 11, 17)], variable=True)
    return counter.frame_count


def train_on_uneven_ranks():
    """Rank 0 compiles a second graph for its empty batch, and the others compile none."""
    pair = Pair.of(lambda: Scores(["pooled"]))
    forward = pair.sharded.module
    if dist.get_rank() == 0:
        forward = torch.compile(forward, fullgraph=True, backend=BACKEND)
    pair.train(forward, [[4, 6, 3], [0, 6, 5], [4, 6, 0]])


def test_ranks_may_compile_at_different_steps():
    run_ranks(train_on_uneven_ranks, 3, timeout=900)


def lookups_of_a_compiled_evaluation():
    pair = Pair.of(lambda: Scores(["pooled", "weighted"]))
    sparse, batch = pair.sharded.module.sparse, batch_of(0, 5)[0]

    @torch.compile(fullgraph=True, backend=BACKEND)
    def evaluate(features):
        sparse["weighted"](features)
        return sparse["pooled"](features).values() + sparse["pooled"](features).values()

    widths, wait = [], Lookups.wait
    Lookups.wait = lambda self, it: widths.append(sum(it.reading.dims)) or wait(self, it)
    with torch.inference_mode():
        found = evaluate(batch)
    torch.testing.assert_close(found, 2 * pair.plain.sparse["pooled"](batch).values())
    return widths


def compile_both():
    return graphs_for_many_shapes_and_two_models(), lookups_of_a_compiled_evaluation()


@pytest.fixture(scope="module")
def outcomes():
    """One process serves two tests, since the compiler takes seconds to start."""
    return run_ranks(compile_both, 1, timeout=900)[0]


def test_one_graph_trains_two_models_on_variable_batches_of_any_shape(outcomes):
    assert outcomes[0] == 1


def test_unused_and_equal_lookups_are_all_made_in_their_order(outcomes):
    assert outcomes[1] == [4, 12, 12]


class Checkpointed(Scores):
    """Each part is computed again in the backward pass."""

    def __init__(self, reentrant):
        super().__init__()
        self.reentrant = reentrant

    def forward(self, features):
        def part(one, kind):
            return one * self.part(kind, features)

        one = torch.ones((), requires_grad=torch.is_grad_enabled())
        return sum(checkpoint(part, one, k, use_reentrant=self.reentrant) for k in self.sparse)


def train_with_checkpointing(reentrant):
    pair = Pair.of(lambda: Checkpointed(reentrant))
    pair.plain.reentrant = False
    pair.train(pair.sharded, [[4, 6], [5, 0], [3, 3]], variable=True)


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing_changes_no_result(reentrant):
    run_ranks(train_with_checkpointing, 2, args=(reentrant,))
