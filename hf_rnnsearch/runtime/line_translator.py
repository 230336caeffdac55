"""Any number of lines through a text layer and an engine, in order."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..text.engine import Engine
from ..text.layer import Line, TextLayer, UnusableLine, score
from ..text.notices import Tally, Translation
from .errors import InputError, doubt

logger = logging.getLogger(__name__)

WINDOW_BATCHES = 32  # batches that are read ahead and sorted by length together


@dataclass(frozen=True)
class Wanted:
    """What is asked for each line."""

    count: int = 1  # translations
    scores: bool = False
    links: bool = False
    min_confidence: float = 0.0  # below which the line stays as it is


class LineTranslator:
    """A `text_layer` around a `backend`, which is the `Engine` that runs the network."""

    def __init__(self, text_layer: TextLayer, backend: Engine, num_beams: int, batch_size: int) -> None:
        self.text_layer, self.backend = text_layer, backend
        self.num_beams, self.batch_size = num_beams, batch_size

    @property
    def engine(self) -> str:
        """`"onnx"` or `"torch"`."""
        return self.backend.name

    @property
    def precision(self) -> str:
        """The precision in use."""
        return self.backend.precision

    def translate(self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None) -> list[str]:
        """One translation for each line, blank for blank. `line_numbers` are those to use in notices."""
        return list(self.stream(lines, line_numbers=line_numbers))

    def stream(
        self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[str]:
        """As `translate`, in bounded memory. Without `read_ahead`, each line is answered before the next is read."""
        for (translation,) in self.translations(lines, line_numbers, read_ahead, Wanted()):
            yield translation.text

    def details(
        self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[Translation]:
        """As `stream`, with each translation's `text`, `score`, `links` and `notices`."""
        for (translation,) in self.n_best(lines, 1, line_numbers=line_numbers, read_ahead=read_ahead):
            yield translation

    def n_best(
        self, lines: Iterable[str], n: int, *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[list[Translation]]:
        """As `details`, with up to `n` different translations of each line, best first."""
        return self.translations(lines, line_numbers, read_ahead, Wanted(n, scores=True, links=True))

    def translations(
        self, lines: Iterable[str], numbers: Iterable[int] | None, read_ahead: bool, wanted: Wanted
    ) -> Iterator[list[Translation]]:
        """Each line's translations, best first.

        Lines are read ahead only while `lines.is_waiting()` is true, if it has that method. Notices are logged once,
        at the end, or with each line if nothing is read ahead.
        """
        if not 1 <= wanted.count <= self.num_beams:
            raise InputError(f"n_best must be from 1 to num_beams, which is {self.num_beams}; got {wanted.count}.")
        ahead = self.batch_size * WINDOW_BATCHES if read_ahead else 0
        return self._translate(_windows(self.text_layer, lines, numbers, ahead), wanted, warn_at_once=not read_ahead)

    def _translate(
        self, windows: Iterator[list[tuple[int, Line]]], wanted: Wanted, warn_at_once: bool
    ) -> Iterator[list[Translation]]:
        tally = Tally()
        try:
            for window in windows:
                self.text_layer.search([line for _, line in window], self.backend, wanted.count)
                if wanted.scores:
                    sentences = (sentence for _, line in window for sentence in line.sentences)
                    score(
                        [each for sentence in sentences for each in sentence.hypotheses[: wanted.count]], self.backend
                    )
                for number, line in window:
                    translations = self.text_layer.write_best(line, wanted.count, wanted.links)
                    if (confidence := translations[0].confidence) < wanted.min_confidence:
                        logger.warning(doubt(f"Line {number}", line.text, confidence))
                        translations = [Translation(line.with_accelerator or line.text, 0.0, [], confidence=confidence)]
                    tally.add(number, translations[0].notices)
                    if warn_at_once:
                        _warn(tally)
                    yield translations
        finally:
            _warn(tally)


def _warn(tally: Tally) -> None:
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
            if (load := load + max(1, len(line.sentences))) >= sentences or not is_waiting():
                yield window
                window, load = [], 0
    except InputError:
        yield window  # the lines that were read before the refused one
        raise
    yield window
