import json
import random
import re
import shutil
from functools import cache

import pytest
import sacrebleu
from PIL import Image

from hf_rnnsearch import (
    InputError,
    Translator,
    bundled_model,
    compare_models,
    evaluate_model,
    plot_by_length,
    read_corpus,
)
from hf_rnnsearch.evaluation.lengths import score_by_length
from hf_rnnsearch.evaluation.metrics import error_rates
from hf_rnnsearch.evaluation.significance import paired_bootstrap
from tests.helpers import model_for, number_pairs, run_python, write_tsv


def noisy(lines, rate, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choice(["x", "", "y y"]) if rng.random() < rate else w for w in s.split()) for s in lines]


@cache
def distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))


@pytest.mark.parametrize("seed", range(3))
def test_error_rates_are_edit_distances(seed):
    references = [target for _, target in number_pairs(20, seed)]
    outputs = ["", *noisy(references[1:], 0.3, seed)]
    pairs = [(tuple(a.split()), tuple(b.split())) for a, b in zip(outputs, references, strict=True)]
    assert error_rates(outputs, references) == pytest.approx(
        {
            "wer": 100 * sum(distance(a, b) for a, b in pairs) / sum(len(b) for _, b in pairs),
            "cer": 100 * sum(distance(" ".join(a), " ".join(b)) for a, b in pairs) / len("".join(references)),
            "ser": 100 * sum(a != b for a, b in pairs) / 20,
        }
    )


def test_the_bootstrap_is_that_of_the_sacrebleu_command(tmp_path):
    references = [target for _, target in number_pairs(80)]
    systems = [noisy(references, 0.2, 0), noisy(references, 0.25, 1)]
    for name, lines in zip("abr", [*systems, references], strict=True):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    flags = "r -i a b -m bleu chrf --paired-bs --quiet --format text --width 3"
    printed = run_python("-m", "sacrebleu", *flags.split(), cwd=tmp_path, PYTHONUTF8="1")
    ours = paired_bootstrap(systems, references, "13a")
    scores = [(f"{row[name]:.3f}", f"{row[f'{name}_ci']:.3f}") for row in ours for name in ("bleu", "chrf")]
    assert re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", printed) == scores
    assert re.findall(r"p = ([\d.]+)", printed) == [f"{ours[1][f'{name}_p_value']:.4f}" for name in ("bleu", "chrf")]


def test_a_system_does_not_differ_from_itself():
    references = [target for _, target in number_pairs(30)]
    _, same = paired_bootstrap([noisy(references, 0.2, 0)] * 2, references, "13a")
    assert same["bleu_p_value"] == same["chrf_p_value"] == 1


def test_bands_split_the_corpus_by_length():
    sources = ["w " * length for length in (1, 10, 10, 11, 31, 40)]
    references = [f"a b c d e {n}" for n in range(6)]
    outputs = noisy(references, 0.2, 0)
    bands = score_by_length(sources, [outputs], references, "13a", 10)
    assert [(b["shortest"], b["longest"], b["pairs"]) for b in bands] == [(1, 10, 3), (11, 20, 1), (31, 40, 2)]
    assert bands[2]["bleu"] == pytest.approx(sacrebleu.corpus_bleu(outputs[4:], [references[4:]]).score)
    letters = score_by_length(["ab", "abc", "早上好吗"], [["a"] * 3], ["a"] * 3, "13a", 2)
    assert [(b["unit"], b["longest"], b["pairs"]) for b in letters] == [("characters", 2, 1), ("characters", 4, 2)]


def test_compare_scores_every_model_in_the_same_precision(tmp_path, command):
    slow, corpus = (
        shutil.copytree(fast := bundled_model(), tmp_path / "slow"),
        write_tsv(tmp_path / "test.tsv", number_pairs(5)),
    )
    settings = json.loads((slow / "generation_config.json").read_text()) | {"bad_words_ids": [[4, 4, 4, 4]]}
    (slow / "generation_config.json").write_text(json.dumps(settings))  # which only the torch engine serves
    for models, precision in (((fast, fast), "int8"), ((fast, slow), "fp32")):
        results = json.loads(command("compare", "--model", *models, "--test_file", corpus, "--json")[1])
        assert [scores["precision"] for scores in results.values()] == [precision] * 2


def test_evaluate_by_length_with_a_plot(trained, tmp_path, command):
    corpus, plot = write_tsv(tmp_path / "test.tsv", number_pairs(30, 5)), tmp_path / "plot.png"
    run = "evaluate", "--model", trained, "--test_file", corpus
    scores = json.loads(command(*run, "--json", "--by_length", 2, "--plot", plot)[1])
    assert [band["longest"] for band in scores["by_length"]] == [2, 4, 6] and scores["wer"] < 10
    assert Image.open(plot).width > 500
    assert "| 1-10 " in command(*run, "--by_length")[1]
    for flags in (["--plot", tmp_path / "a.txt"], ["--plot", tmp_path / "no" / "a.png"], ["--by_length", 0]):
        assert command(*run, *flags)[:2] == (1, "")


def test_evaluate_shows_the_score_of_copying_the_source(trained, tmp_path, command):
    sources, references = ["one two six four", "two one"], ["one two six four", "два один"]
    corpus = write_tsv(tmp_path / "a.tsv", zip(sources, references, strict=True))
    run = "evaluate", "--model", trained, "--test_file", corpus
    copied, bleu = json.loads(command(*run, "--json")[1])["copy"], sacrebleu.corpus_bleu(sources, [references]).score
    assert (copied["bleu"], copied["wer"], copied["ser"]) == pytest.approx((bleu, 100 / 3, 50))
    assert f"Copying the source would score BLEU {bleu:.2f}" in command(*run)[1]


def test_compare_tells_a_trained_model_from_a_random_one(trained, tmp_path, command):
    tokenizer, poor = Translator.from_pretrained(trained).tokenizer, tmp_path / "_$a|b$"
    model_for(tokenizer).save_pretrained(poor)
    tokenizer.save_pretrained(poor)
    run = "compare", "--test_file", write_tsv(tmp_path / "test.tsv", number_pairs(30, 5)), "--model", trained
    first, second, third = json.loads(command(*run, "--model", poor, trained, "--json")[1]).values()
    assert first["bleu"] > 80 > 20 > second["bleu"] and second["bleu_p_value"] < 0.01
    assert first["bleu_p_value"] is None and third["bleu_p_value"] == 1
    status, out, err = command(*run, "--model", poor, "--plot", tmp_path / "plot.svg")
    assert err.index(f"Translating with {poor}") < err.index("cut at the length limit")
    assert status == 0 and f"{second['bleu']:.2f} ± {second['bleu_ci']:.2f} (p = 0.001)" in out
    assert "_$a|b$" in (tmp_path / "plot.svg").read_text()
    assert "tells models apart, not recipes" in out and f"{second['ser']:.2f} ± {second['ser_ci']:.2f} (p" in out
    assert "at least two" in command(*run)[2]


def test_other_languages_and_missing_bands_are_refused(tokenizer, tmp_path):
    translators = {code: Translator(model_for(tokenizer, target_lang=code), tokenizer) for code in ("fr", "de")}
    with pytest.raises(InputError, match="one language pair"):
        compare_models(translators, read_corpus(write_tsv(tmp_path / "a.tsv", number_pairs(3))))
    with pytest.raises(InputError, match="by_length"):
        plot_by_length({"a": {"bleu": 1}}, tmp_path / "a.png")


def test_pairs_in_memory_score_as_their_file_does(trained, tmp_path):
    translator, pairs = Translator.from_pretrained(trained), [*number_pairs(9), ("one", " "), ("two", "три")]
    wanted = evaluate_model(translator, read_corpus(write_tsv(tmp_path / "a.tsv", pairs)))
    assert evaluate_model(translator, iter(pairs)) == wanted and wanted["pairs"] == 10
    for mistake in (tmp_path / "a.tsv", "ab", ["en", "fr"], [("a", None)], [("a", "b", "c")]):
        with pytest.raises(InputError, match=r"Pair 1 is not two strings.*read_corpus"):
            evaluate_model(translator, mistake)
