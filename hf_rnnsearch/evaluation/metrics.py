"""BLEU and chrF, as sacreBLEU computes them."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import sacrebleu

from ..data.languages import primary
from ..errors import InputError, summary

# Those of sacreBLEU's tokenizers that download nothing.
TOKENIZERS = ("13a", "none", "intl", "zh", "char", "ja-mecab", "ko-mecab")
_BY_LANGUAGE = {"zh": "zh"} | dict.fromkeys(["ja", "th", "lo", "km", "my"], "char")


def bleu_tokenizer(tokenize: str | None, target_lang: str | None) -> str:
    """Check the tokenizer asked for, or choose one that suits the language."""
    tokenize = tokenize or _BY_LANGUAGE.get(primary(target_lang or ""), "13a")
    if tokenize not in TOKENIZERS:
        raise InputError(f"tokenize must be one of {', '.join(TOKENIZERS)}; got {tokenize!r}.")
    try:
        sacrebleu.BLEU(tokenize=tokenize)
    except RuntimeError as error:
        raise InputError(f"{summary(error)} Run: pip install 'sacrebleu[{tokenize[:2]}]'") from error
    return tokenize


class TranslationMetric(evaluate.Metric):
    """A local metric, because `evaluate.load` needs the network."""

    def _info(self) -> Any:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Corpus BLEU and chrF from sacreBLEU",
            citation="",
            features=datasets.Features({"predictions": text, "references": text}),
        )

    def _compute(self, predictions: list[str], references: list[str], tokenize: str) -> dict[str, Any]:
        bleu, chrf = sacrebleu.BLEU(tokenize=tokenize, force=True), sacrebleu.CHRF()
        return {
            "bleu": bleu.corpus_score(predictions, [references]).score,
            "chrf": chrf.corpus_score(predictions, [references]).score,
            "signature": str(bleu.get_signature()),
            "chrf_signature": str(chrf.get_signature()),
            "pairs": len(references),
        }


def score_translations(translations: Sequence[str], references: Sequence[str], tokenize: str = "13a") -> dict[str, Any]:
    """`bleu` and `chrf`, with their `signature` and `chrf_signature`, and the number of `pairs`."""
    metric = TranslationMetric(keep_in_memory=True)
    return metric.compute(predictions=list(translations), references=list(references), tokenize=tokenize)
