"""Estimates the chance that a translation is close to what a person would write."""

import math
from collections.abc import Sequence
from operator import mul

from .evidence import Evidence, Examiner
from .hypotheses import Hypothesis
from .reading import Line
from .rules import TextRules

COPIED = 0.1  # the confidence of words that the network never saw
# For a model that has no weights of its own, and what a fit begins from. They are rounded from the fits of two models.
_DEFAULT = Evidence(4.0, -5.9, 0.45, -0.8, -0.5, -2.2, -1.2, 0.0, -2.3, -0.2, 0.0)


def weights_of(rules: TextRules) -> list[float]:
    """In the order of `Evidence`."""
    return [rules.confidence.get(name, default) for name, default in zip(Evidence._fields, _DEFAULT, strict=True)]


def _of_sentence(hypothesis: Hypothesis, examiner: Examiner) -> float:
    if hypothesis.sentence.is_answered:
        return 1.0
    logit = sum(map(mul, weights_of(examiner.rules), examiner.evidence(hypothesis)))
    return (1 + math.tanh(logit / 2)) / 2


def confidence(line: Line, hypotheses: Sequence[Hypothesis], examiner: Examiner) -> float:
    """That of the line's most doubtful sentence."""
    if not hypotheses:
        return COPIED if any(map(str.isalpha, line.text)) and not line.is_literal else 1.0
    return min(_of_sentence(hypothesis, examiner) for hypothesis in hypotheses)
