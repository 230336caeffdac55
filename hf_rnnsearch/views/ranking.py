"""The outputs that a search ended with, and why they stand in their order."""

from collections.abc import Sequence
from typing import NamedTuple

from ..text.layer import Line, TextLayer, text_key


class Ranked(NamedTuple):
    text: str
    log_probability: float
    tokens: int
    score: float  # what the search ranks by
    remark: str  # what else moved it


def ranking(layer: TextLayer, line: Line, log_probabilities: Sequence[float]) -> list[Ranked]:
    """One row for each different output of a line of one sentence, in the order in which the layer put them."""
    hypotheses, rows = line.sentences[0].hypotheses, dict[str, Ranked]()
    is_reranked = layer.rules.from_training
    for rank, (hypothesis, log_probability) in enumerate(zip(hypotheses, log_probabilities, strict=True)):
        text, candidate = layer.write(line, rank).text, hypothesis.candidate
        if (key := text_key(text)) in rows:
            if is_reranked and hypothesis.is_repeat and not rows[key].remark:
                rows[key] = rows[key]._replace(remark="also has the probability of its other spellings")
            continue
        remark = ""
        if hypothesis.output.faults:
            remark = "broke a protected span"
        elif layer.rules.reranking:
            remark = f"loses {layer.examiner.loss(hypothesis):.2f} for unmatched words"
        rows[key] = Ranked(text, log_probability, len(candidate.ids), log_probability / candidate.scale, remark)
    return list(rows.values())
