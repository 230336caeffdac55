"""Words such as the French `l'`, which join the next word, and only one that begins with certain letters.

A word has other tokens there than after a space. So a network that has seldom seen it there writes `l' ambiguïté`.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import regex

from .marks import ALL_SLOTS

Elisions = dict[str, str]  # for each such word, in small letters: the letters that may follow it, without accents

_ELISION = regex.compile(rf"(?<![\w'’‘])(?P<word>\p{{L}}++['’])(?P<gap> ?)(?=(?P<next>[\p{{L}}{ALL_SLOTS}]))")
_MIN_USES, _MAX_SPACED, _MIN_SHARE = 20, 0.03, 0.001


def _letter(match: regex.Match[str]) -> str:
    return unicodedata.normalize("NFD", match["next"].lower())[0]


def learn_elisions(texts: Iterable[str], before: Elisions) -> Elisions:
    """Those of the `texts`, and those from `before` that they do not write with a space, as tokenised text does."""
    letters, spaced = defaultdict[str, Counter[str]](Counter), Counter[str]()
    for match in (match for text in texts for match in _ELISION.finditer(text)):
        letters[word := match["word"].lower()][_letter(match)] += 1
        spaced[word] += bool(match["gap"])
    found = {}
    for word in sorted({*before, *letters}):
        uses = letters[word].total()
        if (word in before or uses >= _MIN_USES) and spaced[word] <= _MAX_SPACED * uses:
            usual = (letter for letter, count in letters[word].items() if count > max(1, _MIN_SHARE * uses))
            found[word] = "".join(sorted({*usual, *before.get(word, "")}))
    return found


def gaps(text: str, elisions: Elisions) -> Iterator[tuple[int, bool]]:
    """The place of each space after an elision, and whether the words may be joined there."""
    if elisions and ("' " in text or "’ " in text):
        for match in _ELISION.finditer(text):
            if match["gap"] and (letters := elisions.get(match["word"].lower())):
                yield match.start("gap"), _letter(match) in letters + ALL_SLOTS
