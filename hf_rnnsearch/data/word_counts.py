"""Counts the words and symbols of a whole corpus's sources, at the cost of splitting each line at its spaces."""

import unicodedata
from collections import Counter

import regex

from ..text.casing import WORD
from ..text.spans import blanked, find_spans

_SYMBOL = regex.compile(r"[\p{P}\p{S}]")
_CURRENCY = regex.compile(r"\p{Sc}")  # which the network may be shown apart from its number
_MAX_CHUNKS = 500_000  # different ones that wait to be counted


class WordCounts:
    """How often each spelling of a word, and each symbol, is used outside protected spans. Call `finish` last."""

    def __init__(self) -> None:
        self.words, self.symbols = Counter[str](), Counter[str]()
        self._chunks = Counter[str]()  # what spaces separate: "cat", "(cat),"

    def add(self, text: str) -> None:
        self._chunks.update(text.split())
        if len(self._chunks) > _MAX_CHUNKS:
            self.finish()

    def finish(self) -> None:
        for chunk, uses in self._chunks.items():
            if chunk.isascii() and chunk.isalpha() and chunk[1:].islower():
                self.words[chunk] += uses
                continue
            plain = unicodedata.normalize("NFC", blanked(chunk, find_spans(chunk)))
            for word in WORD.findall(plain):
                self.words[word] += uses
            for symbol in {*_SYMBOL.findall(plain), *_CURRENCY.findall(chunk)}:
                self.symbols[symbol] += uses
        self._chunks.clear()
