"""Reads a sentence's capitals: which are only its style, and which mark a name."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from .characters import INVISIBLE, LETTER
from .rules import TextRules
from .tokens import SPACE, Vocabulary

# A menu's accelerator may lie within a word: "Sa_ve".
WORD = regex.compile(rf"{LETTER}++(?:[_~&{INVISIBLE}]{LETTER}++)*+", regex.V1)
_NOT_SPELLING = dict.fromkeys(map(ord, f"_~&{INVISIBLE}"))
_BEGINS_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}:…\n\"“«]")
_CAPITAL = regex.compile(r"[\p{Lu}\p{Lt}]")
_FROM_CAPITAL = regex.compile(r"[\p{Lu}\p{Lt}][\p{L}\p{M}]*+")
_WORD_START = regex.compile(rf"(?r)(?:{LETTER}++[_~&{INVISIBLE}]?)*", regex.V1)
_BEFORE_WORD = regex.compile(r"(?r)([\p{L}\p{M}]{0,4})([^\p{L}\p{M}]*+)")
_IN_COMPOUND = regex.compile(r"\.\p{L}|[-‐‑]\p{Ll}")  # after the first letter of "U.S." or "X-ray"
_TITLES = ("Mr", "Mrs", "Ms", "Dr", "St")


class Word(NamedTuple):
    start: int
    end: int
    spelling: str
    first: bool  # of a sentence or a quotation, where a capital says nothing


def spelling(word: str) -> str:
    return word if word.isalpha() and word.isascii() else unicodedata.normalize("NFC", word.translate(_NOT_SPELLING))


def capitalised_words(text: str) -> list[Word]:
    """The words with a capital, in a text in which a digit stands for each span that reads as a word."""
    words, end = [], 0
    while capital := _CAPITAL.search(text, end):
        start = _WORD_START.match(text, end, capital.start()).start()
        end = WORD.match(text, capital.start()).end()
        previous, gap = _BEFORE_WORD.match(text, 0, start).groups()
        if previous:
            first = len(gap) > 1 and previous not in _TITLES and bool(_BEGINS_SENTENCE.search(gap))
        else:
            first = "0" not in gap or bool(_BEGINS_SENTENCE.search(gap, gap.rfind("0")))
        words.append(Word(start, end, spelling(text[start:end]), first))
    return words


class KnownWords:
    """The known source words and their usual case. Without a list of them, the vocabulary has to tell."""

    def __init__(
        self, rules: TextRules, source: Vocabulary | None, target: Vocabulary | None, language: str | None
    ) -> None:
        words = rules.private_words + rules.words
        self.forms, self._target = frozenset(words), target
        self._usual = {word.lower(): word for word in reversed(words)}
        self._small = frozenset(rules.small_words)
        self._vocabulary, self._english = None if words else source, (language or "").startswith("en")

    def usual(self, word: str) -> str | None:
        """How the word is written within a sentence, if it is known."""
        if self._vocabulary is None:
            return self._usual.get(word.lower())
        if word in "Ii" and self._english:
            return "I"
        lower, title = word.lower(), word.capitalize()
        # A capitalised word that both languages have is a name.
        theirs = self._target.tokens if self._target else frozenset()
        shared = len(word) > 2 and SPACE + title in theirs and SPACE + lower not in theirs
        forms = (title, lower) if shared else (lower, title)
        return next((form for form in (*forms, word.upper()) if self._is_token(form)), None)

    def is_word(self, word: str) -> bool:
        return self.usual(word) is not None

    def _is_token(self, word: str) -> bool:
        return self._vocabulary is not None and SPACE + word in self._vocabulary.tokens

    def has(self, word: str) -> bool:
        """Whether the corpus writes it just so."""
        return word in self.forms or self._is_token(word)

    def is_label(self, word: str) -> bool:
        """Whether it is a lone letter that is no common word, as in "plan B"."""
        return len(word) == 1 and word.lower() not in (self._small or "aeiouy")

    def is_small(self, word: str) -> bool:
        return word in self._small or len(word) <= (2 if self.forms else 3)


class Casing(NamedTuple):
    capitals: bool = False  # whether the whole sentence is in capitals
    recased: Sequence[tuple[Word, str]] = ()  # words that the network sees in another case
    stressed: Sequence[Word] = ()  # those of them that were in capitals within an ordinary sentence
    names: Sequence[Word] = ()
    styled: bool = False  # whether it is in capitals or Title Case, so that a name may be any unknown word


_ORDINARY = Casing()


def _is_title_case(text: str, words: list[Word], known_words: KnownWords, heading: bool) -> bool:
    later = (word.spelling for word in words if not word.first and word.spelling.istitle())
    if not (ordinary := sum((known_words.usual(word) or word).islower() for word in later)):
        return False
    lower = []
    for match in WORD.finditer(text):
        if match[0][0].islower():
            if not known_words.is_small(match[0]):
                return False
            lower.append(match[0])
    return ordinary >= (1 if heading or all(len(word) == 1 for word in lower) else 2)


def _is_ordinary(text: str, known_words: KnownWords) -> bool:
    """A quick test for the usual sentence: it begins with a known word, and any other capital is its word's own."""
    words = _FROM_CAPITAL.findall(text)
    if words and text.startswith(first := words[0]) and not first[1:2].isupper() and known_words.usual(first):
        del words[0]
    for word in words:
        if known_words.usual(word) != word or known_words.is_label(word):
            return False
    return not text.isupper()


def read_casing(text: str, known_words: KnownWords, kept: frozenset[str], heading: bool) -> Casing:
    """`text` is as for `capitalised_words`, and a `heading` has no final punctuation."""
    if text.islower() or _is_ordinary(text, known_words) or not (words := capitalised_words(text)):
        return _ORDINARY
    restyles = "capitals" in kept
    capitals = restyles and text.isupper() and sum(len(word.spelling) for word in words) > 1
    styled = capitals or (restyles and _is_title_case(text, words, known_words, heading))
    recased, stressed, names = [], [], []
    for word in words:
        spelled = word.spelling
        if known_words.is_label(spelled) and not {"'", "’"} & set(text[max(0, word.start - 1) : word.end + 1]):
            stands_alone = text[word.start - 1] == " " and not _IN_COMPOUND.match(text, word.end)
            if "name" in kept and not word.first and stands_alone:
                names.append(word)
            continue
        usual = known_words.usual(spelled)
        shouted = len(spelled) > 1 and spelled.isupper()
        if usual is None and len(spelled) > 1 and ("leading_name" if word.first else "name") in kept:
            names.append(word)
        elif capitals or (usual and (restyles and not known_words.has(spelled) if shouted else styled)):
            form = usual or spelled.lower()
            recased.append((word, form[0].upper() + form[1:] if word.first else form))
            if shouted and not capitals:
                stressed.append(word)
        elif "proper" in kept and len(spelled) > 1 and not word.first and not known_words.has(spelled):
            names.append(word)
    return Casing(capitals, [(word, form) for word, form in recased if form != word.spelling], stressed, names, styled)
