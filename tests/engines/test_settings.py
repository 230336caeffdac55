"""An engine that is chosen for any settings of `generate()` gives that search's outputs."""

import math

import numpy as np
import pytest
import torch
from transformers import GenerationConfig

from hf_rnnsearch.engines.in_memory import choose_engine
from tests.helpers import END, random_ids, random_model, through_end

IDS = random_ids([6, 2, 4])


def search(model, ids, **settings):
    engine, returned = choose_engine(model, settings, "auto", "fp32", 32, None), settings.get("num_return_sequences", 1)
    found = engine.search([row[row != 0].tolist() for row in ids], returned > 1)
    return [one for ranked in found for one in ranked[:returned]]


def assert_equals_stock(model, ids, **settings):
    found = search(model, ids, **settings)
    stock = model.generate(ids, return_dict_in_generate=True, output_scores=True, **settings)
    assert len(found) == len(stock.sequences)
    ends, prompt = np.ravel(settings.get("eos_token_id", END)), 2 * ("decoder_input_ids" in settings)
    for place, (one, row) in enumerate(zip(found, stock.sequences, strict=True)):
        index = place * len(ids) // len(found)
        # With no end token it ran to its own limit, after which the stock search pads it to the batch's.
        limit = (
            settings.get("max_new_tokens") or math.ceil((ids[index] != 0).sum() * model.config.max_length_ratio) + 10
        )
        assert one.ids == through_end(row, ends)[: limit + prompt]
    if "sequences_scores" in stock:
        assert [one.score for one in found] == pytest.approx(stock.sequences_scores.tolist(), rel=1e-4, abs=1e-5)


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


def test_settings_come_from_the_model_and_from_a_config():
    model = random_model(dtype=torch.float32)
    plain = search(model, IDS)
    model.generation_config.suppress_tokens = [plain[0].ids[0]]
    assert search(model, IDS)[0].ids != plain[0].ids
    assert_equals_stock(model, IDS)
    assert_equals_stock(random_model(dtype=torch.float32), IDS, generation_config=GenerationConfig(num_beams=3))


@pytest.mark.parametrize(
    "settings", [{"num_beems": 2}, {"num_beams": 2, "num_return_sequences": 3}, {"max_new_tokens": 0}]
)
def test_invalid_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"num_beems|num_return_sequences|max_new_tokens"):
        search(random_model(dtype=torch.float32), IDS, **settings)
