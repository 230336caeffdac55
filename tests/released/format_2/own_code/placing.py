"""An output as cells that remember where they came from, and the places in it that suit a span."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from .spans import LETTER, Span

_INSIDE_WORD = regex.compile(rf"{LETTER}|[\p{{N}}'’-]", regex.V1)
_CLOSING = regex.compile(r"[\s\p{Term}…]")
_QUOTE = regex.compile(r"\p{Quotation_Mark}")
_NEIGHBOUR_GAIN = 1.5  # for a place beside the punctuation that the span has beside it, in tokens of attention
_OUTSIDE_COST = 0.7  # of attention outside a pair, for a token inside it
_LEAST_SUBSTITUTED = 0.3  # tokens of attention


@dataclass(eq=False)
class Cell:
    """A character that the network wrote at one `step`, or a whole protected `span`."""

    text: str
    step: int | None = None
    span: Span | None = None


def text_of(cells: Sequence[Cell]) -> str:
    return "".join(cell.text for cell in cells)


def owners(cells: Sequence[Cell]) -> list[int]:
    """The cell of each character of their text."""
    return [index for index, cell in enumerate(cells) for _ in cell.text]


@dataclass
class Attention:
    """Where in the source each step looked."""

    weights: np.ndarray  # [steps, source tokens], without the end token, which draws weight that says nothing
    places: np.ndarray  # [source tokens], in the sentence

    def share(self, cells: Sequence[Cell], start: int, end: int) -> np.ndarray:
        """How much of each cell comes from this stretch of the source. A token's first letter speaks for it."""
        by_step = self.weights[:, (self.places >= start) & (self.places < end)].sum(1)
        shares, last = np.zeros(len(cells)), None
        for index, cell in enumerate(cells):
            if cell.span:
                shares[index] = start <= cell.span.start < end
            elif cell.step is not None and cell.step != last and not cell.text.isspace():
                shares[index], last = by_step[cell.step], cell.step
        return shares


def _boundaries(cells: Sequence[Cell], within_words: bool) -> list[int]:
    """Places between cells that split no word, short of the final punctuation."""
    end = len(cells)
    while end and not cells[end - 1].span and _CLOSING.match(cells[end - 1].text):
        end -= 1

    def splits(before: Cell, after: Cell) -> bool:
        if within_words or before.span or after.span:
            return False
        if before.text.isspace():  # a space is one boundary, at its start
            return True
        return bool(_INSIDE_WORD.match(before.text) and _INSIDE_WORD.match(after.text) and before.text not in "'’")

    return [place for place in range(end + 1) if place in (0, end) or not splits(cells[place - 1], cells[place])]


def best_place(cells: Sequence[Cell], span: Span, source: str, attention: Attention, within_words: bool) -> int:
    """The boundary that best parts what came before the span in the source from what came after."""
    places, before, after = _boundaries(cells, within_words), source[: span.start].rstrip(), source[span.end :].lstrip()
    if not before:
        return 0
    if all(map(_CLOSING.match, after)):
        return max(places[-1], len(cells) - len(after)) if _CLOSING.match(before[-1]) else places[-1]
    gains = attention.share(cells, 0, span.start) - attention.share(cells, span.end, len(source))
    totals = np.concatenate([[0], gains.cumsum()])

    def merit(place: int) -> float:
        left = next((cell for cell in reversed(cells[max(0, place - 2) : place]) if cell.text.strip()), Cell(" "))
        right = next((cell for cell in cells[place : place + 2] if cell.text.strip()), Cell(" "))
        # All tags begin and end alike, so only the very one is a neighbour.
        neighbours: int = left.span.end == len(before) if left.span else _is_like(left.text, before[-1])
        neighbours += right.span.start == len(source) - len(after) if right.span else _is_like(right.text, after[0])
        elided = left.text[-1] in "'’" and before[-1] not in "'’‘"  # "l'" keeps hold of the next word
        return totals[place] + _NEIGHBOUR_GAIN * neighbours - _NEIGHBOUR_GAIN * elided

    return max(places, key=merit)


def _is_like(one: str, other: str) -> bool:
    """Whether both are the same punctuation."""
    return not other.isalnum() and (one == other or bool(_QUOTE.match(one) and _QUOTE.match(other)))


def _nested_places(cells: Sequence[Cell], places: list[int], span: Span) -> list[int]:
    """Those that lie within just the pairs that hold `span` in the source."""
    pairs = [cell.span for cell in cells if cell.span and cell.span.partner]
    wanted = {
        each
        for each in pairs
        if each.partner and each.partner in pairs and each.start < span.start < each.partner.start
    }
    inside, fits = set[Span](), [not wanted]
    for cell in cells:
        if cell.span and cell.span.partner and cell.span.partner in pairs:
            inside ^= {cell.span if cell.span.role == "open" else cell.span.partner}
        fits.append(inside == wanted)
    return [place for place in places if fits[place]]


def best_stretch(
    cells: Sequence[Cell], start: int, end: int, source: str, attention: Attention, pair: Span | None = None
) -> tuple[int, int]:
    """The run of whole words that best translates this stretch of the source. One for a `pair` crosses no other."""
    inside = attention.share(cells, start, end)
    gains = inside - _OUTSIDE_COST * (attention.share(cells, 0, len(source)) - inside)
    totals, places = np.concatenate([[0], gains.cumsum()]), _boundaries(cells, False)
    if pair and len(nested := _nested_places(cells, places, pair)) > 1:
        places = nested
    lowest = itertools.accumulate(places, lambda low, place: int(place if totals[place] <= totals[low] else low))
    stretches = zip(lowest, places[1:], strict=False)
    return max(stretches, key=lambda stretch: totals[stretch[1]] - totals[stretch[0]], default=(0, 0))


def insert(cells: list[Cell], place: int, span: Span, source: str) -> None:
    """Put the span at a boundary, with spaces on the sides where the source has them."""
    before, after = source[span.start - 1 : span.start], source[span.end : span.end + 1]
    at_space = place < len(cells) and cells[place].text.isspace()
    if span.role == "open" or (at_space and before.isspace() and after.isalnum()):
        cells.insert(place + at_space, Cell(span.written, span=span))
        return
    unspaced = len(cells) > 1 and not any(_INSIDE_WORD.match(cell.text) for cell in cells if not cell.span)
    left = place > 0 and before.isspace() and not unspaced
    right = not at_space and place < len(cells) and after.isspace() and not _CLOSING.match(cells[place].text)
    cells[place:place] = [*[Cell(" ")] * left, Cell(span.written, span=span), *[Cell(" ")] * (right and not unspaced)]


def substitute(cells: list[Cell], span: Span, source: str, attention: Attention) -> bool:
    """Put a term in place of the words that the network wrote for it. False if it wrote none."""
    start, end = best_stretch(cells, span.start, span.end, source, attention)
    start += start < end and cells[start].text.isspace()
    own = cells[start:end]
    if any(cell.span for cell in own) or attention.share(own, span.start, span.end).sum() < _LEAST_SUBSTITUTED:
        return False
    cells[start:end] = [Cell(span.written, own[0].step, span)]
    return True


def remove(cells: list[Cell], start: int, end: int) -> None:
    """Take out what the network wrote here, and a space that it would leave over."""
    cells[start:end] = left = [cell for cell in cells[start:end] if cell.span]
    loose = start == len(cells) or cells[start].text.isspace() or cells[start].text in ".,"
    if not left and loose and start and cells[start - 1].text.isspace():
        del cells[start - 1]


def stripped(cells: list[Cell]) -> list[Cell]:
    shown = [place for place, cell in enumerate(cells) if not cell.text.isspace()]
    return cells[shown[0] : shown[-1] + 1] if shown else []
