"""Scoring and aligning at the edges of what they take."""

import math

import evaluate
import pytest

from hf_rnnsearch import Aligner, InputError, Translator, evaluate_model, explain, score_pairs, train_tokenizer
from hf_rnnsearch.evaluation.metrics import bleu_tokenizer
from hf_rnnsearch.translation import likelihood


@pytest.mark.parametrize("code", ["cmn", "yue", "zh-CHS", "zh-yue", "cmn_Hans", "zh-Hant-HK"])
def test_every_chinese_is_scored_by_character(code):
    assert bleu_tokenizer(None, code) == "zh"


def test_short_lines_get_a_notice_and_scoring_needs_no_cache(trained, caplog, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path / "file" / "cache")
    translator = Translator.from_pretrained(trained)
    assert evaluate_model(translator, [("one two six four", "четыре шесть два один")])["bleu"] > 99
    assert "BLEU needs" not in caplog.text
    assert evaluate_model(translator, [("one two", "два один")])["bleu"] == 0
    assert "BLEU needs lines of four tokens" in caplog.text


def test_a_long_pair_scores_alike_in_both_engines(trained):
    pair = "one two " * 40, "два один " * 70
    onnx, torch = (next(score_pairs(Translator.from_pretrained(trained, engine=e), [pair])) for e in ("onnx", "torch"))
    assert torch == pytest.approx(onnx, rel=1e-4)


def test_a_huge_side_is_not_even_encoded(trained, monkeypatch):
    monkeypatch.setattr(likelihood, "encode_pair", None)
    assert list(score_pairs(Translator.from_pretrained(trained), [("one " * 10**6, "один")])) == [-math.inf]


def test_the_aligners_limit_is_reachable(trained, caplog):
    pairs = [("one " * count, "один") for count in (2048, 2049, 10**6)]
    assert [bool(links) for links in Aligner.from_pretrained(trained).align(pairs)][1:] == [False, False]
    assert [message[:6] for message in caplog.messages if "over 2,048" in message] == ["Pair 2", "Pair 3"]


def test_half_of_a_surrogate_pair_is_refused_everywhere(trained):
    translator, bad = Translator.from_pretrained(trained), "one \ud800"
    for call in (
        lambda: translator.translate([bad]),
        lambda: list(score_pairs(translator, [("one", bad)])),
        lambda: list(Aligner.from_pretrained(trained).align([("one", bad)])),
        lambda: evaluate_model(translator, [("one", bad)]),
        lambda: explain(translator, "one", bad),
        lambda: train_tokenizer([bad], ["a"]),
    ):
        with pytest.raises(InputError, match="half of a"):
            call()
