"""For any text and any model, the spans survive."""

import random
import re

import pytest
from transformers import pipeline

from hf_rnnsearch import Translator, train_tokenizer
from tests.helpers import model_for
from tests.text.engines import NO_SLOTS, RULES, TEXT, Babbling, Scripted, layer_for, translate
from tests.text.lines import assert_spans_survive, random_line

MODELS = {
    "slots": {},
    "slots and case marks": {"case_marks": True},
    "slots by words": {"tokenization": "word"},
    "no slots": {"rules": NO_SLOTS},
    "no slots, by characters": {"rules": NO_SLOTS, "tokenization": "char"},
    "format 1": {"rules": None},
    "format 1, by words": {"rules": None, "tokenization": "word"},
    "in parts": {"longest": 4},
    "whole": {"split": False},
}


@pytest.mark.parametrize("name", MODELS)
def test_spans_survive_any_output(name):
    layer = layer_for(**MODELS[name])
    for seed in range(150):
        line, spans = random_line(random.Random(seed))
        translation = translate(layer, Babbling(layer, seed, attention=seed % 4), line)
        assert_spans_survive(line, spans, translation.text)
        if layer.rules in (RULES, NO_SLOTS):
            assert sorted(re.findall(r"\d+", translation.text)) == sorted(re.findall(r"\d+", line))
        assert all(i < len(line.split()) and j < len(translation.text.split()) for i, j in translation.links)


@pytest.mark.parametrize("case_marks", [False, True])
def test_a_network_that_copies_gives_the_line_back(case_marks):
    layer = layer_for(case_marks=case_marks)
    for seed in range(150):
        line, _ = random_line(random.Random(seed))
        assert "".join(translate(layer, Scripted(layer), line).text.split()) == "".join(line.split())


@pytest.mark.parametrize("name", ["slots and case marks", "no slots, by characters", "format 1, by words", "in parts"])
def test_no_text_breaks_the_layer(name):
    layer, rng = layer_for(**MODELS[name]), random.Random(0)
    alphabet = [
        *"aB dİßǅ.!?,'\"()«»“”<>/{}%$&;:-_\\19\t\n\u00a0\u00ad\u200b\u200d\u0301\u2028\0中。…▁👍\ufdd0\ufded\U0010fffe",
        "<b>",
        "</b>",
    ]
    for seed in range(400):
        line = "".join(rng.choices(alphabet, k=rng.randrange(20)))
        output = translate(layer, Babbling(layer, seed), line).text
        assert [output.count(kept) for kept in "👍中\ufded"] == [line.count(kept) for kept in "👍中\ufded"], (
            line,
            output,
        )


@pytest.mark.parametrize(("tokenization", "attention"), [("bpe", "additive"), ("word", "none"), ("char", "additive")])
def test_spans_survive_an_untrained_model(tokenization, attention):
    tokenizer = train_tokenizer([TEXT] * 10, [TEXT] * 10, tokenization)
    model = model_for(tokenizer, attention=attention, max_length_ratio=0.5)
    lines, spans = zip(*(random_line(random.Random(seed)) for seed in range(30)), strict=True)
    outputs = Translator(model, tokenizer, num_beams=2).translate(lines)
    piped = pipeline("translation", model=model, tokenizer=tokenizer)(list(lines), num_beams=2, batch_size=8)
    assert [one["translation_text"] for one in piped] == outputs
    for case in zip(lines, spans, outputs, strict=True):
        assert_spans_survive(*case)
