"""An output as fragments that remember where they came from, and the places in it that suit a span."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from .characters import LETTER
from .spans import SILENT_ROLES, Span

_INSIDE_WORD = regex.compile(rf"{LETTER}|[\p{{N}}'’-]", regex.V1)
_CLOSING = regex.compile(r"[\s\p{Term}…]")
_ENDING = regex.compile(rf"(?r){_CLOSING.pattern}*+")
# In an outline that has a NUL for each span. A space is one boundary, at its start.
_BOUNDARY = regex.compile(
    rf"(?=\0)|(?<=['’])|(?<!\s)(?:(?<!{_INSIDE_WORD.pattern})|(?!{_INSIDE_WORD.pattern}))", regex.V1
)
_QUOTE = regex.compile(r"\p{Quotation_Mark}")
_NEIGHBOUR_GAIN = 1.5  # for a place beside the punctuation that the span has beside it, in tokens of attention
_OUTSIDE_COST = 0.7  # of attention outside a pair, for a token inside it
_TRESPASS_COST = 1000  # more than attention can outweigh
_MIN_SUBSTITUTED = 0.3  # tokens of attention


@dataclass(eq=False, slots=True)
class Fragment:
    """A character that the network wrote at one `step`, or a whole protected `span`."""

    text: str
    step: int | None = None
    span: Span | None = None

    @property
    def is_word(self) -> bool:
        """Whether it is part of a word, or a span that reads as one."""
        return self.span.kind != "tag" and self.span.role not in SILENT_ROLES if self.span else self.text.isalnum()


def text_of(fragments: Sequence[Fragment]) -> str:
    return "".join([fragment.text for fragment in fragments])


@dataclass
class Attention:
    """Where in the source each step looked."""

    weights: np.ndarray  # [steps, source tokens], without the end token, which draws weight that says nothing
    places: np.ndarray  # [source tokens], in the sentence

    def share(self, fragments: Sequence[Fragment], start: int, end: float) -> np.ndarray:
        """How much of each fragment comes from this stretch of the source. A token's first letter speaks for it."""
        by_step = self.weights[:, (self.places >= start) & (self.places < end)].sum(1)
        shares, last = np.zeros(len(fragments)), None
        for index, fragment in enumerate(fragments):
            if fragment.span:
                shares[index] = start <= fragment.span.start < end
            elif fragment.step is not None and fragment.step != last and not fragment.text.isspace():
                shares[index], last = by_step[fragment.step], fragment.step
        return shares


def _boundaries(fragments: Sequence[Fragment], within_words: bool) -> list[int]:
    """Places between fragments that split no word, short of the final punctuation."""
    outline = "".join(["\0" if fragment.span else fragment.text[0] for fragment in fragments])
    end = _ENDING.match(outline).start()
    if within_words:
        return list(range(end + 1))
    return sorted({0, end, *(match.start() for match in _BOUNDARY.finditer(outline, 0, end))})


def best_place(fragments: Sequence[Fragment], span: Span, source: str, attention: Attention, within_words: bool) -> int:
    """The boundary that best parts what came before the span in the source from what came after."""
    places = _boundaries(fragments, within_words)
    before, after = source[: span.start].rstrip(), source[span.end :].lstrip()
    if not before:
        return 0
    if all(map(_CLOSING.match, after)):
        return max(places[-1], len(fragments) - len(after)) if _CLOSING.match(before[-1]) else places[-1]
    gains = attention.share(fragments, 0, span.start) - attention.share(fragments, span.end, len(source))
    totals = np.concatenate([[0], gains.cumsum()])

    def merit(place: int) -> float:
        left, right = (
            _first_visible(fragments[max(0, place - 2) : place][::-1]),
            _first_visible(fragments[place : place + 2]),
        )
        # All tags begin and end alike, so only the very one is a neighbour.
        total = totals[place]
        if left.span.end == len(before) if left.span else _is_like(left.text, before[-1]):
            total += _NEIGHBOUR_GAIN
        if right.span.start == len(source) - len(after) if right.span else _is_like(right.text, after[0]):
            total += _NEIGHBOUR_GAIN
        if left.text[-1] in "'’" and before[-1] not in "'’‘":  # "l'" keeps hold of the next word
            total -= _NEIGHBOUR_GAIN
        return total

    return max(places, key=merit)


def _first_visible(fragments: Sequence[Fragment]) -> Fragment:
    return next((fragment for fragment in fragments if fragment.text.strip()), Fragment(" "))


def _is_like(one: str, other: str) -> bool:
    """Whether both are the same punctuation."""
    return not other.isalnum() and (one == other or bool(_QUOTE.match(one) and _QUOTE.match(other)))


def _trespasses(fragments: Sequence[Fragment], pair: Span) -> list[int]:
    """1 for each fragment that `pair` must not hold, since it belongs to another pair; -1 for each that it must."""
    placed = {fragment.span for fragment in fragments}
    others = {
        span for span in placed if span and span.partner in placed and span.role == "open" and not pair.holds(span)
    }
    around, inside, found = {other for other in others if other.holds(pair)}, set[Span | None](), []
    for span in (fragment.span for fragment in fragments):
        if span and (span in others or span.partner in others):
            inside ^= {span if span in others else span.partner}
            found.append(1)
        else:
            found.append(-1 if span and span.partner and pair.holds(span) else int(inside != around))
    return found


def best_stretch(
    fragments: Sequence[Fragment],
    start: int,
    end: int,
    attention: Attention,
    pair: Span | None = None,
    wordless: bool = False,
) -> tuple[int, int]:
    """The run of whole words that best translates this stretch of the source. One for a `pair` crosses no other.

    If no word will do, the run is empty. That for a `wordless` stretch, such as an image, needs none.
    """
    inside = attention.share(fragments, start, end)
    gains = inside - _OUTSIDE_COST * (attention.share(fragments, 0, math.inf) - inside)
    if pair:
        gains -= _TRESPASS_COST * np.array(_trespasses(fragments, pair))
    places = _boundaries(fragments, False)
    totals = np.concatenate([[0], gains.cumsum()])[places]
    words = np.cumsum([0, *(wordless or fragment.is_word for fragment in fragments)])[places]
    # For each end, the best of the starts that leave it a word.
    lowest = np.maximum.accumulate(np.where(totals == np.minimum.accumulate(totals), range(len(places)), 0))
    runs = [(lowest[before - 1], last) for last, before in enumerate(np.searchsorted(words, words)) if before]
    first, last = max(runs, key=lambda run: totals[run[1]] - totals[run[0]], default=(0, 0))
    if first < last and totals[last] - totals[first] > -_TRESPASS_COST / 2:
        return places[first], places[last]
    return (place := _free_place(fragments, pair) if pair else 0), place


def _free_place(fragments: Sequence[Fragment], pair: Span) -> int:
    """Right after the last tag or bracket that comes before `pair` in the source."""
    earlier = {f.span.start: place for place, f in enumerate(fragments, 1) if f.span and f.span.partner}
    return earlier.get(max((start for start in earlier if start < pair.start), default=-1), 0)


def insert(fragments: list[Fragment], place: int, span: Span, source: str) -> None:
    """Put the span at a boundary, with spaces on the sides where the source has them."""
    before, after = source[span.start - 1 : span.start], source[span.end : span.end + 1]
    at_space = place < len(fragments) and fragments[place].text.isspace()
    if span.partner or (at_space and before.isspace() and after.isalnum()):
        fragments.insert(place + 1 if at_space and span.role != "close" else place, Fragment(span.written, span=span))
        return
    is_spaced = len(fragments) < 2 or any(_INSIDE_WORD.match(each.text) for each in fragments if not each.span)
    goes_on = place < len(fragments) and not _CLOSING.match(fragments[place].text)
    left = [Fragment(" ")] if is_spaced and place > 0 and before.isspace() else []
    right = [Fragment(" ")] if is_spaced and goes_on and after.isspace() else []
    fragments[place:place] = [*left, Fragment(span.written, span=span), *right]


def substitute(fragments: list[Fragment], span: Span, attention: Attention) -> bool:
    """Put a term or an ordinal in place of the words that the network wrote for it. False if it wrote none."""
    start, end = best_stretch(fragments, span.start, span.end, attention)
    if start < end and fragments[start].text.isspace():
        start += 1
    words = fragments[start:end]
    share = attention.share(words, span.start, span.end).sum()
    if share < _MIN_SUBSTITUTED or any(fragment.span for fragment in words):
        return False
    fragments[start:end] = [Fragment(span.written, words[0].step, span)]
    return True


def remove(fragments: list[Fragment], start: int, end: int) -> None:
    """Take out what the network wrote here, and a space that it would leave over."""
    fragments[start:end] = left = [fragment for fragment in fragments[start:end] if fragment.span]
    loose = start == len(fragments) or fragments[start].text.isspace() or fragments[start].text in ".,"
    if not left and loose and start and fragments[start - 1].text.isspace():
        del fragments[start - 1]


def stripped(fragments: list[Fragment]) -> list[Fragment]:
    start, end = 0, len(fragments)
    while start < end and fragments[start].text.isspace():
        start += 1
    while start < end and fragments[end - 1].text.isspace():
        end -= 1
    return fragments[start:end]
