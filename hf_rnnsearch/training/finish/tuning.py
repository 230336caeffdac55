"""Fits how a finished model ranks its candidates, and how sure it is of them, on its validation pairs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...evaluation.metrics import sacrebleu_metrics
from ...model.torch_engine import copied_sides
from ...text.confidence import weights_of
from ...text.evidence import Evidence
from ...text.layer import Line, TextLayer
from ...text.tokens import Vocabulary
from ..loop.running import Trained
from ..scoring import fast_translator
from .partners import SampledLinks, with_partners

logger = logging.getLogger(__name__)

_PENALTIES = (1.0, 0.0, 0.2, 0.4, 0.6, 0.8, 1.2, 1.4)
_RERANKINGS = (0.1, 0.2, 0.4, 0.8)
_MIN_PAIRS = 100
_MIN_GAIN = 0.05
_RERANKING_GAIN = 5  # over the square root of the number of pairs, so that luck seldom gives it
CLOSE = 50  # chrF
_PRIOR = 0.3  # how firmly the weights of the confidence are held to what they were


def tune(model: Any, tokenizer: Any, trained: Trained, links: SampledLinks) -> dict[str, float]:
    """Change the model's length penalty and the tokenizer's rules. Returns what the run's summary says of that."""
    pairs, rules = trained.validation.pairs[: trained.budget.fitted_pairs], tokenizer.text_rules
    sides = copied_sides(tokenizer)
    spells = Vocabulary(sides[0]).by_characters
    if rules and rules.from_training and not spells and (rules.source_partners or len(pairs) >= _MIN_PAIRS):
        tokenizer.text_rules = with_partners(rules, links, *sides)
    if len(pairs) < _MIN_PAIRS:
        return {}
    has_beam, found = (model.generation_config.num_beams or 1) > 1, {}
    translator = fast_translator(model, tokenizer, **{"length_penalty": 1.0} if has_beam else {})
    layer, references = translator.text_layer, [pair[2] for pair in pairs]
    layer.search(lines := [layer.read(pair[1]) for pair in pairs], translator.backend)
    if has_beam:
        metric = "bleu" if trained.metric == "bleu" else "chrf"
        penalty, reranking = best_ranking(layer, lines, references, metric, trained.validation.tokenize)
        model.generation_config.length_penalty = None if penalty == 1 else penalty
        found = {"length_penalty": penalty, "reranking": reranking}
    if rules:
        confidence = fit_confidence(layer, lines, references)
        tokenizer.text_rules = replace(tokenizer.text_rules, reranking=found.get("reranking", 0), confidence=confidence)
    return found


def best_ranking(
    layer: TextLayer, lines: Sequence[Line], references: Sequence[str], metric: str, tokenize: str
) -> tuple[float, float]:
    """The length penalty and the reranking with the best `metric`. The searched `lines` are left so ranked."""
    sentences = [sentence for line in lines for sentence in line.sentences]
    scorer, examiner = sacrebleu_metrics(tokenize)[metric], layer.examiner

    def score(penalty: float, reranking: float) -> float:
        examiner.rules = replace(examiner.rules, reranking=reranking)
        for sentence in sentences:
            for hypothesis in sentence.hypotheses:
                old, scale = hypothesis.candidate, len(hypothesis.candidate.ids) ** penalty
                hypothesis.candidate = old._replace(score=old.score * old.scale / scale, scale=scale)
            layer.rank(sentence)
        layer.finish([sentence.hypotheses[0] for sentence in sentences])
        return scorer.corpus_score([layer.write(line).text for line in lines], [references]).score

    scores = {(penalty, 0.0): score(penalty, 0) for penalty in _PENALTIES}
    best = plain = max(scores, key=lambda each: scores[each] + _MIN_GAIN * (each[0] == 1))
    if layer.rules.from_training:
        scores |= {(plain[0], weight): score(plain[0], weight) for weight in _RERANKINGS}
        if max(scores.values()) > scores[plain] + _RERANKING_GAIN / len(lines) ** 0.5:
            best = max(scores, key=scores.__getitem__)
    logger.info(
        f"Length penalty {best[0]}, reranking {best[1]}: validation {metric} {score(*best):.2f}, "
        f"against {scores[plain]:.2f} without reranking and {scores[1, 0]:.2f} with a penalty of 1"
    )
    return best


def fit_confidence(layer: TextLayer, lines: Sequence[Line], references: Sequence[str]) -> dict[str, float]:
    """A logistic regression, by Newton's method, on the lines that the network translated as one sentence."""
    chrf, rows, close = sacrebleu_metrics("none")["chrf"], [], []
    for line, reference in zip(lines, references, strict=True):
        if len(line.sentences) == 1 and not line.sentences[0].is_answered:
            text = layer.write(line).text
            rows.append(layer.examiner.evidence(line.sentences[0].hypotheses[0]))
            is_exact = text.split() == reference.split()
            close.append(
                is_exact or (not layer.source.by_characters and chrf.sentence_score(text, [reference]).score >= CLOSE)
            )
    evidence, prior = np.reshape(rows, (-1, len(Evidence._fields))), np.array(weights_of(layer.rules))
    weights = np.zeros_like(prior)  # from where the method cannot overshoot
    for _ in range(25):
        chances = (1 + np.tanh(evidence @ weights / 2)) / 2
        slope = evidence.T @ (chances - np.array(close, float)) + _PRIOR * (weights - prior)
        curvature = (evidence.T * chances * (1 - chances)) @ evidence + _PRIOR * np.eye(len(prior))
        weights -= np.linalg.solve(curvature, slope)
    return dict(zip(Evidence._fields, weights.round(3).tolist(), strict=True))
