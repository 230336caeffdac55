"""Tells when a translation is likely to be wrong."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from .hypotheses import Hypothesis
from .masking import Masked
from .notices import Notice, quoted
from .rules import TextRules

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w+")
_MESSAGE = regex.compile(r"\w\s?\{[^{}]{0,99}\p{L}{2}")
_LONGEST_LOOP = 8  # words
_LONG_STUTTER = re.compile(r"([^\W\d_]{1,8}?)\1{5}")
# docs/benchmarks.md says how often these are right.
_MIN_WORDS, _SHORT, _VERY_SHORT = 6, 0.85, 0.45
_UNREAD, _UNREAD_SHARE = 0.15, 0.3


def _loop(text: str) -> str | None:
    """Words that come three times in a row, or a phrase of three or more that comes twice."""
    words = _TOKEN.findall(text.lower())
    has_repeats = len(set(words)) < len(words) - 1
    for size in range(1, min(_LONGEST_LOOP, len(words) // 2) + 1 if has_repeats else 0):
        run = 0
        for place in range(size, len(words)):
            run = run + 1 if words[place] == words[place - size] else 0
            if run >= (2 * size if size < 3 else size):
                return " ".join(words[place - size + 1 : place + 1])
    for word in text.split():
        if len(word) > 5 and len(word) - len(set(word)) >= 5 and (stutter := _LONG_STUTTER.search(word)):
            return stutter[1]
    return None


def _length_share(hypothesis: Hypothesis, rules: TextRules) -> float:
    """The output's length, as a share of what the corpus would give such a source."""
    source = hypothesis.sentence.source
    if rules.ratio is None:
        return len(hypothesis.candidate.ids) / len(source.ids)
    return len("".join(hypothesis.texts)) / (rules.ratio * len(source.text))


def _unread(hypothesis: Hypothesis) -> Sequence[tuple[int, int]]:
    """The source's tokens that no step looked at."""
    unread = np.flatnonzero(hypothesis.weights.sum(0) < _UNREAD)
    return [hypothesis.sentence.source.spans[token] for token in unread]


def is_short(hypothesis: Hypothesis, rules: TextRules) -> bool:
    """Whether it seems to end before much of its source is translated."""
    if hypothesis.is_short is None:
        hypothesis.is_short = _is_short(hypothesis, rules)
    return hypothesis.is_short


def _is_short(hypothesis: Hypothesis, rules: TextRules) -> bool:
    if hypothesis.is_cut or (share := _length_share(hypothesis, rules)) >= _SHORT:
        return False
    if len(_TOKEN.findall(hypothesis.sentence.source.text)) < _MIN_WORDS:
        return False
    unread = sum(end - start for start, end in _unread(hypothesis)) / len(hypothesis.sentence.source.text)
    return unread > _UNREAD_SHARE or bool(rules.ratio and share < _VERY_SHORT)


def untranslated(masked: Masked) -> list[str]:
    """Spans that may well be words to translate: messages in braces, and names where every word has a capital."""
    if not masked.spans:
        return []
    names = (span.text for span in masked.spans if span.kind == "name" and masked.casing.styled)
    return [*names, *(span.text for span in masked.spans if span.kind == "placeholder" and _MESSAGE.search(span.text))]


def doubts(hypothesis: Hypothesis, rules: TextRules) -> Iterator[Notice]:
    if hypothesis.is_cut:
        yield Notice("cut", "the output was cut at the length limit. max_new_tokens sets another.")
    if (loop := _loop(hypothesis.text)) and not _loop(hypothesis.sentence.masked.text):
        yield Notice("repeated", f"the output repeats {quoted([loop])}.")
    if hypothesis.output.added:
        yield Notice("added", f"the output has {quoted(hypothesis.output.added)}, which the source has not.")
    if hypothesis.output.dropped:
        yield Notice(
            "omitted", f"the output lacks the source's {quoted(hypothesis.output.dropped)}. keep protects more."
        )
    if not hypothesis.output.has_words and not hypothesis.is_cut:
        yield Notice("omitted", f"the model wrote no words for {quoted([hypothesis.sentence.masked.text])}.")
    elif is_short(hypothesis, rules):
        yield Notice("omitted", f"the translation of {quoted([hypothesis.sentence.masked.text])} is short.")
