"""Scores one model, or compares several, on a test corpus."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from ..data.corpus import Pairs, as_corpus
from ..data.languages import contradicts, direction
from ..data.report import inspect_corpus
from ..runtime.errors import InputError
from ..translation.translator import Translator
from .lengths import score_by_length
from .metrics import METRICS, bleu_tokenizer, is_too_short_for_bleu, score_translations
from .significance import paired_bootstrap, seeded_bootstrap

logger = logging.getLogger(__name__)


class _TestSet(NamedTuple):
    lines: Sequence[int]
    sources: Sequence[str]
    references: Sequence[str]
    tokenize: str
    by_length: int | None

    @classmethod
    def read(cls, corpus: Pairs, tokenize: str, by_length: int | None) -> "_TestSet":
        if by_length is not None and (isinstance(by_length, bool) or by_length < 1):
            raise InputError(f"by_length is the width of a band, such as 10; got {by_length}.")
        corpus = as_corpus(corpus)
        report = inspect_corpus(corpus)
        report.require_pairs()
        if report.dropped:
            logger.warning(str(report))
        lines, sources, references, *_ = zip(*corpus.kept(), strict=True)
        return cls(lines, sources, references, tokenize, by_length)

    def translate(self, translators: Sequence[Translator]) -> tuple[list[list[str]], dict[str, Any]]:
        """The translations by each model of one system, and what is reported beside their scores."""
        streams = (translator.stream(self.sources, line_numbers=self.lines) for translator in translators)
        outputs = [list(tqdm(stream, total=len(self.sources), leave=False, disable=None)) for stream in streams]
        if any(is_too_short_for_bleu(side, self.tokenize) for side in (*outputs, self.references)):
            logger.warning(
                "BLEU needs lines of four tokens or more, and these are shorter. Go by chrF or the error rates."
            )
        first = translators[0]
        details = {"pairs": len(self.sources), "num_beams": first.num_beams, "precision": first.precision}
        if self.by_length:
            bands = score_by_length(self.sources, outputs, self.references, self.tokenize, self.by_length)
            details["by_length"] = bands
        return outputs, details


def evaluate_model(
    translator: Translator, corpus: Pairs, *, tokenize: str | None = None, by_length: int | None = None
) -> dict[str, Any]:
    """Translate the sources of `corpus` and score them against its targets.

    Args:
        translator: The model and its search settings.
        corpus: The test pairs, from `read_corpus` or in a list.
        tokenize: sacreBLEU's tokenizer: by default `"13a"`, or one that suits a script without spaces.
        by_length: Also score each band of source lengths of this width.

    Returns:
        `bleu`, `chrf`, `signature`, `chrf_signature`, the error rates `wer`, `cer` and `ser` in percent, `pairs`,
        `num_beams`, `precision`, and perhaps the rows `by_length`. `copy` has the scores of the untranslated sources.
    """
    test = _TestSet.read(corpus, bleu_tokenizer(tokenize, translator.languages[1]), by_length)
    (translations,), details = test.translate([translator])
    copies = [translator.text_layer.masker.tags.take_out(source)[0] for source in test.sources]
    scores, copied = (score_translations(side, test.references, test.tokenize) for side in (translations, copies))
    return scores | details | {"copy": {name: copied[name] for name in METRICS}}


def _compare(
    groups: Mapping[str, Sequence[Translator]], corpus: Pairs, tokenize: str | None, by_length: int | None, seeds: bool
) -> dict[str, dict[str, Any]]:
    named = [(name, translator) for name, group in groups.items() for translator in group]
    baseline, languages = named[0][0], named[0][1].languages
    for name, translator in named:
        if contradicts(translator.languages, languages):
            first, other = direction(languages), direction(translator.languages)
            raise InputError(f"{baseline} translates {first}, and {name} {other}. Compare models of one language pair.")
    test = _TestSet.read(corpus, bleu_tokenizer(tokenize, languages[1]), by_length)
    if len({translator.precision for _, translator in named}) > 1:  # which would bias their scores
        logger.info("These models do not all run in the same precision, so all are scored in fp32.")
        groups = {name: [translator.in_fp32() for translator in group] for name, group in groups.items()}
    outputs, details = {}, {}
    for name, group in groups.items():
        logger.info(f"Translating with {name}")
        outputs[name], details[name] = test.translate(group)
        if len(set(map(tuple, outputs[name]))) < len(group):
            logger.warning(f"Two models of {name} translate every line alike. Check that each had its own --seed.")
    if seeds:
        tested = seeded_bootstrap(list(outputs.values()), test.references, test.tokenize)
    else:
        tested = paired_bootstrap([lines for (lines,) in outputs.values()], test.references, test.tokenize)
    return {name: scores | details[name] for name, scores in zip(groups, tested, strict=True)}


def compare_models(
    translators: Mapping[str, Translator], corpus: Pairs, *, tokenize: str | None = None, by_length: int | None = None
) -> dict[str, dict[str, Any]]:
    """The scores of each named translator, with a paired bootstrap test against the first.

    Each score has half the width of its 95% interval (`bleu_ci`) and a p-value (`bleu_p_value`). The test tells these
    very models apart. To compare the recipes that made them, use `compare_groups`.
    """
    if len(translators) < 2:
        raise InputError("Give at least two models to compare.")
    return _compare({name: [each] for name, each in translators.items()}, corpus, tokenize, by_length, seeds=False)


def compare_groups(
    groups: Mapping[str, Sequence[Translator]],
    corpus: Pairs,
    *,
    tokenize: str | None = None,
    by_length: int | None = None,
) -> dict[str, dict[str, Any]]:
    """As `compare_models`, for named systems that were each trained with several seeds.

    Each score is the mean over a group's models. `bleu_scores` lists them, and `bleu_sd` is their standard deviation.
    Intervals and p-values allow for the seeds as well as the sentences. A group of one model cannot be tested.
    """
    if not groups or not all(isinstance(group, Sequence) and group for group in groups.values()):
        raise InputError("Give each group a list of translators, one for each seed.")
    for name in (name for name, group in groups.items() if len(group) == 1):
        logger.warning(f"{name} has one model, so it has no deviation and cannot be tested. Train it with more seeds.")
    return _compare(groups, corpus, tokenize, by_length, seeds=True)
