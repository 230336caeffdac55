"""Word links for a whole corpus, from the aligner's counts alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from hf_rnnsearch.alignment.counting import count_links
from hf_rnnsearch.alignment.evidence import Evidence
from hf_rnnsearch.alignment.joining import by_pair, link_chunk
from hf_rnnsearch.alignment.methods import AGREE
from hf_rnnsearch.alignment.table import Side

# English puts its apostrophe with the second word ("I 'm"), and French with the first ("l' eau").
_WORDS = regex.compile(r"'?\w+|\S"), regex.compile(r"aujourd'hui|\w+'?|\S", regex.IGNORECASE)
_AGREED = 0.4


@dataclass
class Linked:
    """A pair, where each side's words lie, and the links between them."""

    texts: tuple[str, str]
    places: list[list[tuple[int, int]]]
    words: list[list[str]]  # in lower case
    links: list[tuple[int, int]]

    def text(self, side: int, start: int, end: int) -> str:
        return self.texts[side][self.places[side][start][0] : self.places[side][end - 1][1]]

    def is_linked(self, word: int) -> bool:
        return any(source == word for source, _ in self.links)

    def counterpart(self, start: int, end: int) -> tuple[int, int] | None:
        """The target words that translate these source words, if they translate nothing else."""
        if not (linked := [target for source, target in self.links if start <= source < end]):
            return None
        first, last = min(linked), max(linked) + 1
        foreign = any(first <= target < last and not start <= source < end for source, target in self.links)
        return None if foreign else (first, last)

    def edited(self, edits: Sequence[tuple[int, int, int, int, str]]) -> tuple[str, str]:
        """With new text for some words and their counterparts. In it, `{}` stands for the old."""
        sides = list(self.texts)
        for side in (0, 1):
            own = [(edit[2], edit[3], edit[4]) if side else (edit[0], edit[1], edit[4]) for edit in edits]
            for start, end, new in sorted(own, reverse=True):
                first, last = self.places[side][start][0], self.places[side][end - 1][1]
                before = sides[side][:first]
                if "{}" not in new:  # nobody knows whether a placeholder will begin with a vowel
                    before = regex.sub(r"(?i)\b(d|qu|lorsqu|jusqu)'$", r"\1e ", before)
                sides[side] = before + new.replace("{}", sides[side][first:last]) + sides[side][last:]
        return sides[0], sides[1]


def link_words(pairs: Sequence[tuple[str, str]]) -> list[Linked]:
    linked = []
    for pair in pairs:
        matches = [list(pattern.finditer(text)) for pattern, text in zip(_WORDS, pair, strict=True)]
        words = [[match[0].lower() for match in side] for side in matches]
        linked.append(Linked(pair, [[match.span() for match in side] for side in matches], words, []))

    rows, sizes = [], []
    for side in (0, 1):
        counts = Counter(word for pair in linked for word in pair.words[side])
        ids = {word: id for id, word in enumerate((word for word, count in counts.items() if count > 1), 1)}
        rows.append(Side.of([[ids.get(word, 0) for word in pair.words[side]] for pair in linked]))  # 0 is any other
        sizes.append(len(ids) + 1)
    evidence = Evidence.of(count_links(rows[0], rows[1], (sizes[0], sizes[1]))[0])
    for own, links in zip(linked, by_pair(link_chunk(evidence, *rows, AGREE, _AGREED), len(linked)), strict=True):
        own.links = links
    return linked
