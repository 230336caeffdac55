"""A corpus as the network learns it: with slots for its protected spans, and its sources in ordinary case."""

from collections.abc import Iterator
from functools import lru_cache

from ..text.examples import mask_pair
from ..text.masking import Masker
from ..text.spans import is_suspect
from .corpus import Corpus, Spooled
from .layout import Row
from .tagging import with_tags

COPY = 0  # the line of a pair that is only another form of the one before
# `generate()` is given text as it is written, so the network sees some in that form too: all at first, then a share.
_ALL_COPIED, _THEN_ONE_IN = 2000, 10
_TAGGED_ONE_IN = 3  # of the pairs with quotations, after as many
_REMEMBERED_WORDS = 2**18


class Shortcut:
    """Tells from its words alone that masking would leave a source as it is, as it leaves most."""

    def __init__(self, masker: Masker) -> None:
        self._masker, self._is_inert = masker, lru_cache(_REMEMBERED_WORDS)(self._check)

    def _check(self, word: str, first: bool = False) -> bool:
        if word.isascii() and word.isalpha() and word.islower():
            return self._masker.knows_as_written(word)
        if (is_suspect(word) and word != "-") or self._masker.find(word):
            return False
        sentence = f"{word} ordinary" if first else f"ordinary {word}"
        masked = self._masker.read(sentence, [])
        return not masked.spans and masked.seen() == sentence

    def _is_lower_case(self, word: str) -> bool:
        return (
            (word := word.rstrip(".,?!")).islower() and word.isalpha() and not self._masker.known_words.is_small(word)
        )

    def is_unchanged(self, source: str) -> bool:
        first, *others = self._masker.tags.take_out(source)[0].split(" ")
        if not (all(map(self._is_inert, others)) and self._is_inert(first, True)):
            return False
        # Neither capitals nor Title Case has such a word.
        return source.islower() or any(map(self._is_lower_case, others))


def mask_corpus(corpus: Corpus, masker: Masker) -> Corpus:
    return Spooled(Corpus(corpus.name, lambda: _masked_rows(corpus, masker)))


def _masked_rows(corpus: Corpus, masker: Masker) -> Iterator[Row]:
    changed, quoted, shortcut = 0, 0, Shortcut(masker)
    for line, source, target, *_ in corpus.kept():
        masked = (source, target) if shortcut.is_unchanged(source) else mask_pair(masker, source, target)
        yield Row(line, *masked)
        if masked[0] != source and masked[0].split() != source.split():
            changed += 1
            spelled = masker.target is None or masker.target.knows(target)  # or it would learn to write <unk>
            if spelled and (changed <= _ALL_COPIED or changed % _THEN_ONE_IN == 0):
                yield Row(COPY, source, target)
        if "open" in masker.rules.slots and (tagged := with_tags(source, target)):
            quoted += 1
            if quoted <= _ALL_COPIED or quoted % _TAGGED_ONE_IN == 0:
                yield Row(COPY, *mask_pair(masker, *tagged))
