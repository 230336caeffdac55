"""The vocabulary of `CountAligner`: common words are kept whole, and rare ones are cut to their first letters."""

import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex

from .table import Side

# Chosen on the first 100 gold sentences of the Hansards.
_MIN_WHOLE_WORD_COUNT, _STEM_LENGTH = 30, 5
_CORE = regex.compile(r"[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}])?")
_CACHED_WORDS = 2**18


def core(word: str) -> str:
    """In small letters, and without the punctuation around it. Empty if it has no letter or digit."""
    match = _CORE.search(unicodedata.normalize("NFC", word).lower())
    return match[0] if match else ""


def _plain(word: str) -> str:
    return (core(word) or word).casefold()


def _stem(plain: str) -> str:
    return plain if any(map(str.isdigit, plain)) else plain[:_STEM_LENGTH]


class Words:
    """One language's tokens. The id after the last is for any unknown word."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens, self._ids = tokens, {token: id for id, token in enumerate(tokens)}
        self.id = lru_cache(_CACHED_WORDS)(self._id)

    def _id(self, word: str) -> int:
        plain = _plain(word)
        return self._ids[plain] if plain in self._ids else self._ids.get(_stem(plain), len(self.tokens))

    def encode(self, sentences: Sequence[Sequence[str]]) -> Side:
        return Side.of([list(map(self.id, words)) for words in sentences])


class Collector:
    """Takes one side of a corpus a sentence at a time, in four bytes a word."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = defaultdict(lambda: len(self._ids))
        self._tokens, self._lengths = array("i"), array("i")

    def add(self, words: Sequence[str]) -> None:
        self._tokens.extend(map(self._ids.__getitem__, words))
        self._lengths.append(len(words))

    def finish(self) -> tuple[Words, Side]:
        written, counts = np.frombuffer(self._tokens, np.int32), np.zeros(len(self._ids), np.int64)
        np.add.at(counts, written, 1)
        totals = Counter[str]()
        for word, count in zip(self._ids, counts.tolist(), strict=True):
            totals[_plain(word)] += count
        tokens = (word if count >= _MIN_WHOLE_WORD_COUNT else _stem(word) for word, count in totals.items())
        words = Words(list(dict.fromkeys(tokens)))
        return words, Side.cut(np.array(list(map(words.id, self._ids)), np.int32)[written], self._lengths)
