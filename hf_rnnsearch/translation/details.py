"""The score and links of a line, from those of its sentences."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..model.links import Link, Sentence, score_and_link, word_spans
from .sentences import join_sentences


class Translation(NamedTuple):
    """One line's translation."""

    text: str
    score: float  # its log-probability, summed over its sentences
    links: list[Link]  # a word of the line and a word of `text`; none if the model has no attention


def join_details(model: Any, line: str, sources: Sequence[Sentence], targets: Sequence[Sentence]) -> Translation:
    """Join the translations of the sentences that `line` was cut into."""
    text = join_sentences([target.text for target in targets])
    total, links = 0.0, set()
    numbers = _word_numbers(line, sources), _word_numbers(text, targets)
    for source, target, source_words, target_words in zip(sources, targets, *numbers, strict=True):
        score, found = score_and_link(model, source, target)
        total += score
        links |= {(source_words[j], target_words[i]) for j, i in found}
    return Translation(text, total, sorted(links))


def _word_numbers(whole: str, parts: Sequence[Sentence]) -> Iterator[list[int]]:
    """Each part's words as words of the whole. Where no space lies between two parts, they share one."""
    ends, place = [end for _, end in word_spans(whole)], 0
    for part in parts:
        place = whole.index(part.text, place)
        yield [bisect_right(ends, place + start) for start, _ in word_spans(part.text)]
        place += len(part.text)
