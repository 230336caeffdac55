"""Estimates the chance that a translation is close to what a person would write."""

import math
from collections.abc import Sequence

from .hypotheses import Hypothesis
from .reading import Line

COPIED = 0.1  # the confidence of words that the network never saw


def _of_sentence(hypothesis: Hypothesis) -> float:
    if hypothesis.sentence.is_answered:
        return 1.0
    candidate = hypothesis.candidate
    return math.exp(candidate.score * candidate.scale / len(candidate.ids))


def confidence(line: Line, hypotheses: Sequence[Hypothesis]) -> float:
    """That of the line's most doubtful sentence."""
    if not hypotheses:
        return COPIED if any(map(str.isalpha, line.text)) else 1.0
    return min(map(_of_sentence, hypotheses))
