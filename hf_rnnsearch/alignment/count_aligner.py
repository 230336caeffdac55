"""Word links from counts alone: no network, and no torch."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..compiling import on_all_cores
from ..data.corpus import Pairs, as_corpus, checked
from ..runtime.errors import InputError, list_lines
from ..runtime.files import check_output
from ..text.tokens import Link
from .counting import CHUNK_CELLS, count_links
from .evidence import Evidence
from .joining import THRESHOLD, by_pair, link_chunk
from .methods import method_number
from .table import MAX_ALIGNED, LinkTable, Side, opened_counts
from .words import Collector, Words

logger = logging.getLogger(__name__)

_MAX_UNKNOWN_SHARE = 0.3  # with more unknown words, the user is warned
_MIN_WORDS_TO_WARN = 20
_FEW_PAIRS = 500
_SIDES = "source_words", "target_words"


def _split(source: str, target: str) -> list[list[str]] | None:
    """Each side's words, or None for a pair that is too long."""
    sides = [source.split(maxsplit=MAX_ALIGNED), target.split(maxsplit=MAX_ALIGNED)]
    return None if max(map(len, sides)) > MAX_ALIGNED else sides


class CountAligner:
    """Links the words of sentence pairs by what it counted in a corpus. Make one with `learn` or `load`."""

    def __init__(self, table: LinkTable, words: Sequence[Words], corpus_files: Sequence[Path] = ()) -> None:
        self._corpus_files = corpus_files
        self._table, self._words, self._evidence = table, words, Evidence.of(table)

    @classmethod
    def learn(cls, corpus: Pairs) -> "CountAligner":
        """Count the links of a corpus from `read_corpus`, or of a list of pairs."""
        corpus, collectors, too_long = as_corpus(corpus), (Collector(), Collector()), []
        for row in corpus.kept():
            if (sides := _split(row.source, row.target)) is None:
                too_long.append(row.line)
                continue
            collectors[0].add(sides[0])
            collectors[1].add(sides[1])
        if too_long:
            logger.warning(f"{corpus.name}: not counted, over {MAX_ALIGNED:,} words: {list_lines(too_long)}.")
        words, (sources, targets) = zip(*(collector.finish() for collector in collectors), strict=True)
        del collectors
        if not (pairs := len(sources.starts) - 1):
            raise InputError(f"{corpus.name}: No pairs found. Each needs both a source and a target.")
        if pairs < _FEW_PAIRS:
            logger.warning(f"Counts from {pairs} pair(s) give poor links. Learn from more, with --train_file.")
        return cls(count_links(sources, targets, (len(words[0].tokens), len(words[1].tokens)))[0], words, corpus.files)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the counts and their vocabularies as one safetensors file."""
        check_output(Path(file), self._corpus_files, "--save_counts")
        texts = (np.frombuffer("\n".join(side.tokens).encode(), np.uint8) for side in self._words)
        self._table.save(file, **dict(zip(_SIDES, texts, strict=True)))

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> "CountAligner":
        """Open what `save` wrote."""
        with opened_counts(file, "Give a file that --save_counts wrote.") as tensors:
            words = [Words(tensors[name].tobytes().decode().split("\n")) for name in _SIDES]
            table = LinkTable.of(tensors, (len(words[0].tokens), len(words[1].tokens)))
        return cls(table, words)

    def align(self, pairs: Iterable[tuple[str, str]], symmetrize: str | None = None) -> Iterator[list[Link]]:
        """As `Aligner.align`. By default a link is made where the two directions `"agree"`."""
        method = method_number(symmetrize or "agree")

        def link(sides: list[Side]) -> list[list[Link]]:
            return by_pair(link_chunk(self._evidence, *sides, method, THRESHOLD), len(sides[0].starts) - 1)

        return (links for chunk in on_all_cores(link, self._encoded(pairs)) for links in chunk)

    def _encoded(self, pairs: Iterable[tuple[str, str]]) -> Iterator[list[Side]]:
        for number, chunk in enumerate(_chunks(pairs)):
            sentences = [[pair[side] for pair in chunk] for side in (0, 1)]
            if not number:
                self._check_languages(sentences)
            yield [words.encode(side) for words, side in zip(self._words, sentences, strict=True)]

    def _check_languages(self, sides: list[list[list[str]]]) -> None:
        def unknown(order: int) -> int:
            both = zip(self._words[::order], sides, strict=True)
            return sum(int((words.encode(side).tokens == len(words.tokens)).sum()) for words, side in both)

        straight, total = unknown(1), sum(len(words) for side in sides for words in side)
        if straight > 2 * unknown(-1) + 1:
            logger.warning("These pairs seem to run the other way from those that were counted. Exchange their sides.")
        elif total >= _MIN_WORDS_TO_WARN and straight > _MAX_UNKNOWN_SHARE * total:
            logger.warning(f"The counts do not know {straight / total:.0%} of the words. Check the languages.")


def _chunks(pairs: Iterable[tuple[str, str]]) -> Iterator[list[list[list[str]]]]:
    chunk, cells = [], 0
    for number, (source, target) in enumerate(checked(pairs), 1):
        if (sides := _split(source, target)) is None:
            logger.warning(f"Pair {number} has over {MAX_ALIGNED:,} words and gets no links. Split it.")
            sides = [[], []]
        chunk.append(sides)
        if (cells := cells + (len(sides[0]) + 1) * (len(sides[1]) + 1)) >= CHUNK_CELLS:
            yield chunk
            chunk, cells = [], 0
    yield chunk
