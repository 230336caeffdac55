"""Any number of lines through a text layer and an engine, in order. It is copied into every exported folder."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..errors import InputError
from ..text.engine import Engine
from ..text.layer import Line, TextLayer, UnusableLine, score
from ..text.notices import Tally, Translation

logger = logging.getLogger(__name__)

WINDOW_BATCHES = 32  # batches that are read ahead and sorted by length together


@dataclass(frozen=True)
class Wanted:
    """What is asked for each line."""

    count: int = 1  # translations
    scores: bool = False
    links: bool = False


def translate_lines(
    layer: TextLayer, engine: Engine, lines: Iterable[str], numbers: Iterable[int] | None, ahead: int, wanted: Wanted
) -> Iterator[list[Translation]]:
    """Each line's translations, best first.

    So many sentences are read `ahead`, but only while `lines.is_waiting()` is true, if it has that method. Notices are
    logged once, at the end, or with each line if nothing is read ahead.
    """
    tally = Tally()
    try:
        for window in _windows(layer, lines, numbers, ahead):
            layer.search([line for _, line in window], engine, wanted.count)
            if wanted.scores:
                score(
                    [r for _, line in window for piece in line.pieces for r in piece.readings[: wanted.count]], engine
                )
            for number, line in window:
                translations = layer.write_best(line, wanted.count, wanted.links)
                tally.add(number, translations[0].notices)
                for message in () if ahead else tally.take():
                    logger.warning(message)
                yield translations
    finally:
        for message in tally.take():
            logger.warning(message)


def _windows(
    layer: TextLayer, lines: Iterable[str], numbers: Iterable[int] | None, sentences: int
) -> Iterator[list[tuple[int, Line]]]:
    if isinstance(lines, str):
        raise TypeError("Pass a list of lines, not one string.")
    window, load, is_waiting = [], 0, getattr(lines, "is_waiting", lambda: True)
    try:
        for number, text in zip(itertools.count(1) if numbers is None else numbers, lines, strict=False):
            try:
                window.append((number, line := layer.read(text)))
            except UnusableLine as error:
                raise InputError(f"Line {number} {error.problem}") from None
            if (load := load + max(1, len(line.pieces))) >= sentences or not is_waiting():
                yield window
                window, load = [], 0
    except InputError:
        yield window  # the lines that were read before the refused one
        raise
    yield window
