"""Scores a model on a test corpus."""

import logging
from typing import Any

from tqdm import tqdm

from ..data.corpus import Corpus
from ..data.report import inspect_corpus
from ..translation.translator import Translator
from .metrics import bleu_tokenizer, score_translations

logger = logging.getLogger(__name__)


def evaluate_model(translator: Translator, corpus: Corpus, tokenize: str | None = None) -> dict[str, Any]:
    """Translate the sources of `corpus` and score them against its targets.

    Args:
        translator: The model and its search settings.
        corpus: The test pairs.
        tokenize: sacreBLEU's tokenizer: by default `"13a"`, or one that suits a script without spaces.

    Returns:
        `bleu`, `chrf`, `signature`, `chrf_signature`, `pairs`, `num_beams` and `precision`.
    """
    tokenize = bleu_tokenizer(tokenize, translator.model.config.target_lang)
    report = inspect_corpus(corpus)
    report.require_pairs()
    if report.dropped:
        logger.warning(str(report))
    lines, sources, references, *_ = zip(*corpus.kept(), strict=True)
    translations = list(tqdm(translator.stream(sources, lines), total=len(sources), leave=False, disable=None))
    scores = score_translations(translations, references, tokenize)
    return scores | {"num_beams": translator.num_beams, "precision": translator.precision}
