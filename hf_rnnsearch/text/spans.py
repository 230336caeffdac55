"""Finds the stretches of a text that a translation must keep as they are."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import regex

from .marks import AS_WORD, INLINE, INLINE_TAG

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"  # they only guide the layout
# A letter of a script that puts spaces between words.
LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"

_IN_WORD = r"[\p{Latin}\d_]"
_URL_PART = rf"[^\s<>\"“”«»()\[\]\p{{Extended_Pictographic}}\u3000-\u303f\uff00-\uff65{INVISIBLE}]"
_URL_HOST = rf"[{_URL_PART}--[{UNSPACED}/]]"
_URL_REST = rf"(?:{_URL_PART}|\({_URL_PART}*+\)|\[{_URL_PART}*+\])*(?<![.,;:!?'’…*])"
_HOST = r"[\p{Latin}\d-]++(?:\.[\p{Latin}\d-]++)"
_PRINTF = r"[-+#0']*+(?:\d++|\*(?:\d++\$)?)?(?:\.(?:\d++|\*(?:\d++\$)?))?"
_ATTRIBUTE = r"""\s++[\w:.@-]++\s*+=\s*+(?:"[^"]{0,9999}"|'[^']{0,9999}'|[^\s<>"']+)"""
_FLAGS = r"(?:\s++[\w:.@-]++(?!\s*+=)){0,2}+"  # more would be a sentence in angle brackets
# Units that are written against their number. A network that saw a slot before them would drop them.
_UNIT = r"km/h|[kcmµn]?[mg]|[mcd]l|[mµn]s|min|k?Hz|px|pt|dpi|fps|mph|lbs?|oz|ft|[ap]m|°[CF]?"
_BRACES = ""
for _ in range(5):  # as deep as ICU messages go
    _BRACES = r"\{(?:[^{}" + INLINE + r"]{1,2000}+" + (_BRACES and f"|{_BRACES}") + r"){0,30}+\}"
# In order of precedence, where two begin at one place.
_PATTERNS = {
    "tag": r"""<!--.{0,2000}?-->|</?(?:[A-Za-z][\w:.-]*+|\d++)"""
    rf"{_FLAGS}(?:{_ATTRIBUTE}{_FLAGS})*+\s*+/?>",
    "entity": r"&(?:#\d++|#[xX][0-9a-fA-F]++|[A-Za-z][A-Za-z0-9.]++);",
    "url": rf"(?<!{_IN_WORD})(?:(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:)(?:{_URL_HOST}*/{_URL_REST}|{_URL_HOST}+(?<![.,;:!?'’…*]))"
    rf"|(?<![.@-])[a-zA-Z\d-]++\.(?:[a-zA-Z\d-]++\.)*(?i:com|org|net|edu|gov|io)(?![\w@])(?:[/:?#]{_URL_REST})?)",
    "email": rf"(?<![\p{{Latin}}\d_.+-])[\p{{Latin}}\d_][\p{{Latin}}\d_.+%-]*+@{_HOST}++",
    "placeholder": r"%#@\w++@|%<\w++>|%[A-Z][A-Z_]{2,}\d*+%?|(?<!\d)%(?![sd])(?![iulzh].{0,4}\b)[a-z]{4,}|%%"
    rf"|%(?:\d++\$|\([\w. ]++\))?{_PRINTF}(?:(?:hh|ll|I64|I32|[hlqzjtL])(?=[diouxXfeEgG]))?"
    r"(?!L\d)[A-Za-z@]"  # printf
    r"(?<!\d%[a-z](?=[a-z]{2}))|%L?(?:\d++|n)"  # not "50%off"; Qt
    rf"|[$%#]?(?!\{{ \w++ \w){_BRACES}"  # Python, ICU, templates
    r"|\$\(\w++\)|\$[A-Za-z_]\w*+\$?|\\[nrt]",
    "emoji": r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]|[#*0-9]\ufe0f?\u20e3)\X)++"
    r"|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)",
    "code": rf"(?<!\w)`[^`\n{INLINE}]{{1,200}}`"
    r"|(?<![\p{Latin}\d_/.@#\\-])(?:--[A-Za-z][\w-]*+|-[A-Za-z](?!\w)"  # options
    rf"|(?:[~.]{{0,2}}/|[A-Z]:\\){_IN_WORD}[\p{{Latin}}\d_./\\-]*(?<!\.)|[@#]\p{{Latin}}{_IN_WORD}++"  # paths, handles
    rf"|\p{{Latin}}[\p{{Latin}}\d_-]*+(?:\.[a-z][a-z\d]{{1,4}})++(?!\w)"  # files
    rf"|(?=\p{{Latin}}++(?:_[\p{{Latin}}\d]|\d)|\p{{Latin}}*?\p{{Ll}}\p{{Lu}}|\d++\p{{Lu}}){_IN_WORD}++(?:\.\d++)*+)",
    "number": r"(?:(?<![^\s(\[])[-+−#])?\p{Sc}?\p{N}++"
    r"(?:[.,:/'’–-]\p{N}++|\p{Zs}\d{3}(?!\d)|(?:\p{Zs}\d++){2,}+)*+"  # after a space: thousands, or a phone number
    rf"(?:\p{{Zs}}?\p{{Sc}}(?![\w({{])|(?:{_UNIT})(?!{LETTER}|\d))?",
}
PATTERN_KINDS = frozenset(_PATTERNS)
# What `protect=False` turns off. A proper noun is a known word with a capital that the corpus never gave it.
# A leading name is an unknown first word, whose capital does not say that it is a name.
PROTECTED_KINDS = PATTERN_KINDS | {"name", "leading_name", "proper", "unknown", "bracket"}

_COUNTING = regex.compile(r"%.*[diufn]")
_UNNUMBERED = regex.compile(rf"%{_PRINTF}(?:I64|I32|[hlqzjtL]*)[A-Za-z@]|\{{(?:[:!].*)?\}}")
_TAG = regex.compile(rf"<(/?)([\w:.{INLINE}-]+).*?(/?)>", regex.DOTALL)
_VOID_TAGS = frozenset({"br", "hr", "img", "input", "wbr", "meta", "link"})
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
_WHOLE_WORD = regex.compile(rf"{LETTER}++(?:[-'’]{LETTER}{{2,}}+)*+|\X", regex.V1)


@dataclass(eq=False)
class Span:
    """A stretch of a line. One of a pair of tags or brackets knows its `partner`."""

    start: int
    end: int
    kind: str
    text: str
    partner: "Span | None" = None
    translation: str = ""  # of a glossary's term

    @property
    def written(self) -> str:
        """What an output has in its place."""
        return self.translation or self.text

    @property
    def role(self) -> str:
        """Its part in a sentence: that of a `word`, a `number` or a `time`; to `open` or `close`; or a mere `mark`."""
        if self.partner:
            return "open" if self.start < self.partner.start else "close"
        if self.kind == "term" or self.text.startswith(AS_WORD):
            return "word"
        if self.kind == "number":
            return "time" if ":" in self.text else "number"
        if self.kind == "placeholder" and self.text[0] != "\\" and self.text != "%%":
            return "number" if _COUNTING.fullmatch(self.text) else "word"
        wordlike = self.kind in ("url", "email", "code", "name", "unknown") and _WORDLIKE.search(self.text)
        return "word" if wordlike else "mark"

    @property
    def unnumbered(self) -> bool:
        """Whether a program fills it by its place among the others."""
        return self.kind == "placeholder" and bool(_UNNUMBERED.fullmatch(self.text))

    def tag(self) -> tuple[str, str]:
        """Its name, and whether it is to `open`, to `close`, or `void`."""
        if not (match := _TAG.fullmatch(self.text)):
            return "", "void"
        name = match[2].lower()
        return name, "close" if match[1] else "void" if match[3] or name in _VOID_TAGS else "open"


def term_role(translation: str) -> str:
    """Which of the `TERM_ROLES` a term has."""
    return "vowel" if unicodedata.normalize("NFD", translation)[0].lower() in "aeiouœæ" else "term"


@cache
def _pattern(kinds: frozenset[str]) -> regex.Pattern[str]:
    chosen = [f"(?<{kind}>{pattern})" for kind, pattern in _PATTERNS.items() if kind in kinds]
    return regex.compile("|".join([f"(?<tag>{INLINE_TAG.pattern})", *chosen]), regex.V1)


# The patterns are slow, and each has one of these before its first space. Most words have none.
_SUSPECT = re.compile(r"[^A-Za-zÀ-ÖØ-öø-ɏΆ-ϵА-џ\s.,!?'’\"();:-]|[a-zß-ÿ][A-ZÀ-Þ]|[.:;][^\s.]|(?<![^\W\d])-")
_BEFORE_SPACE = re.compile(r"\S*")


def is_suspect(text: str) -> bool:
    """Whether it may hold a span or a slot."""
    return _SUSPECT.search(text) is not None


def find_spans(text: str, kinds: frozenset[str] = PATTERN_KINDS) -> list[Span]:
    """The spans of these `kinds` that can be told by their form, and the tags of a document, in order."""
    spans, match_at, place = [], _pattern(kinds).match, 0
    while suspect := _SUSPECT.search(text, place):
        place = max(place, text.rfind(" ", place, suspect.start()) + 1)
        end = _BEFORE_SPACE.match(text, suspect.start()).end()  # type: ignore[union-attr]
        while place < end:
            if match := match_at(text, place):
                spans.append(Span(match.start(), match.end(), str(match.lastgroup), match[0]))
            place = match.end() if match else place + 1
    return spans


def find_unknown(text: str, knows: Callable[[str], bool], whole_words: bool) -> list[Span]:
    """The characters that a model does not know, or the words that hold them. Neighbours make one span."""
    found: list[Span] = []
    for match in _WHOLE_WORD.finditer(text) if whole_words else regex.finditer(r"\X", text):
        if match[0].isspace() or knows(match[0]):
            continue
        span = Span(match.start(), match.end(), "unknown", match[0])
        if found and text[found[-1].end : span.start] in ("", " ") and found[-1].role == span.role:
            found[-1].end = span.end
        else:
            found.append(span)
    for span in found:
        span.text = text[span.start : span.end]
    return found


def blanked(text: str, spans: list[Span], filler: Callable[[Span], str] = lambda _: " ") -> str:
    """`text` with every character of each span replaced, so that places stay the same. `spans` are in order."""
    parts, place = list[str](), 0
    for span in spans:
        parts += text[place : span.start], filler(span) * (span.end - span.start)
        place = span.end
    return "".join(parts) + text[place:]
