"""Chooses among a sentence's candidates."""

import math
import re
import unicodedata
from collections.abc import Sequence

from .characters import INVISIBLE
from .engine import Candidate
from .evidence import Examiner
from .hypotheses import Hypothesis, Sentence
from .tokens import END

_READS_THE_SAME = str.maketrans("’‘“”", "''\"\"", INVISIBLE)
_SPACE_BY_MARK = re.compile(r" (?=[?!:;»])|(?<=«) ")


def text_key(text: str) -> str:
    """The same for texts that differ only in their spaces or their kind of apostrophe."""
    return _SPACE_BY_MARK.sub("", " ".join(unicodedata.normalize("NFC", text).translate(_READS_THE_SAME).split()))


def _joint_score(candidates: Sequence[Candidate]) -> float:
    """The first one's score, had it the probability of them all."""
    first = candidates[0]
    if len(candidates) == 1 or not first.score:  # sampling gives no scores
        return first.score
    sums = [each.score * each.scale for each in candidates]
    if (top := max(sums)) == -math.inf:
        return top
    return (top + math.log(sum([math.exp(each - top) for each in sums]))) / first.scale


def _is_empty(hypothesis: Hypothesis) -> bool:
    """No pair with an empty target is learned, so that is never the answer."""
    return hypothesis.candidate.ids == [END]


def rank(sentence: Sentence, examiner: Examiner) -> None:
    """Put first the candidates that keep the spans, and mark those that read as a better one does.

    If the model was trained through the layer, that better one also takes their probability, and each loses the
    rules' `reranking` times its shortfall. Any other model ranks its candidates as `generate()` does.
    """
    if len(sentence.hypotheses) == 1:
        return
    hypotheses = sorted(sentence.hypotheses, key=lambda hypothesis: -hypothesis.candidate.score)
    groups, alike, rules = dict[str, list[Candidate]](), {}, examiner.rules
    for hypothesis in hypotheses:
        hypothesis.is_repeat = (key := text_key(hypothesis.text)) in groups
        alike[hypothesis] = group = groups.setdefault(key, [])
        if hypothesis.output.harm:  # it reads alike only because it was mended
            alike[hypothesis] = group = []
        group.append(hypothesis.candidate)

    def order(hypothesis: Hypothesis) -> tuple[bool, int, float]:
        if not rules.from_training:
            return False, hypothesis.output.harm, 0.0
        return (
            hypothesis.is_repeat or _is_empty(hypothesis),
            hypothesis.output.harm,
            examiner.loss(hypothesis) - _joint_score(alike[hypothesis]),
        )

    sentence.hypotheses = sorted(hypotheses, key=order)
    terms = {span.text for span in sentence.masked.spans if span.kind == "term"}
    broken = [text for text in hypotheses[0].output.faults if text not in terms]
    sentence.passed_over = [] if sentence.hypotheses[0].output.faults else broken


def choose_best(sentence: Sentence, examiner: Examiner) -> None:
    """As `rank`, for the first place alone. No other is checked if the search's best is sound and stays ahead."""
    sentence.hypotheses.sort(key=lambda hypothesis: -hypothesis.candidate.score)
    best, *others = sentence.hypotheses
    if others and (best.output.harm or (examiner.rules.from_training and _is_overtaken(best, others, examiner))):
        rank(sentence, examiner)


def _is_overtaken(best: Hypothesis, others: Sequence[Hypothesis], examiner: Examiner) -> bool:
    """Whether another wins by reranking, or some others read alike and are together likelier than the best."""
    candidates, score = [other.candidate for other in others], best.candidate.score - examiner.loss(best)
    if _is_empty(best) or any(
        other.candidate.score > score < other.candidate.score - examiner.loss(other) for other in others
    ):
        return True
    rest = sum([math.exp(each.score * each.scale) for each in candidates])
    if rest and all(math.log(rest) / each.scale < score for each in candidates):
        return False
    if len({other.target.checksum(other.candidate.ids) for other in others}) == len(others):
        return False
    groups: dict[str, list[Candidate]] = {}
    for other in others:
        groups.setdefault(text_key("".join(other.texts)), []).append(other.candidate)
    return any(len(group) > 1 and _joint_score(group) > score for group in groups.values())
