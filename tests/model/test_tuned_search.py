import random

import pytest
import torch
from transformers import GenerationConfig

from hf_rnnsearch.model.tuned_beam import _best
from hf_rnnsearch.model.tuned_precision import can_pack, matrix_maker
from tests.helpers import END, EVERY_COMBINATION, option_id, random_ids, random_model, through_end

IDS = random_ids([6, 2, 4])


def assert_equals_stock(model, ids, search=None, **settings):
    found = [one for group in (search or model.tuned_search())(ids, **settings) for one in group]
    stock = model.generate(ids, return_dict_in_generate=True, output_scores=True, **settings)
    assert len(found) == len(stock.sequences)
    for one, row in zip(found, stock.sequences, strict=True):
        # At its own length limit, the stock search pads a sentence to the batch's.
        assert one.tokens == through_end(row)[: len(one.tokens)]
        assert set(row[1 + len(one.tokens) :].tolist()) <= {0, END}
    if "sequences_scores" in stock:
        assert [one.score for one in found] == pytest.approx(stock.sequences_scores.tolist(), rel=1e-4, abs=1e-5)


def random_settings(rng):
    beams = rng.choice([1, 2, 3, 5])
    settings = {"num_beams": beams, "num_return_sequences": rng.choice([1, rng.randint(1, beams)])}
    if beams > 1:
        settings["length_penalty"] = rng.choice([-0.5, 0.0, 0.6, 1.0, 2.0])
        settings["early_stopping"] = rng.choice([False, True, "never"])
    settings |= rng.choice([{}, {"max_new_tokens": rng.randint(4, 9)}, {"max_length": rng.randint(5, 9)}])
    return settings | rng.choice([{}, {}, {"min_new_tokens": 3}, {"min_length": 3}])


@pytest.mark.parametrize("options", EVERY_COMBINATION, ids=option_id)
def test_sequences_and_scores_equal_the_stock_search(options, monkeypatch):
    rng = random.Random(option_id(options))
    monkeypatch.setattr("hf_rnnsearch.model.tuned_beam._FEW", 0)
    for seed in range(3):
        words = rng.choice([19, 19, 1500])
        model = random_model(seed, torch.float32, vocab_size=words, max_length_ratio=0.5, **options)
        model.lm_head.bias.data[END] += rng.uniform(0, 2) + 3 * (words > 19)
        search = model.tuned_search(rng.choice([None, "fp32"]))
        search.check_every = rng.choice([1, 8])
        monkeypatch.setattr(search, "_stock", None)
        ids = random_ids([rng.randint(1, 9) for _ in range(rng.randint(1, 5))], seed=seed, left=rng.random() < 0.5)
        assert_equals_stock(model, ids, search, **random_settings(rng))


@pytest.mark.parametrize(
    "settings",
    [
        {"no_repeat_ngram_size": 1},
        {"repetition_penalty": 5.0, "num_beams": 2},
        {"suppress_tokens": list(range(4, 15))},
        {"forced_bos_token_id": 7},
        {"eos_token_id": [END, 5]},
        {"num_beams": 12, "num_return_sequences": 2},
        {"prefix_allowed_tokens_fn": lambda *_: [8, 9]},
        {"decoder_input_ids": torch.tensor([[1, 9, 9]] * 3)},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_no_other_setting_is_ignored(settings):
    assert_equals_stock(random_model(), IDS, **settings)


def test_settings_come_from_the_model_and_from_a_config():
    model = random_model()
    plain = model.tuned_search()(IDS)
    model.generation_config.suppress_tokens = [plain[0][0].tokens[0]]
    assert model.tuned_search()(IDS) != plain
    assert_equals_stock(model, IDS)
    assert_equals_stock(random_model(), IDS, generation_config=GenerationConfig(num_beams=3, max_new_tokens=4))


@pytest.mark.parametrize(
    "settings", [{"num_beems": 2}, {"num_beams": 2, "num_return_sequences": 3}, {"max_new_tokens": 0}]
)
def test_invalid_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"num_beems|num_return_sequences|max_new_tokens"):
        random_model().tuned_search()(IDS, **settings)


@pytest.mark.parametrize("words", [1280, 1343, 4001])
def test_blockwise_topk_equals_topk(words, monkeypatch):
    monkeypatch.setattr("hf_rnnsearch.model.tuned_beam._FEW", 0)
    torch.manual_seed(words)
    values, offsets = torch.randn(3, 5, words), torch.randn(3, 5, 1)
    values[0, :, -1] = 9  # in the part after the last whole block
    values[1, 2, :10] += 9  # all in one block
    torch.testing.assert_close(_best(values, offsets, 10), tuple((values + offsets).flatten(1).topk(10)))


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-5), ("bf16", 0.01), ("int8", 0.015)])
def test_packed_products(precision, error):
    if precision == "int8" and not can_pack(torch.device("cpu")):
        pytest.skip("needs AVX2")
    torch.manual_seed(0)
    weight, bias, x = torch.randn(2048, 256), torch.randn(2048), torch.rand(7, 256) * 2 - 1
    weight[0], x[0], x[1] = 3, 1, -1  # the largest sums, which would saturate with eight-bit inputs
    matrix, expected = matrix_maker(precision)(weight, bias, True), x @ weight.T + bias
    assert (matrix(x) - expected).norm() < error * expected.norm()
    assert matrix(x)[:2, 0].tolist() == pytest.approx(expected[:2, 0].tolist(), rel=error)
    assert matrix.dtype.itemsize == {"fp32": 4, "bf16": 2, "int8": 1}[precision]
    assert matrix_maker("int8")(weight, bias, False).dtype == torch.float32


@pytest.mark.parametrize("cell", ["gru", "paper_gru", "lstm"])
def test_packed_fp32_equals_the_stock_search_at_a_size_that_packs(cell):
    sizes = {"hidden_size": 512, "encoder_hidden_size": 256, "readout_size": 256, "vocab_size": 2100}
    model = random_model(dtype=torch.float32, scale=0.08, cell=cell, **sizes)
    assert_equals_stock(model, IDS, model.tuned_search("fp32"), num_beams=3, max_new_tokens=5)
