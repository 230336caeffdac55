"""Finds the stretches of a text that a translation must keep: all that is not plainly words and punctuation."""

import html
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from .characters import GRAPHEME, INVISIBLE, LETTER, UNSPACED
from .marks import AS_WORD, INLINE, INLINE_TAG
from .markup import GROUP, WordTest, find_markup
from .numerals import number_role, same_numbers
from .prose import OPAQUE, find_non_prose, is_suspect

__all__ = ["INVISIBLE", "LETTER", "UNSPACED", "Span", "blanked", "find_spans", "is_suspect"]

# The kinds that are told by their form. A corpus may rewrite any of them, and then it is not protected.
PATTERN_KINDS = frozenset({"tag", "entity", "url", "email", "placeholder", "emoji", "code", "number"})
# What `protect=False` turns off. A proper noun is a known word with a capital that the corpus never gave it. A leading
# name is an unknown first word, whose capital does not say that it is a name. A currency is that of "$2 million".
PROTECTED_KINDS = PATTERN_KINDS | {"name", "leading_name", "proper", "unknown", "bracket", "currency"}

SILENT_ROLES = ("mark", "open", "close")  # of the spans that are not read aloud

_PRINTF = r"%[-+#0',]*+(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:I64|I32|[hlqzjtL]*)"
_COUNTING = regex.compile(
    r"%(?:[^\p{L}]*+|\(.*\)[\d.]*+|<.*>[\d.]*+)(?:I64|I32|[hlqzjtL]*)[diufn](?:%%)?"
    r"|\W*+(?i:n|(?:\w*_)?(?:count|num|number|total)(?:_\w*)?)\W*+"
)
_UNNUMBERED = regex.compile(rf"(?!%\w{{2,}}%(?![a-z])|%[A-Z]{{2}}){_PRINTF}[A-Za-z@]|\{{(?:[:!]|\}})|~[a-z]\b")
_FOOTNOTE = regex.compile(r"(?:\[\^?\d++\])++|%%|\\[nrtN]")
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
IN_WORD = regex.compile(rf"{LETTER}|\p{{N}}", regex.V1)
SPELLED_KINDS = ("name", "code", "kept", "unknown")  # whose text may also be part of an ordinary word
_CUTS_WORD = regex.compile(rf"(?<={IN_WORD.pattern})(?:{IN_WORD.pattern})", regex.V1)
_TWO_LETTERS = regex.compile(rf"{LETTER}{{2}}", regex.V1)
_WHOLE_WORD = regex.compile(rf"{LETTER}++(?:[-'’]{LETTER}{{2,}}+)*+|{GRAPHEME}", regex.V1)


@dataclass(eq=False)
class Span:
    """A stretch of a line. One of a pair of tags or brackets knows its `partner`."""

    start: int
    end: int
    kind: str
    text: str
    partner: "Span | None" = None
    translation: str = ""  # of a glossary's term, or of a number
    name: str = ""  # of a tag
    side: str = ""  # of a tag: "open", "close", "void" or "lone"
    is_day: bool = False  # of a month
    is_apostrophe: bool = False  # of an entity: it only spells a word of the source, so no translation has it
    sets_elision: bool = False  # of a name in French: whether the word before it is elided to suit it
    currency: str = ""  # that stands before a number, and that the network is left to write

    def holds(self, other: "Span") -> bool:
        """Whether this opens a pair that has the `other` within it."""
        return self.partner is not None and self.start < other.start < self.partner.start

    def touches_word(self, text: str) -> bool:
        """Whether a letter or digit stands right beside it in its own `text`."""
        return bool(IN_WORD.match(text[self.start - 1 : self.start]) or IN_WORD.match(text, self.end))

    def entity_between_letters(self, text: str) -> str:
        """What it stands for, if it is one in its own `text`."""
        sides = text[self.start - 1 : self.start] + text[self.end : self.end + 1]
        return html.unescape(self.text) if self.kind == "entity" and _TWO_LETTERS.fullmatch(sides) else ""

    @property
    def written(self) -> str:
        """What an output has in its place."""
        return self.translation or self.text

    @property
    def role(self) -> str:
        """Its part in a sentence: a `word`, `number`, `ordinal` or `time`; to `open` or `close`; or a mere `mark`."""
        if self.partner:
            return "open" if self.start < self.partner.start else "close"
        if self.kind == "number":
            return "number" if self.is_day else number_role(self.text)
        return self._role_alone

    @cached_property
    def _role_alone(self) -> str:
        if self.kind in ("term", "name") or self.text.startswith(AS_WORD):
            return "word"
        if self.kind in ("tag", "entity", "emoji", "bracket") or _FOOTNOTE.fullmatch(self.text):
            return "mark"
        if self.kind == "placeholder":
            return "number" if _COUNTING.fullmatch(self.text) else "word"
        return "word" if _WORDLIKE.search(self.text) else "mark"

    @property
    def unnumbered(self) -> bool:
        """Whether a program fills it by its place among the others."""
        return self.kind in ("placeholder", "code") and bool(_UNNUMBERED.search(self.text))


def mark_apostrophes(spans: Sequence[Span], line: str) -> None:
    """Tell the entity of `don&#39;t` or `cats&#39;` from a quotation mark."""
    has_quotation = False
    for span in spans:
        if span.kind == "entity" and html.unescape(span.text) in ("'", "‘", "’"):
            is_possessive = line[span.start - 1 : span.start] in ("s", "S") and not has_quotation
            span.is_apostrophe = is_possessive or bool(span.entity_between_letters(line))
            has_quotation |= not span.is_apostrophe


def term_role(translation: str) -> str:
    """Which of the `TERM_ROLES` a term has."""
    return "vowel" if unicodedata.normalize("NFD", translation)[0].lower() in "aeiouœæ" else "term"


def find_spans(text: str, kinds: frozenset[str] = PATTERN_KINDS, is_word: WordTest = None) -> list[Span]:
    """The spans of these `kinds`, and the tags of a document, in order.

    `is_word` settles the doubtful cases: `his/her` is prose because both its parts are words, and `src/main` is not.
    """
    if not is_suspect(text):
        return []
    found = [
        Span(start, end, kind, text[start:end], name=name, side=side)
        for start, end, kind, name, side in find_markup(text, is_word)
    ]
    outline = blanked(text, found, lambda span: OPAQUE if span.kind == GROUP else "\n")
    found += [Span(start, end, kind, text[start:end]) for start, end, kind in find_non_prose(text, outline, is_word)]
    return sorted(
        (span for span in found if span.kind in kinds or span.name[:1] == INLINE), key=lambda span: span.start
    )


def with_kept(text: str, spans: Sequence[Span], patterns: Sequence[regex.Pattern[str]]) -> list[Span]:
    """The `spans`, and what the user's own `patterns` match. A match that overlaps a span is joined to it."""
    visible = INLINE_TAG.sub(lambda tag: "\n" * len(tag[0]), text)
    matches = (match.span() for pattern in patterns for match in pattern.finditer(visible) if match[0].strip())
    kept, joined = [Span(start, end, "kept", text[start:end]) for start, end in matches], list[Span]()
    for span in sorted([*spans, *kept], key=lambda span: (span.start, -span.end)):
        if not joined or joined[-1].end <= span.start:
            joined.append(span)
        elif joined[-1].end < span.end or (span.kind, joined[-1].kind) == ("kept", "number"):
            start, end = joined[-1].start, max(joined[-1].end, span.end)
            joined[-1] = Span(start, end, "kept", text[start:end])
    return joined


def find_unknown(text: str, knows: Callable[[str], bool], whole_words: bool) -> list[Span]:
    """The characters that a model does not know, or the words that hold them. Neighbours make one span."""
    found: list[Span] = []
    for match in _WHOLE_WORD.finditer(text) if whole_words else regex.finditer(GRAPHEME, text):
        if match[0].isspace() or knows(match[0]):
            continue
        span = Span(match.start(), match.end(), "unknown", match[0])
        if found and text[found[-1].end : span.start] in ("", " ") and found[-1].role == span.role:
            found[-1].end, found[-1].text = span.end, text[found[-1].start : span.end]
        else:
            found.append(span)
    return found


def find_copy(span: Span, text: str, in_words: bool = False) -> tuple[int, int] | None:
    """Where a translation has the span, and not as part of a longer word unless `in_words`.

    A number may be in its language's form, and a term in any case, with any kind of space or apostrophe.
    """
    if span.kind == "number":
        return next(same_numbers(span.text, text, span.is_day), None)
    places = _places_of(span.text, text)
    if span.kind == "term":
        letters = (r"\s" if c.isspace() else "['’]" if c in "'’" else regex.escape(c) for c in span.written)
        places = (match.span() for match in regex.finditer(f"(?iV1){''.join(letters)}", text, overlapped=True))
    if in_words or span.kind not in (*SPELLED_KINDS, "term"):
        return next(places, None)
    return next((place for place in places if not any(_CUTS_WORD.match(text, edge) for edge in place)), None)


def _places_of(part: str, text: str) -> Iterator[tuple[int, int]]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start, start + len(part)


def blanked(text: str, spans: Sequence[Span], filler: Callable[[Span], str] = lambda _: " ") -> str:
    """`text` with every character of each span replaced, so that places stay the same. `spans` are in order."""
    if not spans:
        return text
    parts, place = list[str](), 0
    for span in spans:
        parts += text[place : span.start], filler(span) * (span.end - span.start)
        place = span.end
    return "".join(parts) + text[place:]
