"""Makes pairs with tags from pairs with quotations, since few corpora have the markup that a model will meet."""

import re

import regex

_MAY_QUOTE = re.compile(r"""["“«„‘]|\s'""")
# A few words within a sentence. Speech, which a colon or a comma leads into, is punctuated in other ways.
_WORDS = r"(?P<words>\w[^\"“”«»„‘<>.!?]{0,60}?(?<=\w))"
_QUOTED = regex.compile(
    rf"""(?<=[^\s:,]\s|\w['’])(?:["“„]{_WORDS}["”“]|«\s?{_WORDS}\s?»|(?<=\s)['‘]{_WORDS}['’](?!\w))"""
)
_NAMES = ("b", "i", "u")


def with_tags(source: str, target: str) -> tuple[str, str] | None:
    """`a "red" car` as `a <b>red</b> car`, if both sides quote as many phrases."""
    if not _MAY_QUOTE.search(source):
        return None
    if not 0 < len(_QUOTED.findall(source)) == len(_QUOTED.findall(target)) <= len(_NAMES):
        return None
    return _tagged(source), _tagged(target)


def _tagged(text: str) -> str:
    for name in _NAMES:
        text = _QUOTED.sub(rf"<{name}>\g<words></{name}>", text, count=1)
    return text
