"""Fits the length penalty of a finished model on its validation pairs."""

import logging
from collections.abc import Sequence
from typing import Any

from ...evaluation.metrics import sacrebleu_metrics
from ...text.engine import Engine
from ...text.layer import TextLayer
from ..loop.running import Trained
from ..scoring import fast_translator

logger = logging.getLogger(__name__)

_PENALTIES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4)
_MIN_PAIRS = 100
_MIN_GAIN = 0.05


def fit_length_penalty(model: Any, tokenizer: Any, trained: Trained) -> dict[str, float]:
    """Give the model the penalty with the best score, and return it for the summary, if there are pairs enough."""
    pairs = trained.validation.pairs[: trained.budget.fitted_pairs]
    if (model.generation_config.num_beams or 1) == 1 or len(pairs) < _MIN_PAIRS:
        return {}
    translator = fast_translator(model, tokenizer, length_penalty=1.0)
    metric, texts = "bleu" if trained.metric == "bleu" else "chrf", [pair[1:] for pair in pairs]
    best = best_length_penalty(translator.text_layer, translator.backend, texts, metric, trained.validation.tokenize)
    model.generation_config.length_penalty = None if best == 1 else best
    return {"length_penalty": best}


def best_length_penalty(
    layer: TextLayer, engine: Engine, pairs: Sequence[tuple[str, str]], metric: str, tokenize: str
) -> float:
    """The penalty with the best `metric`. One search serves them all: each only ranks its candidates anew."""
    lines, references = [layer.read(source) for source, _ in pairs], [[target for _, target in pairs]]
    layer.search(lines, engine)
    sentences, scores = [sentence for line in lines for sentence in line.sentences], {}
    scorer = sacrebleu_metrics(tokenize)[metric]
    for penalty in _PENALTIES:
        for sentence in sentences:
            for hypothesis in sentence.hypotheses:
                old, scale = hypothesis.candidate, len(hypothesis.candidate.ids) ** penalty
                hypothesis.candidate = old._replace(score=old.score * old.scale / scale, scale=scale)
            layer.rank(sentence)
        layer.finish([sentence.hypotheses[0] for sentence in sentences])
        scores[penalty] = scorer.corpus_score([layer.write(line).text for line in lines], references).score
    best = max(scores, key=lambda penalty: scores[penalty] + (_MIN_GAIN if penalty == 1 else 0))
    logger.info(f"Length penalty {best}: validation {metric} {scores[best]:.2f}, against {scores[1.0]:.2f} with 1")
    return best
