"""Tells when a translation is likely to be wrong."""

import re
from collections.abc import Iterator

import regex

from .evidence import Examiner
from .hypotheses import Hypothesis
from .masking import Masked
from .notices import Notice, quoted
from .rules import TextRules

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w+")
_MESSAGE = regex.compile(r"\w\s?\{[^{}]{0,99}\p{L}{2}")
_LOOP = re.compile(r"(?<!\S)(?:((?:\S+ ){1,2}?)\1\1|((?:\S+ ){3,8}?)\2)")
_LONG_STUTTER = re.compile(r"([^\W\d_]{1,8}?)\1{5}")
# docs/benchmarks.md says how often these are right.
_MIN_WORDS, _SHORT, _VERY_SHORT = 6, 0.85, 0.45
_UNREAD, _UNREAD_SHARE, _LEFT_OUT = 0.15, 0.3, 0.47


def _loop(text: str) -> str | None:
    """Words that come three times in a row, or a phrase of three or more that comes twice."""
    words = _TOKEN.findall(text.lower())
    if len(set(words)) < len(words) - 1 and (loop := _LOOP.search(" ".join(words) + " ")):
        return (loop[1] or loop[2]).strip()
    for word in text.split():
        if len(word) > 5 and len(word) - len(set(word)) >= 5 and (stutter := _LONG_STUTTER.search(word)):
            return stutter[1]
    return None


def _is_short(hypothesis: Hypothesis, rules: TextRules) -> bool:
    """Whether it seems to end too soon: it is shorter than the corpus would make it, and skips much of its source."""
    source, text, tags = hypothesis.sentence.source, hypothesis.sentence.untagged, hypothesis.sentence.tag_tokens
    if len(_TOKEN.findall(text)) < _MIN_WORDS:
        return False
    if rules.ratio is None:
        share = len(hypothesis.candidate.ids) / (len(source.ids) - len(tags))
    else:
        share = len("".join(hypothesis.texts)) / (rules.ratio * len(text))
    if share >= _SHORT or hypothesis.is_cut:
        return False
    attended = enumerate(zip(source.spans, hypothesis.weights.sum(0), strict=False))
    unread = sum(end - start for token, ((start, end), weight) in attended if weight < _UNREAD and token not in tags)
    return unread > _UNREAD_SHARE * len(text) or bool(rules.ratio and share < _VERY_SHORT)


def _left_out(hypothesis: Hypothesis, examiner: Examiner) -> list[str]:
    """Main words that have no partner in the output and that no step dwelt on, if together they are enough."""
    costs = examiner.lost(hypothesis)
    enough = _LEFT_OUT * max(len(costs), 1) ** 0.25  # a long sentence has more free renderings
    if sum(costs) < enough or hypothesis.is_cut:
        return []
    doubt, source = (1 - hypothesis.weights.max(0)) * costs, hypothesis.sentence.source
    if doubt.sum() < enough:
        return []
    ends = [source.spans[token][1] for token in (doubt >= doubt.max() / 3).nonzero()[0]]
    words = (word for word in _TOKEN.finditer(source.text) if any(word.start() < end <= word.end() for end in ends))
    return [word[0] for word in words]


def untranslated(masked: Masked) -> list[str]:
    """Spans that may well be words to translate: messages in braces, and names where every word has a capital."""
    if not masked.spans:
        return []
    names = (span.text for span in masked.spans if span.kind == "name" and masked.casing.styled)
    return [*names, *(span.text for span in masked.spans if span.kind == "placeholder" and _MESSAGE.search(span.text))]


def doubts(hypothesis: Hypothesis, examiner: Examiner) -> Iterator[Notice]:
    output, source = hypothesis.output, hypothesis.sentence.masked.text
    if hypothesis.is_cut:
        yield Notice("cut", "the output was cut at the length limit. max_new_tokens sets another.")
    if (loop := _loop(hypothesis.text)) and not _loop(source):
        yield Notice("repeated", f"the output repeats {quoted([loop])}.")
    if output.added:
        yield Notice("added", f"the output has {quoted(output.added)}, which the source has not.")
    if output.dropped:
        yield Notice("omitted", f"the output lacks the source's {quoted(output.dropped)}. keep protects more.")
    if not output.has_words and not hypothesis.is_cut:
        yield Notice("omitted", f"the model wrote no words for {quoted([source])}.")
    elif words := _left_out(hypothesis, examiner):
        yield Notice("omitted", f"the output may leave out {quoted(words)}.")
    elif _is_short(hypothesis, examiner.rules):
        yield Notice("omitted", f"the translation of {quoted([source])} is short.")
