import math
import random

import numpy as np
import pytest
import torch
from transformers import GenerationConfig

from hf_rnnsearch.model.search import Search
from tests.helpers import END, random_ids, random_model, through_end

IDS = random_ids([6, 2, 4])


def assert_equals_stock(model, ids, search=None, **settings):
    found = [one for group in (search or model.tuned_search())(ids, **settings) for one in group]
    stock = model.generate(ids, return_dict_in_generate=True, output_scores=True, **settings)
    assert len(found) == len(stock.sequences)
    ends, prompt = np.ravel(settings.get("eos_token_id", END)), 2 * ("decoder_input_ids" in settings)
    for place, (one, row) in enumerate(zip(found, stock.sequences, strict=True)):
        index = place * len(ids) // len(found)
        # With no end token it ran to its own limit, after which the stock search pads it to the batch's.
        limit = (
            settings.get("max_new_tokens") or math.ceil((ids[index] != 0).sum() * model.config.max_length_ratio) + 10
        )
        assert one.tokens == through_end(row, ends)[: limit + prompt]
    if "sequences_scores" in stock:
        assert [one.score for one in found] == pytest.approx(stock.sequences_scores.tolist(), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_sequences_and_scores_equal_the_stock_search(seed, monkeypatch):
    rng = random.Random(seed)
    model = random_model(seed, torch.float32, max_length_ratio=0.5)
    model.lm_head.bias.data[END] += rng.uniform(0, 2)
    ids = random_ids([rng.randint(1, 9) for _ in range(4)], seed=seed, left=seed % 2)
    assert_equals_stock(model, ids, Search(model), num_beams=3, num_return_sequences=2)  # as in a saved model's code
    monkeypatch.setattr(Search, "candidates", None)
    search = model.tuned_search(rng.choice([None, "fp32"]))
    for settings in ({}, {"num_beams": 3, "num_return_sequences": 2}, {"num_beams": 2, "max_new_tokens": 4}):
        assert_equals_stock(model, ids, search, **settings)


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
    assert_equals_stock(random_model(dtype=torch.float32), IDS, **settings)


def test_it_follows_the_weights():
    model = random_model(dtype=torch.float32)
    before = (search := model.tuned_search())(IDS)
    model.load_state_dict(random_model(1, torch.float32).state_dict())
    assert search(IDS) != before
    assert_equals_stock(model, IDS, search)


def test_settings_come_from_the_model_and_from_a_config():
    model = random_model(dtype=torch.float32)
    plain = model.tuned_search()(IDS)
    model.generation_config.suppress_tokens = [plain[0][0].tokens[0]]
    assert model.tuned_search()(IDS) != plain
    assert_equals_stock(model, IDS)
    assert_equals_stock(random_model(dtype=torch.float32), IDS, generation_config=GenerationConfig(num_beams=3))


@pytest.mark.parametrize(
    "settings", [{"num_beems": 2}, {"num_beams": 2, "num_return_sequences": 3}, {"max_new_tokens": 0}]
)
def test_invalid_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"num_beems|num_return_sequences|max_new_tokens"):
        random_model(dtype=torch.float32).tuned_search()(IDS, **settings)
