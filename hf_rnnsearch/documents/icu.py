"""ICU's plurals and selects, as in `{count, plural, one {# file} other {# files}}`: each branch is translated alone."""

import regex

from ..text.marks import INLINE
from .segment import Segment

_KEY = r"\s*(?:=\d+|[\w.-]+)\s*\{"
_SYNTAX = regex.compile(
    rf"(?<opens>\{{\s*[\w.]+\s*,\s*(?<kind>plural|selectordinal|select)\s*,(?:\s*offset\s*:\s*\d+)?{_KEY})"
    rf"|(?<argument>\{{\{{[^{{}}{INLINE}]*\}}\}}|\{{[^{{}}{INLINE}]*\}})|(?<next>\}}{_KEY})|(?<closes>\}}\s*\}})|#"
)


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
