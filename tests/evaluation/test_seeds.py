"""Comparing systems over their seeds. Run this file to print the simulated rates that the manual gives."""

import json
import math
import shutil
import statistics

import numpy as np
import pytest

from hf_rnnsearch import InputError, compare_groups, evaluate_model
from hf_rnnsearch.evaluation.significance import Scores, half_interval, paired_bootstrap, seeds_p_value
from tests.documents.translators import translator_with
from tests.helpers import number_pairs, write_tsv


def rejections(seeds, gap=0.0, seed_spread=(0.15, 0.15), system_spread=0.0, lines=1000, trials=200):
    """How often p < 0.05 in simulated studies, where each model gets each line right or wrong.

    The log-odds of an error are the sum of the line's difficulty, the seed's luck, how the line suits the system, and
    the `gap` between the systems. About 30% of lines are wrong, and 0.1 of log-odds is 1.5 points.
    """
    rng, found = np.random.default_rng(0), 0
    resamples = rng.multinomial(lines, np.full(lines, 1 / lines), 200) - 1.0
    for _ in range(trials):
        difficulty, systems = rng.normal(-1.2, 1.5, lines), []
        for count, spread, offset in zip(seeds, seed_spread, (0, gap), strict=True):
            odds = difficulty + rng.normal(0, system_spread, lines) + rng.normal(offset, spread, (count, 1))
            wrong = 100.0 * (rng.logistic(size=odds.shape) < odds)
            systems.append(Scores(wrong.mean(1), resamples @ wrong.mean(0) / lines))
        found += seeds_p_value(*systems) < 0.05
    return found / trials


@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (2, 5)], ids=str)
def test_seeds_of_one_recipe_seldom_differ(seeds):
    assert rejections(seeds, seed_spread=(0.5, 0.5)) <= 0.05


def test_equally_good_systems_that_suit_different_lines_seldom_differ():
    assert rejections((5, 5), seed_spread=(0, 0), system_spread=3, lines=100) <= 0.07


def test_a_real_difference_is_found():
    assert rejections((3, 3), gap=0.8) > 0.9


def test_with_a_huge_test_set_it_is_the_t_test():
    first, second = (Scores(np.array(scores), np.zeros(1000)) for scores in ([1.0, 3.0], [7.0, 9.0]))
    t = 6 / math.sqrt(2)
    assert seeds_p_value(first, second) == pytest.approx(1 - t / math.sqrt(2 + t * t), abs=0.002)  # at 2 degrees
    assert half_interval(first) == pytest.approx(12.706, rel=0.05)


def test_error_rates_have_intervals_and_a_two_sided_test():
    references = ["a"] * 400
    first, second = paired_bootstrap([["b"] * count + ["a"] * (400 - count) for count in (100, 102)], references, "13a")
    for name in ("wer", "cer", "ser"):
        assert first[f"{name}_ci"] == pytest.approx(196 * math.sqrt(0.25 * 0.75 / 400), rel=0.1)
        # The two lines that differ are drawn a Poisson number of times, and 0 or over 3 is as far from 2 as 0 is.
        assert second[f"{name}_p_value"] == pytest.approx(1 - math.exp(-2) * (2 + 2 + 4 / 3), abs=0.04)


def wrong_about(*words):
    translator = translator_with(lambda text: ["door" if text.strip() in words else text])
    translator.backend.precision = "fp32"
    return translator


def test_a_group_has_the_mean_and_deviation_of_its_models(caplog):
    pairs = [(word, word) for word in ("dog", "cat", "red", "file")]
    seeds = [wrong_about("dog"), wrong_about("cat"), wrong_about("dog", "cat", "red")]
    groups = {"three": seeds, "twins": [wrong_about()] * 2, "alone": seeds[:1]}
    three, twins, alone = compare_groups(groups, pairs).values()
    assert three["ser_scores"] == [25, 25, 75]
    for name in ("chrf", "wer", "cer", "ser"):
        scores = [evaluate_model(translator, pairs)[name] for translator in seeds]
        assert (three[name], three[f"{name}_sd"]) == pytest.approx((statistics.mean(scores), statistics.stdev(scores)))
    assert three["ser_p_value"] is None and twins["ser_p_value"] > 0.05
    assert alone["ser_sd"] is alone["ser_p_value"] is None
    assert "alone has one model" in caplog.text and "Two models of twins" in caplog.text
    for mistake in ({}, {"a": []}, {"a": seeds[0]}):
        with pytest.raises(InputError, match="list of translators"):
            compare_groups(mistake, pairs)


def test_the_command_takes_groups(trained, tmp_path, command):
    run = "compare", "--test_file", write_tsv(tmp_path / "test.tsv", number_pairs(10, 5))
    both = f"{trained},{shutil.copytree(trained, tmp_path / 'copy', ignore=shutil.ignore_patterns('checkpoint*'))}"
    first, second = json.loads(command(*run, "--group", f"a={both}", "--group", f"b={trained}", "--json")[1]).values()
    assert first["bleu_scores"] == second["bleu_scores"] * 2
    printed = command(*run, "--group", f"a={both}", "--by_length")[1]
    assert f"| 1-10         | 10    | {first['bleu']:.2f} ± {first['bleu_ci']:.2f}" in printed
    row = next(line for line in printed.splitlines() if line.startswith("| chrF"))
    assert [cell.strip() for cell in row.split("|")[2:5]] == ["a", f"{first['chrf']:.2f}", "0.00"]
    for flags, error in (
        ([], "either --model"),
        (["--group", "a=x,y", "--model", "z"], "either --model"),
        (["--group", "x,y"], "a name and its models"),
        (["--group", "a=x,"], "a name and its models"),
        (["--group", "a=x,./x/"], "each of its models once"),
        (["--group", "a=x,y", "--group", "a=v,w"], "its own name"),
    ):
        status, out, err = command(*run, *flags)
        assert (status, out) == (1, "") and error in err


if __name__ == "__main__":
    cases = {
        "one recipe": {},
        "one recipe, steady": {"seed_spread": (0, 0)},
        "one recipe, unsteady": {"seed_spread": (0.5, 0.5)},
        "equally good, the first unsteady": {"seed_spread": (0.45, 0.15)},
        "equally good, on different lines": {"seed_spread": (0, 0), "system_spread": 3},
        "6 points apart": {"gap": 0.4},
        "12 points apart": {"gap": 0.8},
    }
    for title, case in cases.items():
        print(title, {seeds: rejections(seeds, trials=1000, **case) for seeds in [(2, 2), (3, 3), (5, 5), (2, 5)]})
