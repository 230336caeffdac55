"""ICU's plurals and selects, as in `{count, plural, one {# file} other {# files}}`: each branch is translated alone."""

import regex

from ..data.languages import Languages
from ..data.plurals import CATEGORIES, hides_number, plural_sources, whole_number_forms
from ..text.marks import INLINE
from .segment import Segment

_KEY = r"\s*(?:=\d+|[\w.-]+)\s*\{"
_HEAD = r"\{\s*(?<name>[\w.]+)\s*,\s*(?<kind>plural|selectordinal|select)\s*,(?<offset>\s*offset\s*:\s*\d+)?"
QUOTED = r"'[{}](?:[^']|'')*+'|'#'"
_BRACED = rf"(?<braced>\{{(?:''|{QUOTED}|[^{{}}]|(?&braced))*+\}})"
_CHOICE = regex.compile(
    rf"(?:''|{QUOTED})(*SKIP)(*FAIL)|(?<head>{_HEAD})(?:\s*(?<key>=\d+|[\w.-]+)\s*(?<branch>(?&braced)))++\s*\}}"
    rf"(?(DEFINE){_BRACED})"
)
_HASH = regex.compile(rf"(?:''|{QUOTED}|{_BRACED})(*SKIP)(*FAIL)|#")
_SYNTAX = regex.compile(
    rf"(?<opens>{_HEAD}{_KEY})"
    rf"|(?<argument>\{{\{{[^{{}}{INLINE}]*\}}\}}|\{{[^{{}}{INLINE}]*\}})|(?<next>\}}{_KEY})|(?<closes>\}}\s*\}})|#"
)
_MAX_CHOICES = 3  # in a text that is written out for each of their combinations
_MAX_DEPTH = 4  # of choices within choices, each of which multiplies the branches


def _with_categories(branches: dict[str, str], languages: Languages, is_ordinal: bool) -> dict[str, str]:
    exact = {key: body for key, body in branches.items() if key not in CATEGORIES}
    forms = {key: body for key, body in branches.items() if key in CATEGORIES}
    if "=1" in exact and not hides_number(with_singular := {"one": exact["=1"]} | forms):
        forms = with_singular
    sources = plural_sources(forms, languages, is_ordinal)
    is_for_zero = not is_ordinal and whole_number_forms(languages[1])["one"] == 2  # as French's singular is
    if is_for_zero and sources.get("one") == "one" and hides_number(forms):
        exact.setdefault("=0", forms["other"])
    return exact | {form: forms[source] for form, source in sources.items()}


def as_whole_sentences(text: str, languages: Languages, number: str | None = "'#'", depth: int = 0) -> str:
    """Move the text around a plural or select into its branches, and give a plural the target's categories.

    `You have {n, plural, other {# files}}.` becomes `{n, plural, one {You have # files.} other {You have # files.}}`.
    `number` is another way to write what `#` means in the text, if there is one.
    """
    if depth == _MAX_DEPTH or not (choices := list(_CHOICE.finditer(text))):
        return text
    choice, around = choices[0], (text[: choices[0].start()], text[choices[0].end() :])
    branches = {key: body[1:-1] for key, body in zip(choice.captures("key"), choice.captures("branch"), strict=True)}
    if choice["kind"] != "select" and "other" in branches:
        branches = _with_categories(branches, languages, choice["kind"] == "selectordinal")
    before, after = "", ""
    if len(choices) <= _MAX_CHOICES and (number or not any(map(_HASH.search, around))):
        is_literal = number == "'#'" and choice["kind"] == "select"
        before, after = (part if is_literal else _HASH.sub(number or "", part) for part in around)
        around = "", ""
    if choice["kind"] != "select":
        number = None if choice["offset"] else f"{{{choice['name']}, number}}"
    written = (
        f"{key} {{{as_whole_sentences(before + body + after, languages, number, depth + 1)}}}"
        for key, body in branches.items()
    )
    return f"{around[0]}{choice['head']} {' '.join(written)}}}{as_whole_sentences(around[1], languages, None, depth)}"


def keep_icu_syntax(segment: Segment) -> None:
    """Make markup of any such syntax in the segment's text."""
    kinds: list[str] = []  # of the plurals and selects that are open

    def tagged(match: regex.Match[str]) -> str:
        if match["opens"]:
            kinds.append(match["kind"])
            segment.is_icu = True
        elif not kinds or match["argument"]:  # the text layer protects a plain argument
            return match[0]
        elif match[0] == "#":
            return segment.tag("#", "word") if set(kinds) != {"select"} else "#"
        elif match["closes"]:
            kinds.pop()
        return segment.tag(match[0], "break")

    segment.text = _SYNTAX.sub(tagged, segment.text)
