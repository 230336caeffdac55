"""BLEU and chrF, as sacreBLEU computes them, and error rates, as jiwer does."""

from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import evaluate
import jiwer
import sacrebleu

from ..data.languages import primary
from ..runtime.errors import InputError, summary
from . import TOKENIZERS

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


def error_rates(translations: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """In percent: edits for each reference word (`wer`) and character (`cer`), and lines with any edit (`ser`)."""
    outputs, targets = ([" ".join(line.split()) for line in side] for side in (translations, references))
    wrong = sum(output != target for output, target in zip(outputs, targets, strict=True))
    rates = {"wer": jiwer.wer(targets, outputs), "cer": jiwer.cer(targets, outputs), "ser": wrong / len(targets)}
    return {name: 100 * float(rate) for name, rate in rates.items()}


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
