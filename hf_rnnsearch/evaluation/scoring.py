"""Scores one model, or compares several, on a test corpus."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from ..data.corpus import Pairs, as_corpus
from ..data.languages import contradicts
from ..data.report import inspect_corpus
from ..runtime.errors import InputError
from ..translation.translator import Translator
from .lengths import score_by_length
from .metrics import bleu_tokenizer, error_rates, is_too_short_for_bleu, score_translations
from .significance import paired_bootstrap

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

    def translate(self, translator: Translator) -> tuple[list[str], dict[str, Any]]:
        """The translations, and what is reported beside their scores."""
        stream = translator.stream(self.sources, line_numbers=self.lines)
        translations = list(tqdm(stream, total=len(self.sources), leave=False, disable=None))
        if any(is_too_short_for_bleu(side, self.tokenize) for side in (translations, self.references)):
            logger.warning(
                "BLEU needs lines of four tokens or more, and these are shorter. Go by chrF or the error rates."
            )
        notes = {"pairs": len(translations), "num_beams": translator.num_beams, "precision": translator.precision}
        if self.by_length:
            bands = score_by_length(self.sources, translations, self.references, self.tokenize, self.by_length)
            notes["by_length"] = bands
        return translations, notes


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
        `num_beams`, `precision`, and perhaps the rows `by_length`.
    """
    test = _TestSet.read(corpus, bleu_tokenizer(tokenize, translator.languages[1]), by_length)
    translations, notes = test.translate(translator)
    return score_translations(translations, test.references, test.tokenize) | notes


def compare_models(
    translators: Mapping[str, Translator], corpus: Pairs, *, tokenize: str | None = None, by_length: int | None = None
) -> dict[str, dict[str, Any]]:
    """As `evaluate_model` for each named translator, with a paired bootstrap test against the first.

    BLEU and chrF each gain half the width of their 95% interval (`bleu_ci`) and a p-value (`bleu_p_value`).
    """
    if len(translators) < 2:
        raise InputError("Give at least two models to compare.")
    languages = {name: one.languages for name, one in translators.items()}
    baseline = next(iter(translators))
    for name, pair in languages.items():
        if contradicts(pair, languages[baseline]):
            first, other = (" to ".join(map(str, languages[each])) for each in (baseline, name))
            raise InputError(f"{baseline} translates {first}, and {name} {other}. Compare models of one language pair.")
    test = _TestSet.read(corpus, bleu_tokenizer(tokenize, languages[baseline][1]), by_length)
    if len({translator.precision for translator in translators.values()}) > 1:  # which would bias their scores
        logger.info("These models do not all run in the same precision, so all are scored in fp32.")
        translators = {name: translator.in_fp32() for name, translator in translators.items()}
    translated = []
    for name, translator in translators.items():
        logger.info(f"Translating with {name}")
        translated.append(test.translate(translator))
    systems, notes = zip(*translated, strict=True)
    tested = paired_bootstrap(systems, test.references, test.tokenize)
    return {
        name: scores | error_rates(lines, test.references) | details
        for name, scores, lines, details in zip(translators, tested, systems, notes, strict=True)
    }
