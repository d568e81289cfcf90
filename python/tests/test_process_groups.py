"""Contexts of process groups: their transports, faults, signals and stops."""

import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist
from launching import run_ranks
from shardbag import CommunicationError, InputError
from shardbag._c import c
from shardbag.torch import DistributedModelParallel
from shardbag.torch._ranks import join
from shardbag.torch._rendezvous import _hang_up, first_host, set_rendezvous
from shardbag.torch._stopping import StopSignal
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor

TRANSPORTS = ("auto", "gloo")


def join_by(transport, group=None, **options):
    os.environ["SHARDBAG_TRANSPORT"] = transport
    return join(group, **options)[0]


def count_shared_memories():
    return Path("/proc/self/maps").read_text().count("memfd:shardbag")


def terms_of(rank):
    return np.random.default_rng(rank).standard_normal(100_003, np.float32)


def check_lookup(rank):
    torch.manual_seed(0)
    configs = [
        EmbeddingBagConfig(name=name, num_embeddings=50, embedding_dim=8, feature_names=[name])
        for name in "abc"
    ]
    tables = EmbeddingBagCollection(configs)
    ids = torch.arange(3 * (rank + 2)) * 7 % 50
    batch = KeyedJaggedTensor(list("abc"), ids, lengths=torch.ones_like(ids))
    expected = tables(batch).values()
    sharded = DistributedModelParallel(tables, device=torch.device("cpu"))
    assert torch.equal(sharded(batch).values(), expected)


def use_both_transports():
    rank, size = dist.get_rank(), dist.get_world_size()
    sums = []
    for transport in TRANSPORTS:
        before = count_shared_memories()
        context = join_by(transport)
        assert (context.rank, context.size) == (rank, size)
        assert (count_shared_memories() > before) == (transport == "auto" and size > 1)
        values = terms_of(rank)
        c.sb_context_all_reduce(
            context.handle, values.ctypes.data, values.size, c.SB_REDUCE_FLOAT, c.SB_REDUCE_SUM
        )
        sums.append(values)
        check_lookup(rank)
        context.close()
    return sums


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7])
def test_both_transports_give_all_ranks_the_same_bits(ranks):
    first, *others = run_ranks(use_both_transports, ranks)
    expected = sum(terms_of(rank).astype(float) for rank in range(ranks))
    assert np.allclose(first, expected, atol=1e-5)
    assert all(np.array_equal(sums, first) for sums in others)


def join_subgroups():
    rank = dist.get_rank()
    pair = dist.new_group([0, 2])
    if rank == 1:
        with pytest.raises(InputError, match="no member"):
            join(pair)
        return None
    return [join_by(transport, pair).greatest([rank, -rank]) for transport in TRANSPORTS * 2]


def test_a_subgroup_joins_without_the_other_ranks():
    assert run_ranks(join_subgroups, 3) == [[[2, 0]] * 4, None, [[2, 0]] * 4]


def fail_on_two_ranks():
    context, _ = join()
    try:
        with context.agreement():
            return [None, {}.__getitem__, int][context.rank]("x") if context.rank else None
    except Exception as fault:
        return type(fault), str(fault)


def test_a_failing_rank_keeps_its_exception_and_the_others_hear_of_it():
    first, second, third = run_ranks(fail_on_two_ranks, 3)
    assert first == (InputError, "rank 1: KeyError: 'x'")
    assert (second[0], third[0]) == (KeyError, ValueError)


def wait_under_signals(transport):
    context = join_by(transport)
    if context.rank == 1:
        time.sleep(0.3)
        context.greatest([1])
        return dist.barrier()
    calls = []
    signal.signal(signal.SIGALRM, lambda *_: calls.append(1))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    assert context.greatest([0]) == [1]
    assert calls
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        context.greatest([0])
    with pytest.raises(CommunicationError):
        context.greatest([0])
    context.close()
    return dist.barrier()


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_wait_outlasts_a_handler_that_returns_and_ends_with_one_that_raises(transport):
    run_ranks(wait_under_signals, 2, args=(transport,), timeout=30)


def outlive_a_rank(transport):
    context = join_by(transport)
    if context.rank == 1:
        os._exit(0)
    with pytest.raises(CommunicationError) as caught:
        context.greatest([0])
    raise RuntimeError(f"noticed: {caught.value}")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_rank_that_has_ended_is_noticed(transport):
    with pytest.raises(AssertionError, match=r"noticed: .* failed in"):
        run_ranks(outlive_a_rank, 2, args=(transport,), timeout=30)


def join_a_rank_that_has_ended():
    if dist.get_rank() == 1:
        os._exit(0)
    join()


def test_a_rank_that_ends_before_it_joins_is_noticed():
    with pytest.raises(AssertionError, match="cannot join the others"):
        run_ranks(join_a_rank_that_has_ended, 2, timeout=30)


def hang_up_on_a_barrier():
    dist.barrier()
    if dist.get_rank() == 1:
        _hang_up(os.getpid())
        time.sleep(60)
    dist.barrier()


def test_a_rank_that_waits_to_end_mpi_fails_the_waits_in_gloo():
    with pytest.raises(AssertionError, match=r"rank 0: (?s:.*)RuntimeError"):
        run_ranks(hang_up_on_a_barrier, 2, timeout=30)


def refuse_bad_launches():
    with pytest.raises(InputError, match="set it to auto or gloo"):
        join_by("fast")
    if dist.get_rank() == 0:
        with pytest.raises(CommunicationError, match="all must make the same calls"):
            join_by("auto", timeout=0.05)
    else:
        dist.barrier()
    os.environ.update(SLURM_STEP_NUM_TASKS="4", SLURM_PROCID="0")
    with pytest.raises(InputError, match=r"4 processes were started \(srun\).* has 2"):
        join()


def test_bad_launches_are_refused():
    run_ranks(refuse_bad_launches, 2)


def train_until_stopped():
    stop = StopSignal()
    for step in range(10):
        if (step, dist.get_rank()) == (4, 1):
            signal.raise_signal(signal.SIGUSR1)
        if stop.has_come():
            with pytest.raises(SystemExit) as caught:
                stop.exit()
            return step, caught.value.code


def test_a_signal_to_one_rank_stops_all_at_the_same_step():
    assert run_ranks(train_until_stopped, 3) == [(4, 75)] * 3


def listening_addresses(port):
    tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
    return re.findall(rf"(\w+):{port:04X} 0+:0000 0A", "".join(tables))


def meet_as_tasks_of_srun():
    rank = dist.get_rank()
    dist.barrier()
    dist.destroy_process_group()
    os.environ.update(SLURM_STEP_NUM_TASKS="2", SLURM_STEP_TASKS_PER_NODE="2")
    os.environ.update(SLURM_PROCID=str(rank), SLURM_JOB_ID=str(os.getppid()))
    set_rendezvous()
    context, group = join()
    listeners = listening_addresses(int(os.environ["MASTER_PORT"]))
    dist.barrier()
    return os.environ["RANK"], listeners, context.rank, group.size()


def test_tasks_with_no_mpi_get_a_group_that_listens_on_loopback_alone():
    assert run_ranks(meet_as_tasks_of_srun, 2) == [(str(r), ["0100007F"], r, 2) for r in range(2)]


def import_and_join(_index):
    for name in ("RANK", "WORLD_SIZE", "MASTER_PORT"):
        os.environ.pop(name, None)
    set_rendezvous()
    assert "MASTER_PORT" not in os.environ
    join()


def test_spawned_workers_with_no_group_are_refused():
    with pytest.raises(torch.multiprocessing.ProcessRaisedException, match="would train apart"):
        torch.multiprocessing.start_processes(import_and_join, nprocs=2, start_method="fork")


def test_the_first_of_slurms_hosts():
    lists = ["a", "a,b", "n[03-05,9],m", "r[1,2]n[7-8]", "x,n[1-2]"]
    assert [first_host(hosts) for hosts in lists] == ["a", "a", "n03", "r1n7", "x"]
