"""Matches language codes and column names, however they are spelled."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import babel
import langcodes
from babel.messages.plurals import PLURALS

from ..runtime.errors import InputError, warn_once

Languages = tuple[str | None, str | None]  # a source and a target

_NAMES = {code: name for code, name in babel.Locale("en").languages.items() if code.isalpha()}
# The widely written languages. The codes that are left out more often head another kind of column.
_KNOWN = {code for code in _NAMES if len(code) == 2 or code in PLURALS} - {"no", "to", "ts", "os"}
_CODES_BY_NAME = {name.lower(): code for code, name in _NAMES.items() if len(code) == 2 or code in _KNOWN}
_CODES_BY_NAME |= {"bengali": "bn", "castilian": "es", "flemish": "nl", "frisian": "fy", "gaelic": "gd"}
_CODES_BY_NAME |= {"haitian": "ht", "kirghiz": "ky", "maori": "mi", "panjabi": "pa", "pushto": "ps"}
_CODES_BY_NAME |= {"sepedi": "nso", "sinhalese": "si", "tagalog": "fil", "uighur": "ug", "valencian": "ca"}
UNNAMED = "src", "tgt"  # what an aligner is saved with when it is given no codes
# These are languages, but more often head a column of numbers.
NUMBERING = "id", "no"
_COLUMN_WORD = (
    "(?:source|src|target|tgt|trg|text|string|sentence|segment|term|translation|texte|texto|testo|langue|phrase|cible)"
)
_COMMON = "de", "es", "fr", "it", "ja", "pt", "ru", "zh"  # headers are often in these, whatever the corpus
_LANGUAGE_AND_WORD = re.compile(
    rf"{_COLUMN_WORD}[\s_:.(\[-]+(.+?)[)\]]?|(.+?)[\s_.(-]+{_COLUMN_WORD}\)?", re.IGNORECASE
)
_NAME_AND_REGION = re.compile(r"(.+?) *\((.+)\)")
# No spaces, and a long variant only after a region: "en route" and "de-icing" are text.
_TAG = re.compile(
    r"""([a-z]{2,3}) ([-_][a-z]{4})? ([-_](r?[a-z]{2}|\d{3}) ([-_][a-z\d]{5,8})*)?
    ([-_](\d\w{3}|valencia|tarask|ch[st]))* ([-_][ux]([-_]\w{1,8})+)? ([.@][\w-]+)?""",
    re.VERBOSE,
)


def fold(name: str) -> str:
    """A name without its case, stray spaces or choice of separator."""
    return re.sub(r"[\s_-]+", "-", name.strip().casefold())


@lru_cache(maxsize=1024)
def primary(label: str) -> str:
    """The language alone: `fr` for `fr`, `FR-ca`, `fra_Latn`, `French` and `French (Canada)`."""
    name = label.strip().casefold()
    if match := _NAME_AND_REGION.fullmatch(name):
        name = match[1]
    if name in _CODES_BY_NAME:
        return _CODES_BY_NAME[name]
    if match := _TAG.fullmatch(name):
        return langcodes.Language.get(match[1]).language or name
    return fold(label)


def _unaccented(name: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.strip().casefold()))


@lru_cache(maxsize=16)
def _local_names(spoken: tuple[str | None, ...]) -> dict[str, str]:
    """The codes of widely written languages, by their names in common ones and in the `spoken` ones."""
    codes: dict[str, str] = {}
    for language in (*_COMMON, *filter(None, spoken)):
        with suppress(ValueError, babel.UnknownLocaleError):
            names = babel.Locale.parse(primary(language)).languages
            wanted = _KNOWN | {primary(each) for each in spoken if each}
            codes |= {_unaccented(name): code for code, name in names.items() if code in wanted}
    return codes | {name[:-1] + "文": code for name, code in codes.items() if name.endswith("语")}  # 英文 is 英语


def named_language(label: str, spoken: tuple[str | None, ...] = ()) -> str:
    """As `primary`, but it also knows the names that the `spoken` languages use: `en` for `Anglais`."""
    if is_language(label):
        return primary(label)
    match = _NAME_AND_REGION.fullmatch(label.strip())
    return _local_names(spoken).get(_unaccented(match[1] if match else label)) or primary(label)


def is_language(label: str) -> bool:
    """Whether `label` is the code or English name of a widely written language."""
    return primary(label) in _KNOWN


def is_locale(code: str) -> bool:
    """Whether it is a code as apps write them, such as `fr`, `pt_BR` or `zh-rCN`, of a widely written language."""
    return bool(_TAG.fullmatch(code.lower())) and code[:2].islower() and (is_language(code) or code == "no")


def contradicts(first: Sequence[str | None], second: Sequence[str | None]) -> bool:
    """Whether two language pairs differ on a side that both name."""
    sides = zip(first, second, strict=True)
    return any(primary(a) != primary(b) for a, b in sides if a and b and a not in UNNAMED and b not in UNNAMED)


def direction(pair: Sequence[str | None]) -> str:
    """For a message, as in "en to any language"."""
    return " to ".join(code or "any language" for code in pair)


def language_part(label: str) -> str:
    """The part of a column's name that could be a language: `en` of `Source (en)`, `text_en` and `en`."""
    match = _LANGUAGE_AND_WORD.fullmatch(label.strip())
    return match[1] or match[2] if match else label


def find_language(
    labels: Sequence[str], language: str | None, place: str, spoken: tuple[str | None, ...] = ()
) -> int | None:
    """Which label stands for `language`: the one spelled like it, or else the only variety of it."""
    if not language:
        return None
    found: list[int] = []
    for names in (labels, [part if fold(part) not in NUMBERING else "" for part in map(language_part, labels)]):
        found = found or [index for index, name in enumerate(names) if fold(name) == fold(language) not in NUMBERING]
        found = found or [
            index for index, name in enumerate(names) if named_language(name, spoken) == primary(language)
        ]
    if len(found) > 1:
        choices = " and ".join(repr(labels[index]) for index in found)
        raise InputError(f"{place}: both {choices} could be {language}. Give the exact code, or the column.")
    return found[0] if found else None


@lru_cache(maxsize=64)
def is_reversed(declared: tuple[str | None, str | None], wanted: tuple[str | None, str | None], place: str) -> bool:
    """Whether a file that declares its source and target languages holds the wanted pair the other way round."""
    for spelling in (fold, primary):
        for reverse in (False, True):
            sides = zip(declared[::-1] if reverse else declared, wanted, strict=True)
            matches = [spelling(have) == spelling(want) for have, want in sides if have and want]
            if all(matches) and (matches or spelling is primary):
                if reverse:
                    warn_once(f"{place} is marked as translating into {declared[1]}, so its sides are swapped.")
                return reverse
    have, want = direction(declared), direction(wanted)
    raise InputError(f"{place} holds {have}, not {want}. Check --source_lang and --target_lang.")
