"""BLEU and chrF, as sacreBLEU computes them, and error rates, as jiwer does."""

from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import evaluate
import jiwer
import numpy as np
import sacrebleu

from ..data.languages import primary
from ..runtime.errors import InputError, summary
from . import TOKENIZERS

ERROR_RATES = "wer", "cer", "ser"
METRICS = "bleu", "chrf", *ERROR_RATES
_CHINESE = "zh", "cmn", "yue", "wuu", "nan", "hak", "gan", "hsn", "lzh"
_BY_LANGUAGE = dict.fromkeys(_CHINESE, "zh") | dict.fromkeys(["ja", "th", "lo", "km", "my"], "char")


def bleu_tokenizer(tokenize: str | None, target_lang: str | None) -> str:
    """Check the tokenizer asked for, or choose one that suits the language."""
    tokenize = tokenize or _BY_LANGUAGE.get(primary(target_lang or "").split("-")[0], "13a")
    if tokenize not in TOKENIZERS:
        raise InputError(f"tokenize must be one of {', '.join(TOKENIZERS)}; got {tokenize!r}.")
    try:
        sacrebleu.BLEU(tokenize=tokenize)
    except RuntimeError as error:
        raise InputError(f"{summary(error)} Run: pip install 'sacrebleu[{tokenize[:2]}]'") from error
    return tokenize


def sacrebleu_metrics(tokenize: str) -> dict[str, Any]:
    return {"bleu": sacrebleu.BLEU(tokenize=tokenize, force=True), "chrf": sacrebleu.CHRF()}


def error_counts(translations: Sequence[str], references: Sequence[str]) -> dict[str, np.ndarray]:
    """For each error rate, a row for each line: its errors, and its reference's length."""
    rows = []
    for output, target in zip(translations, references, strict=True):
        output, target = " ".join(output.split()), " ".join(target.split())
        words, characters = jiwer.process_words(target, output), jiwer.process_characters(target, output)
        edits = [found.substitutions + found.deletions + found.insertions for found in (words, characters)]
        rows.append([(edits[0], len(target.split())), (edits[1], len(target)), (output != target, 1)])
    return dict(zip(ERROR_RATES, np.array(rows, float).swapaxes(0, 1), strict=True))


def error_rates(translations: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """In percent: edits for each reference word (`wer`) and character (`cer`), and lines with any edit (`ser`)."""
    totals = {name: counts.sum(0) for name, counts in error_counts(translations, references).items()}
    return {name: float(100 * errors / max(length, 1)) for name, (errors, length) in totals.items()}


class TranslationMetric(evaluate.Metric):
    """A local metric, because `evaluate.load` needs the network."""

    def _info(self) -> Any:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Corpus BLEU and chrF from sacreBLEU, and error rates from jiwer",
            citation="",
            features=datasets.Features({"predictions": text, "references": text}),
        )

    def _compute(self, predictions: list[str], references: list[str], tokenize: str) -> dict[str, Any]:
        bleu, chrf = sacrebleu_metrics(tokenize).values()
        return {
            "bleu": bleu.corpus_score(predictions, [references]).score,
            "chrf": chrf.corpus_score(predictions, [references]).score,
            **error_rates(predictions, references),
            "signature": str(bleu.get_signature()),
            "chrf_signature": str(chrf.get_signature()),
            "pairs": len(references),
        }


def score_translations(translations: Sequence[str], references: Sequence[str], tokenize: str = "13a") -> dict[str, Any]:
    """`bleu` and `chrf`, with their `signature` and `chrf_signature`, the `error_rates`, and the number of `pairs`."""
    with TemporaryDirectory() as cache:  # it makes a folder even so, and the Hugging Face cache may be read-only
        metric = TranslationMetric(keep_in_memory=True, cache_dir=cache)
        return metric.compute(predictions=list(translations), references=list(references), tokenize=tokenize)


def is_too_short_for_bleu(lines: Sequence[str], tokenize: str) -> bool:
    """Whether no line has four tokens, so that BLEU is zero however right they are."""
    split = sacrebleu.BLEU(tokenize=tokenize).tokenizer
    return all(len(split(line).split()) < 4 for line in lines)
