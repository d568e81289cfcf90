"""An exported program, saved and loaded, gives the model's output on batches of other sizes."""

import io

import pytest
import torch
from launching import run_ranks
from scoring_model import Pair, Scores, batch_of
from shardbag import InputError
from shardbag.torch import DistributedModelParallel, TableOptions, export
from torchrec import DataType, EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor


def saved_and_loaded(program):
    operators = {node.target for node in program.graph.nodes if node.op == "call_function"}
    assert "shardbag" not in {getattr(operator, "namespace", None) for operator in operators}
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    with torch.serialization.safe_globals([KeyedJaggedTensor]):
        return torch.export.load(file).module()


def export_every_kind_and_train_on():
    pair = Pair.of()
    program = export(pair.sharded, (batch_of(0, 6, variable=True)[0],))
    batches = [batch_of(samples, samples, variable=True) for samples in (1, 2, 40)]
    expected = [pair.plain(plain) for _, plain in batches]
    pair.train(pair.sharded, [[9]])
    loaded = saved_and_loaded(program)
    torch.testing.assert_close([loaded(batch) for batch, _ in batches], expected)


def export_keyed_and_padded_tables():
    options = {
        "sum": TableOptions(padding_id=3, sharding="row_wise"),
        "mean": TableOptions(keyed=True, padding_id=5),
    }
    model = Pair.of(lambda: Scores(["pooled"]), table_options=options).sharded
    model(batch_of(1, 6)[0]).sum().backward()  # which gives only some ids a row
    program = export(model, (batch_of(0, 6)[0],), strict=True)
    assert program.state_dict["sparse.pooled.embedding_bags.sum.weight"].numel() == 0
    loaded = saved_and_loaded(program)
    with torch.no_grad():
        for samples in (0, 1, 40):
            batch = batch_of(samples, samples)[0]
            torch.testing.assert_close(loaded(batch), model(batch))


def test_each_rank_gets_whole_tables_with_their_keys_and_padding():
    run_ranks(export_keyed_and_padded_tables, 2)


def export_with_torch_alone():
    table = EmbeddingBagConfig(20, 4, "t", DataType.BF16, ["f"])
    model = DistributedModelParallel(EmbeddingBagCollection([table], device=torch.device("meta")))
    first, second, other = (batch_of(n, n, variable=True)[0] for n in (6, 19, 33))
    examples = torch.export.AdditionalInputs()
    examples.add((second,))
    program = torch.export.export(model, (first,), dynamic_shapes=examples)
    expected = model(other)["f"]
    expected.sum().backward()
    loaded = saved_and_loaded(program)
    torch.testing.assert_close(loaded(other)["f"], expected)

    keys, rows = other.inverse_indices()
    other._inverse_indices = keys[::-1], rows.flip(0)
    with pytest.raises(InputError, match="order of the keys"):
        loaded(other)
    with pytest.raises(InputError, match="order of the keys"):
        export(model, (other,))


def export_both_ways():
    export_every_kind_and_train_on()
    export_with_torch_alone()


def test_a_program_has_the_weights_of_its_export_and_takes_other_variable_batches():
    run_ranks(export_both_ways, 1)
