"""What a number looks like, and how to find the same one in a translation, which may write it in another way."""

from collections.abc import Iterator

import regex

from .characters import LETTER

_DIGITS = (
    r"(?:\p{N}++|(?=\.\d))(?:(?:[.,:/'’]|[–-]\p{Sc}?)\p{N}++"
    r"|(?:\p{Zs}\d++(?![.,]?\w)){2,}+|(?<=(?<![\d.,:])\d{1,3})\p{Zs}\d{3}(?!\d))*+"  # a phone number; thousands
)
_END_OF_WORD = r"(?![\p{Latin}\d])"
MONTH = (
    r"\b(?:January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.?)"
)
_MERIDIEM = rf"\p{{Zs}}?(?P<meridiem>[apAP])(?:[mM]|\.[mM]\.?){_END_OF_WORD}"
# The last dot of "p.m." is left to the sentence, unless that goes on.
_GOES_ON = r"(?:(?<!\.)|(?=[,;:)–-]| [\p{Ll}\d(]| \p{Lu}\p{Lu}| \w+day\b))"
_HOUR = r"(?:1[0-2]|0?[1-9])"
CLOCK_12 = regex.compile(
    rf"(?:(?P<first>{_HOUR}(?:[:.][0-5]\d)?)(?P<dash>[–-]))?(?P<last>{_HOUR}(?:[:.][0-5]\d){{0,2}}){_MERIDIEM}"
)
# A list is one span, so that it stays in order, and needs one slot. "May 5, 2020, 30 came" has none.
_ITEM = rf"\d++(?:[.,]\d++)*+{_END_OF_WORD}"
_LIST = rf"(?!\d\d?, \d{{4}}\b){_ITEM}(?:, {_ITEM}){{2}}(?:(?:, {_ITEM})++|(?=,? \p{{L}}{{1,3}} \d))"
_UNIT = r"(?!e[-+]\d)\p{Ll}{1,5}+(?:/\p{Ll}{1,3}+)?[²³]?"
_UNIT += r"|[kKMGT]i?(?:B|Hz|Wh?)|Hz|dB|mAh|°[CFNSEW]?|[+×x²³ºª]|(?<=[.,\p{Sc}]\d+)(?:[KMBGVWL]|[A-Z]{3})"
NUMBER = regex.compile(
    rf"{CLOCK_12.pattern}{_GOES_ON}|\d\d?h[0-5]\d{_END_OF_WORD}|{_LIST}"
    rf"|[-+−#~≈±<>≤≥]?(?:[A-Z]{{0,3}}\p{{Sc}}|\$[A-Z]{{1,2}}(?=\d++[.,]\d))?{_DIGITS}"
    rf"(?:\p{{Zs}}?\p{{Sc}}(?![\w({{])|(?!(?<=\d0)s\b)(?:{_UNIT}){_END_OF_WORD}|°)?"
)
_SUFFIX = r"st|nd|rd|th|er|re|ère|i?ème|nde|[eè]|\.?[ºª]"
ORDINAL = regex.compile(rf"(?P<digits>\d{{1,4}}|\d{{1,3}}(?:,\d{{3}})++)(?P<suffix>{_SUFFIX})")
_TIME = regex.compile(rf"[^:]*:|\d\d?h\d\d$|{CLOCK_12.pattern}$")
# As in "$2.3 billion", whose currency many languages write after the word.
BEFORE_SCALE = regex.compile(r"[\s-](?:thousand|[mb]illion|trillion)")
# How a translation names the currency of such an amount. Any other stays with its number.
CURRENCY_NAMES = {
    "$": regex.compile(r"(?i)\$|\b(?:d[oóò]ll?[aá]r|долл?ар|usd)|美元|ドル|달러"),
    "€": regex.compile(r"(?i)€|\b(?:eur(?!op)|[еє]вро(?!п)|ευρώ)|欧元|ユーロ|유로"),
    "£": regex.compile(r"(?i)£|\b(?:livre|pound|pf?und|pond|libra|sterlin|фунт|gbp)|英镑|ポンド|파운드"),
}

# English numbers in words, which a translation may write in digits.
IN_WORDS = regex.compile(
    r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twel[fv]|thirt|fort[iy]|fift|twent|hundred|thousand)"
    r"(?:e|y|ies|t?een|ty|ties|th|h|s|eth|ieth|eenth|teenth)?\b"
)

_PARTS = regex.compile(r"(?P<before>[^\p{N}.]*+)(?P<digits>.*\p{N})(?P<after>.*)", regex.DOTALL)
_CURRENCY = regex.compile(r"\p{Sc}")
_THOUSANDS = regex.compile(r"(?<=\d)[.,'’\s](?=\d{3}(?!\d))")
_ALIKE = str.maketrans(",–−\u00a0\u202f", ".--  ")
_WRITTEN = regex.compile(
    rf"(?P<before>(?:(?<![^\s(\[])[-+−])?\p{{Sc}}?)(?P<digits>(?<!\p{{N}})(?!(?<=\S)\.){_DIGITS})(?!\s\d{{3}}(?!\d))"
)
_WRITTEN_AFTER = regex.compile(r"\p{Zs}?(\p{Sc}|[^\s\p{P}]++(?:/\p{L}++)?)")
_WRITTEN_ORDINAL = regex.compile(
    rf"[第제](\d++)|(?<![\d.,])(\d++)(?:(?:{_SUFFIX}|[.:]e|-\p{{L}}{{1,2}})\b|\.(?= \p{{L}}))"
    r"|\b(?P<roman>[IVX]{2,6})(?:e|ème)\b"
)
_WRITTEN_TIME = regex.compile(
    r"(?<![\d.,:])(?P<hour>\d\d?)(?:(?:\s?(?:[:h]|heures?|Uhr)\s?|\.)(?P<minute>\d\d)(?![\d:])(?:\s(?:h|heures|Uhr)\b)?"
    rf"|\s?(?:h|heures?|Uhr)(?!{LETTER})|(?=\s?[ap]\.?m\b))"
    rf"(?P<part_of_day>{_MERIDIEM}{_GOES_ON}|\sdu (?:matin|soir)|\sde l['’]après-midi)?",
    regex.V1,
)


def number_role(text: str) -> str:
    if text.isdigit():
        return "number"
    return "time" if _TIME.match(text) else "ordinal" if ORDINAL.fullmatch(text) else "number"


def clock_time(text: str) -> tuple[int, str]:
    """The hour of "3:30", and its minutes with any seconds: "30"."""
    hour, _, minutes = text.replace(".", ":").replace("h", ":").partition(":")
    return int(hour), minutes


def _value(digits: str) -> str:
    """The same whatever marks the thousands and decimals."""
    return ("0" if digits[0] == "." else "") + _THOUSANDS.sub("", digits).translate(_ALIKE)


def _roman(number: int) -> str:
    """As French writes centuries, up to 39."""
    return "X" * min(number // 10, 9) + ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")[number % 10]


def _same_times(number: str, text: str) -> Iterator[tuple[int, int]]:
    twelve = CLOCK_12.fullmatch(number)
    if not regex.fullmatch(r"\d\d?(?:[:.h]\d\d)?", digits := twelve["last"] if twelve else number):
        return
    hour, minutes = clock_time(digits)
    for time in _WRITTEN_TIME.finditer(text):
        hours_apart = int(time["hour"]) - hour
        if (time["minute"] or "00") == (minutes or "00") and (hours_apart % 12 if twelve else hours_apart) == 0:
            yield time.start(), time.end() if twelve or not time["part_of_day"] else time.start("part_of_day")


def _same_amounts(number: str, text: str) -> Iterator[tuple[int, int]]:
    parts = _PARTS.fullmatch(number)
    value, sign = _value(parts["digits"]), parts["before"].translate(_ALIKE)
    affixes = sorted(sign + parts["after"].strip())
    for other in _WRITTEN.finditer(text):
        if _value(other["digits"]) != value:
            continue
        before, after = other["before"].translate(_ALIKE), _WRITTEN_AFTER.match(text, other.end())
        if sorted(before) == affixes:
            yield other.span()
        elif after and sorted(before + after[1]) == affixes:
            yield other.start(), after.end()
        elif not affixes and _CURRENCY.fullmatch(before):  # the source's own currency is no part of its span
            yield other.span("digits")


def same_numbers(number: str, text: str, is_day: bool = False) -> Iterator[tuple[int, int]]:
    """Where `text` has this number: `1 500` for `1,500`, `5 $` for `$5`, `2e` for `2nd`, or `15 h` for `3 pm`."""
    role, ordinal = number_role(number), ORDINAL.fullmatch(number)
    if ordinal or is_day:
        digits = ordinal["digits"] if ordinal else number
        for match in _WRITTEN_ORDINAL.finditer(text):
            if digits in match.groups() or match["roman"] == _roman(int(digits.replace(",", ""))):
                yield match.span()
        if is_day:
            yield from _same_amounts(digits, text)
        return
    if role == "time":
        yield from _same_times(number, text)
    else:
        yield from _same_amounts(number, text)
    if not number.isdigit():  # lists, and rarer forms, count only as they are written
        place = text.find(number)
        if place >= 0 and not _continues(text, place, place + len(number)):
            yield place, place + len(number)


_DIGITS_BEFORE, _DIGITS_AFTER = (
    regex.compile(r"(?r)\p{N}[.,:]?|\p{Sc}|[-−]"),
    regex.compile(r"[.,:]?\p{N}|\s\d{3}(?!\d)"),
)


def _continues(text: str, start: int, end: int) -> bool:
    """Whether this stretch is only part of a number."""
    return bool(_DIGITS_BEFORE.match(text, 0, start) or _DIGITS_AFTER.match(text, end))
