"""Every engine against the plain model, for every option of the config."""

import random
from dataclasses import fields
from itertools import chain

import numpy as np
import onnx
import pytest
import torch
from transformers import PreTrainedConfig

from hf_rnnsearch import InputError, RNNSearchConfig, Translator
from hf_rnnsearch.engines import network, parts
from hf_rnnsearch.engines.building import onnx_engine
from hf_rnnsearch.engines.in_memory import choose_engine, engine_for, weights_of
from hf_rnnsearch.engines.shortlist import Shortlist
from tests.helpers import (
    END,
    EVERY_COMBINATION,
    EVERY_OPTION,
    OUTSIDE_LOOPS,
    SIZES,
    STRUCTURE,
    model_for,
    option_id,
    random_ids,
    random_model,
)

WIDE = {"embedding_size": 24, "encoder_hidden_size": 20, "hidden_size": 36, "attention_size": 28, "readout_size": 30}


def engine(name, model, precision="fp32", batch_size=3, **settings):
    return choose_engine(model, settings, name, precision, batch_size, None)


def sentences(rng, count, words=17, longest=9):
    return [[rng.randrange(4, words) for _ in range(rng.randrange(longest))] + [END] for _ in range(count)]


@torch.no_grad()
def plain(model, source, target):
    """Each token's log-probability, and α."""
    inputs = torch.tensor([[1, *target[:-1]]])
    output = model(torch.tensor([source]), decoder_input_ids=inputs, output_attentions=True)
    log_probs = output.logits[0].log_softmax(-1)[range(len(target)), target]
    return log_probs.numpy(), output.cross_attentions and output.cross_attentions[0][0, 0].numpy()


def assert_attention(found, expected, atol=1e-4):
    assert (found is None) == (expected is None)
    if expected is not None:
        np.testing.assert_allclose(found, expected, atol=atol)


def random_settings(rng):
    settings = {"num_beams": rng.choice([1, 2, 3, 5])}
    if settings["num_beams"] > 1:
        settings["length_penalty"] = rng.choice([-0.5, 0.0, 0.6, 1.0, 2.0])
        settings["early_stopping"] = rng.choice([False, True, "never"])
    settings |= rng.choice([{}, {"max_new_tokens": rng.randint(4, 9)}, {"max_length": rng.randint(5, 9)}])
    return settings | rng.choice([{}, {}, {"min_new_tokens": 3}, {"min_length": 3}])


def test_this_suite_varies_every_field_of_the_config():
    own = {field.name for field in fields(RNNSearchConfig)} - {field.name for field in fields(PreTrainedConfig)}
    no_effect = {"initialization", "dropout", "guided_alignment", "source_lang", "target_lang", "format_version"}
    no_effect.add("probe")
    tokens = {"pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"}  # fixed at 0 to 2
    assert own - no_effect - tokens == {*SIZES, *STRUCTURE, *OUTSIDE_LOOPS, "max_length_ratio"}


@pytest.mark.parametrize("options", EVERY_COMBINATION, ids=option_id)
def test_tokens_scores_and_attention_are_those_of_the_plain_model(options):
    rng = random.Random(option_id(options))
    model = random_model(
        rng.randrange(99), torch.float32, max_length_ratio=rng.choice([0.3, 0.5]), dropout=0.5, **options
    )
    model.lm_head.bias.data[END] += rng.uniform(0, 2)
    sources, settings = sentences(rng, 4), random_settings(rng)
    beams, expected = settings["num_beams"], []
    for source in sources:
        stock = model.generate(
            torch.tensor([source]),
            return_dict_in_generate=True,
            output_scores=True,
            num_return_sequences=beams,
            **settings,
        )
        rows = [row[1:] for row in stock.sequences.tolist()]
        expected.append(
            ([row[: row.index(END) + 1] if END in row else row for row in rows], stock.get("sequences_scores"))
        )

    for name in ("onnx", "torch"):
        own = engine(name, model, **settings)
        assert own.name == name
        for source, found, (tokens, scores) in zip(sources, own.search(sources, True), expected, strict=True):
            assert [one.ids for one in found] == tokens
            assert scores is None or [one.score for one in found] == pytest.approx(scores.tolist(), rel=1e-4, abs=1e-4)
            for one, scored in zip(found, own.score([(source, one.ids) for one in found]), strict=True):
                log_probs, weights = plain(model, source, one.ids)
                assert scored.log_probability == pytest.approx(log_probs.sum(), abs=1e-3)
                assert not one.is_exact or one.score * one.scale == pytest.approx(log_probs.sum(), abs=1e-3)
                assert_attention(one.weights, weights)
                assert_attention(scored.weights, weights)


@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
@pytest.mark.parametrize(("name", "precision"), [("onnx", "int8"), ("torch", "bf16")])
def test_low_precision_stays_close_to_the_plain_model(options, name, precision):
    model = random_model(dtype=torch.float32, scale=0.2, **WIDE | options)
    model.encoder.embedding.weight.data *= 4  # far outside [−1, 1]
    model.decoder.embedding.weight.data *= 4
    sources, own, errors = (
        sentences(random.Random(0), 6),
        engine(name, model, precision, num_beams=3, max_new_tokens=6),
        [],
    )
    assert own.precision == precision
    for source, (best, *_) in zip(sources, own.search(sources, True), strict=True):
        log_probs, weights = plain(model, source, best.ids)
        errors.append(abs(best.score - log_probs.mean()))
        assert_attention(best.weights, weights, atol=0.02)
    assert 1e-5 < max(errors) < 0.08


def test_int8_sums_do_not_saturate():
    model = random_model(dtype=torch.float32, scale=0.2, **WIDE)
    model.decoder.readout.bias.data[:] = 9  # every unit is 1
    model.lm_head.weight.data[5] = 0.1  # and every weight of this word is the largest that int8 has
    (scored,) = engine("onnx", model, "int8").score([([4, END], [5])])
    assert scored.log_probability == pytest.approx(plain(model, [4, END], [5])[0].sum(), abs=0.02)


def shortlisted(model, shortlist, batch_size, beams=3):
    settings = {"num_beams": beams, "decoder_start_token_id": 1, "eos_token_id": END}
    return onnx_engine(model.config.to_dict(), weights_of(model), None, settings, "int8", lambda: shortlist, batch_size)


def random_shortlist(words):
    related = np.random.default_rng(0).integers(words, size=(17, 5), dtype=np.int32)
    related[0] = 0  # padding brings no words
    return Shortlist(np.arange(12, dtype=np.int32), related)


@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_a_sentence_does_not_depend_on_its_batch(options, beams):
    model = random_model(dtype=torch.float32, scale=0.4, vocab_size=300, max_length_ratio=0.4, **WIDE | options)
    rest = np.random.default_rng(0).normal(size=(4, model.lm_head.in_features + 1)).astype(np.float32)
    sources, shortlist = sentences(random.Random(1), 40, longest=20), random_shortlist(300)._replace(rest=rest)
    alone, together = (shortlisted(model, shortlist, size, beams).search(sources, True) for size in (1, 32))
    for one, other in zip(chain(*alone), chain(*together), strict=True):
        assert one.ids == other.ids
        assert one.score == pytest.approx(other.score, rel=1e-5)
        assert_attention(one.weights, other.weights, atol=0)


def test_a_shortlist_is_the_search_of_a_model_that_has_no_other_words():
    model = random_model(dtype=torch.float32, scale=0.4, vocab_size=300, max_length_ratio=0.4, **WIDE)
    sources, shortlist = sentences(random.Random(2), 5), random_shortlist(300)
    bias = model.lm_head.bias.data.clone()
    for source, found in zip(sources, shortlisted(model, shortlist, 32).search(sources, True), strict=True):
        model.lm_head.bias.data = bias - 1e4 * torch.tensor([id not in shortlist.of(source) for id in range(300)])
        (expected,) = shortlisted(model, None, 1).search([source], True)
        assert [one.ids for one in found] == [one.ids for one in expected]
        assert [one.score for one in found] == pytest.approx([one.score for one in expected], rel=1e-4)
        assert not found[0].is_exact


def test_rest_rows_that_are_the_words_left_out_give_the_models_own_scores():
    model = random_model(dtype=torch.float32, scale=0.4, vocab_size=300, max_length_ratio=0.4, **WIDE)
    layer, shortlist = np.c_[model.lm_head.weight.data, model.lm_head.bias.data], random_shortlist(300)
    for source in sentences(random.Random(3), 5):
        rest = np.delete(layer, list(shortlist.of(source)), axis=0)
        searcher = shortlisted(model, shortlist._replace(rest=rest), 32)
        (found,) = searcher.search([source], True)
        expected = [one.log_probability / len(own.ids) for own in found for one in searcher.score([(source, own.ids)])]
        assert [one.score for one in found] == pytest.approx(expected, abs=0.03)


def test_a_beam_wider_than_the_vocabulary_finds_every_output():
    model = random_model(dtype=torch.float32, vocab_size=5)
    (found,) = engine("onnx", model, num_beams=60, max_new_tokens=2, length_penalty=0.0).search([[4, END]], True)
    outputs = [[END], *([first, second] for first in (0, 1, 3, 4) for second in range(5))]
    assert [one.ids for one in found] == sorted(outputs, key=lambda ids: -plain(model, [4, END], ids)[0].sum())


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_the_graphs_are_valid_onnx(precision):
    for graph in engine_for(random_model(dtype=torch.float32), {"num_beams": 2}, precision).graphs.values():
        parsed = onnx.load_from_string(graph())
        onnx.checker.check_model(parsed)
        assert parsed.graph.input[0].name == "input_ids"


def test_a_layer_that_the_graphs_lack_is_never_passed_over(tokenizer):
    with_layer = model_for(tokenizer)
    with_layer.decoder.extra = torch.nn.Linear(2, 2)
    for model, reason in {with_layer: "has other layers", model_for(tokenizer, pad_token_id=3): "pads with 0"}.items():
        with pytest.raises(InputError, match=reason):
            Translator(model, tokenizer, engine="onnx")
        assert Translator(model, tokenizer, precision="auto").engine == "torch"


def test_int8_is_not_used_where_it_would_clip_an_input(monkeypatch, caplog):
    """As if an edit had been exported that feeds the embeddings to a layer which does not undo their scale."""
    caplog.set_level("INFO")
    model = random_model(dtype=torch.float32)
    assert engine("onnx", model, "int8").precision == "int8"
    monkeypatch.delitem(network._READS_WORDS, "decoder.readout")
    assert engine("onnx", model, "int8").precision == "fp32"
    assert "int8 is not used" in caplog.text


def test_the_parts_were_exported_from_this_code():
    assert parts.exported()["checksum"] == parts.code_checksum(), "Run scripts/export_parts.py"


@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_the_plain_model_exports(options):
    model, ids, inputs = random_model(**options), random_ids([3, 2]), random_ids([2, 2])
    arguments = {"decoder_input_ids": inputs, "use_cache": False}
    program = torch.export.export(model, (ids,), arguments).module()
    other = random_ids([1, 3], seed=1)
    torch.testing.assert_close(program(other, **arguments).logits, model(other, **arguments).logits)
