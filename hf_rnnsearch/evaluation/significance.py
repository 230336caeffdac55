"""Confidence intervals and p-values: over the test sentences, and over the seeds of training runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .metrics import ERROR_RATES, METRICS, error_counts, sacrebleu_metrics

Lines = Sequence[str]

_RESAMPLES, _SEED = 1000, 12345  # sacreBLEU's, so that its command gives the same figures
_SEED_DRAWS = 100  # for each resample


class Scores(NamedTuple):
    """One metric for the models of one system."""

    actual: np.ndarray  # each model's score on the test set
    shifts: np.ndarray  # for each resample of the test set, how far it moves the mean of these scores


def _resampled_totals(counts: np.ndarray) -> np.ndarray:
    """The sum of the rows, and then that of each resample. Every call draws the same rows, which pairs the models."""
    rng, size = np.random.default_rng(_SEED), len(counts)
    resampled = [np.bincount(rng.integers(size, size=size), minlength=size) @ counts for _ in range(_RESAMPLES)]
    return np.array([counts.sum(0), *resampled])


def _bootstrap(outputs: Sequence[Lines], references: Lines, metrics: dict[str, Any]) -> dict[str, Scores]:
    tables: dict[str, list[Any]] = {name: [] for name in METRICS}
    for lines in outputs:
        for name, metric in metrics.items():  # sacreBLEU's own test uses these two methods, but hides its resamples
            totals = _resampled_totals(np.array(metric._extract_corpus_statistics(lines, [references]), float))
            tables[name].append([metric._compute_score_from_stats(row).score for row in totals.tolist()])
        for name, counts in error_counts(lines, references).items():
            errors, lengths = _resampled_totals(counts).T
            tables[name].append(100 * errors / lengths)
    arrays = {name: np.array(table) for name, table in tables.items()}
    return {name: Scores(table[:, 0], (table[:, 1:] - table[:, :1]).mean(0)) for name, table in arrays.items()}


def _with_seed_noise(shifts: np.ndarray, variance: float, degrees_of_freedom: float) -> np.ndarray:
    """Adds the error of a mean over a few seeds, which follows Student's t, to that of the test set."""
    noise = np.random.default_rng(_SEED).standard_t(degrees_of_freedom, (_SEED_DRAWS, len(shifts)))
    return (shifts + np.sqrt(variance) * noise).ravel()


def half_interval(scores: Scores) -> float:
    """Half the width of the mean score's 95% interval."""
    shifts, seeds = scores.shifts, len(scores.actual)
    if seeds > 1:
        shifts = _with_seed_noise(shifts, scores.actual.var(ddof=1) / seeds, seeds - 1)
    ordered, tail = np.sort(shifts), len(shifts) // 40
    return float(ordered[-tail - 1] - ordered[tail]) / 2


def _share_reaching(by_chance: np.ndarray, difference: float) -> float:
    """One is added, as a p-value of zero cannot be known. The margin makes a tie count despite rounding."""
    return float(np.sum(by_chance >= abs(difference) - 1e-9) + 1) / (len(by_chance) + 1)


def _models_p_value(first: Scores, second: Scores, name: str) -> float:
    difference, shifts = second.actual[0] - first.actual[0], second.shifts - first.shifts
    if name in ERROR_RATES or not difference:
        return _share_reaching(abs(shifts), difference)
    gaps = abs(difference + shifts)  # as sacreBLEU has it
    return _share_reaching(gaps - gaps.mean(), difference)


def seeds_p_value(first: Scores, second: Scores) -> float | None:
    """How often other seeds and other sentences would part two equally good systems by as much as these differ.

    The seeds' part is Welch's t-test. That rejects too often if the smaller group's few scores happen to lie close
    together, so its variance is raised to the pooled one where that is larger.
    """
    sizes = np.array([len(first.actual), len(second.actual)])
    if sizes.min() < 2:
        return None
    variances = np.array([first.actual.var(ddof=1), second.actual.var(ddof=1)]) + 1e-12  # the seeds may all tie
    errors, pooled = variances / sizes, np.average(variances, weights=sizes - 1) * np.sum(1 / sizes)
    degrees_of_freedom = errors.sum() ** 2 / np.sum(errors**2 / (sizes - 1))
    by_chance = _with_seed_noise(second.shifts - first.shifts, max(errors.sum(), pooled), degrees_of_freedom)
    return _share_reaching(abs(by_chance), second.actual.mean() - first.actual.mean())


def _summaries(
    systems: Sequence[Sequence[Lines]], references: Lines, tokenize: str, by_seed: bool
) -> list[dict[str, Any]]:
    metrics, rows = sacrebleu_metrics(tokenize), []
    scored = [_bootstrap(outputs, references, metrics) for outputs in systems]
    for system in scored:
        row: dict[str, Any] = {}
        for name, scores in system.items():
            row |= {name: float(scores.actual.mean()), f"{name}_ci": half_interval(scores), f"{name}_p_value": None}
            if system is not scored[0]:
                pair = scored[0][name], scores
                row[f"{name}_p_value"] = seeds_p_value(*pair) if by_seed else _models_p_value(*pair, name)
            if by_seed:
                row[f"{name}_sd"] = float(scores.actual.std(ddof=1)) if len(scores.actual) > 1 else None
                row[f"{name}_scores"] = scores.actual.tolist()
        for key, metric in zip(("signature", "chrf_signature"), metrics.values(), strict=True):
            (signature := metric.get_signature()).info.update(bs=_RESAMPLES, seed=_SEED)
            row[key] = str(signature)
        rows.append(row)
    return rows


def paired_bootstrap(systems: Sequence[Lines], references: Lines, tokenize: str) -> list[dict[str, Any]]:
    """For each model's output and each metric: the score, half the width of its 95% interval (`_ci`), and `_p_value`.

    The p-value is for the difference from the first model, which itself has None.
    """
    return _summaries([[lines] for lines in systems], references, tokenize, by_seed=False)


def seeded_bootstrap(systems: Sequence[Sequence[Lines]], references: Lines, tokenize: str) -> list[dict[str, Any]]:
    """As `paired_bootstrap`, for systems that have an output for each seed. It adds their `_scores` and `_sd`."""
    return _summaries(systems, references, tokenize, by_seed=True)
