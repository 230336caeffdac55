"""Finds the pairs that are unlikely to be translations, each by the first of five tests that it fails."""

import math
import unicodedata
from array import array

import numpy as np
import regex

from ..data.corpus import Corpus
from ..data.report import text_key
from ..text.numerals import CLOCK_12

REASONS = "duplicate", "untranslated copy", "length ratio", "numbers differ", "unrelated"  # 0 is a sound pair
DUPLICATE, COPY, RATIO, NUMBERS, UNRELATED = range(1, len(REASONS) + 1)

_WORD = regex.compile(r"(?<![%\w<{/$])\p{L}{2,}")
_MIN_COPIED_WORDS = 3  # words. A name, or a label such as "Menu", is often its own translation
_MAX_COPY_SHARE = 0.5  # a corpus with a larger share of them corrects text, and does not translate it
_SLACK = 15  # characters that are added to each side's length, since short texts vary more
_DEVIATIONS, _RATIOS = 5.5, (1.9, 2.5)  # median deviations from the usual ratio that are absurd, within these factors
_NUMBER = regex.compile(r"(?<![%\d]|&#)\d++(?:[.,'’\p{Zs}]\d{3}(?!\d))*+")
_HABIT = 0.5  # a corpus in which this share of the numbers differ rewrites them


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _numbers(text: str, has_12_hours: bool) -> set[str]:
    """In any script, without their separators, or the zeros that a word such as "million" may stand for.

    In a pair that has "am" or "pm", 15 and 3 are the same.
    """
    found = ["".join(str(int(digit)) for digit in filter(str.isdecimal, number)) for number in _NUMBER.findall(text)]
    if has_12_hours:
        found = [str(int(number) % 12) if len(number) <= 2 and int(number) <= 24 else number for number in found]
    return {number.strip("0") or "0" for number in found}


def _differ(source: set[str], target: set[str]) -> bool:
    """A number on one side alone may be spelled out on the other."""
    return bool(source - target and target - source)


def _is_copy(source: str, target: str) -> bool:
    if "".join(filter(str.isalnum, source.casefold())) != "".join(filter(str.isalnum, target.casefold())):
        return False
    words = _WORD.findall(source)
    return len(words) >= _MIN_COPIED_WORDS and (source.isupper() or any(word.islower() for word in words))


def find_suspects(corpus: Corpus) -> np.ndarray:
    """Each pair's reason, by the four tests that need no aligner. Reads the corpus once, in 20 bytes a pair."""
    keys, lengths, flags, numbered = bytearray(), array("f"), array("b"), 0
    for source, target in ((_plain(source), _plain(target)) for source, target in corpus):
        keys += text_key(f"{source}\0{target}")
        lengths.extend((len(source), len(target)))
        has_12_hours = bool(CLOCK_12.search(source) or CLOCK_12.search(target))
        numbers = _numbers(source, has_12_hours), _numbers(target, has_12_hours)
        numbered += all(numbers)
        flags.append(COPY if _is_copy(source, target) else NUMBERS if _differ(*numbers) else 0)
    reasons = np.array(flags, np.int8)
    for reason, limit in ((COPY, _MAX_COPY_SHARE * len(reasons)), (NUMBERS, _HABIT * numbered)):
        if (reasons == reason).sum() > max(limit, 10):
            reasons[reasons == reason] = 0
    if not len(reasons):
        return reasons
    sources, targets = np.array(lengths).reshape(-1, 2).T
    usual = math.sqrt(np.median((targets / sources)[reasons != COPY])) if (reasons != COPY).any() else 1
    ratios = np.abs(np.log((targets / usual + _SLACK) / (sources * usual + _SLACK)))
    reasons[(ratios > np.clip(_DEVIATIONS * np.median(ratios), *np.log(_RATIOS))) & (reasons != COPY)] = RATIO
    repeats = np.ones(len(reasons), bool)
    repeats[np.unique(np.frombuffer(keys, "<u8"), return_index=True)[1]] = False
    reasons[repeats] = DUPLICATE
    return reasons
