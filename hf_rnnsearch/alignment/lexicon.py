"""A word list with probabilities, from the links of a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ..text.tokens import Link
from .words import core


class Entry(NamedTuple):
    """One translation of one word."""

    source: str
    target: str
    probability: float  # the share of the source word's links that go to this target
    reverse_probability: float
    links: int


class Lexicon:
    """Counts how often each word is linked to each other. Iterate over it for the entries."""

    def __init__(self) -> None:
        self._written = Counter[tuple[str, str]]()

    def add(self, source: str, target: str, links: Iterable[Link]) -> None:
        """Count one pair's links."""
        sources, targets = source.split(), target.split()
        self._written.update([(sources[j], targets[i]) for j, i in links])

    def __iter__(self) -> Iterator[Entry]:
        """By source word, with its likeliest translation first. Only words with a letter or a digit are listed."""
        plain, links, sources, targets = cache(core), Counter[tuple[str, str]](), Counter[str](), Counter[str]()
        for written, count in self._written.items():
            source, target = map(plain, written)
            links[source, target] += count
            sources[source] += count
            targets[target] += count
        for (source, target), count in sorted(links.items(), key=lambda item: (item[0][0], -item[1], item[0][1])):
            if source and target:
                yield Entry(source, target, count / sources[source], count / targets[target], count)


def lexicon_lines(lexicon: Lexicon) -> Iterator[str]:
    """As TSV. Every word begins with a letter or a digit, so no spreadsheet takes one for a formula."""
    yield "\t".join(Entry._fields)
    yield from ("{}\t{}\t{:.4g}\t{:.4g}\t{}".format(*entry) for entry in lexicon)
