"""Makes what the network sees of a sentence: ordinary case, plain spaces and quotation marks, and slots for spans."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import regex

from .casing import Casing, KnownWords, Word, read_casing
from .characters import ALIKE, INVISIBLE
from .localising import Localiser
from .marks import RESERVED, SLOTS
from .pairs import find_brackets, is_single_quote, pair_up
from .rules import TextRules
from .spans import (
    PATTERN_KINDS,
    SILENT_ROLES,
    Span,
    blanked,
    find_spans,
    find_unknown,
    mark_apostrophes,
    term_role,
    with_kept,
)
from .splitting import is_open_ended
from .tags import Tags
from .terms import UNIT, Glossary
from .tokens import SPACE, Lookup, Vocabulary

_JOINERS = "\u200c\u200d"
_LONGEST_LITERAL = 30  # characters of a span that the network is asked to copy
_JOINS_NAMES = regex.compile(r"[\s‐‑'’-]|(?<=\b\p{Lu})\. ")  # as in "George W. Bush"


@dataclass
class Masked:
    """One sentence, and what the network sees of it. Places count from the sentence's start."""

    text: str
    spans: list[Span]  # in order
    brackets: list[Span]  # pairs that the network knows, and may write in its own language's way
    casing: Casing
    open_ended: bool  # whether it lacks final punctuation
    plain: Sequence[str]  # what each character is shown as, if it is in no span
    shown: dict[Span, str]  # a slot, the span's own text, a word that stands in for it, or nothing
    tags: dict[int, str] = field(default_factory=dict)  # and any prefix: shown before these places, or at the end

    @classmethod
    def as_written(cls, text: str) -> "Masked":
        return cls(text, [], [], Casing(), False, text, {})

    def has_stand_in(self, span: Span) -> bool:
        return span.kind == "number" and self.shown[span].isalpha()

    def is_spelled(self, span: Span) -> bool:
        """Whether the network is shown text for it, and so writes text."""
        return self.shown[span] == span.text or self.has_stand_in(span)

    def words_within(self, pair: Span) -> str:
        """The text that a pair holds, without its spans. Nothing if that has no letter or digit."""
        rest = blanked(self.text, sorted(self.spans + self.brackets, key=lambda span: span.start))
        words = " ".join(rest[pair.end : (pair.partner or pair).start].split())
        return words if any(map(str.isalnum, words)) else ""

    def seen(self, stop: str = "") -> str:
        """The sentence as the network sees it, with the full `stop` that is added to it."""
        fragments = self.fragments()
        return (
            (fragments if isinstance(fragments, str) else "".join(fragments)) + stop + self.tags.get(len(self.text), "")
        )

    def fragments(self) -> Sequence[str]:
        """What each character is shown as."""
        if not self.shown and not self.tags:
            return self.plain
        fragments, text = list(self.plain), self.text
        for span, shown in self.shown.items():
            if shown == span.text:
                continue
            before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
            if shown and span.role == "open":
                shown += " "  # or the next word would lose its own space, and be another token
            elif span.is_apostrophe:
                shown = "'"
            elif not shown and before.isalpha() and after.isalpha() and span.kind != "unknown":
                shown = " "
            elif not shown and before.isspace() and not after.isalnum() and span.role != "open":
                fragments[span.start - 1] = ""
            fragments[span.start : span.end] = [shown] + [""] * (span.end - span.start - 1)
        for place in self.tags.keys() - {len(text)}:
            fragments[place] = self.tags[place] + fragments[place]
        return fragments

    def hiding(self, spans: Collection[Span]) -> "Masked":
        return replace(self, shown=self.shown | dict.fromkeys(spans, ""))


class Masker:
    """Applies a model's rules. Before it has vocabularies, every character but the rare symbols counts as known."""

    def __init__(
        self,
        rules: TextRules,
        source: Vocabulary | None = None,
        target: Vocabulary | None = None,
        language: str | None = None,
        target_language: str | None = None,
        keep: Sequence[regex.Pattern[str]] = (),
        tags: Tags | None = None,
    ) -> None:
        self.rules, self.source, self.target = rules, source, target
        self.tags = tags or (source.tags if source else Tags())
        self.known_words = KnownWords(rules, source, target, language)
        self._is_word = self.known_words.is_word if self.known_words.forms or source else None
        self.localiser = Localiser(rules, language, target_language)
        self._kinds, self._keep, self._is_english = rules.kept & PATTERN_KINDS, keep, (language or "").startswith("en")
        self._shown = Lookup(self._plain)
        self._known: set[str] = set()
        self._unchanged: set[str] = set()  # characters that are shown as themselves

    def _has(self, text: str) -> bool:
        if self.source is None:
            return RESERVED.isdisjoint(text) and SPACE not in text
        return self.source.knows(text)

    def _plain(self, character: str) -> str:
        """What the network is shown for one character: itself, or one that reads the same and that it knows."""
        if character.isspace() or character in INVISIBLE:
            shown = " " if character.isspace() else ""
        else:
            others = [""] if character in _JOINERS else [character.swapcase()] if character.isalpha() else []
            shown = next(filter(self._has, [*ALIKE.get(character, ""), character, *others]), character)
        if self._has(shown) and not (shown and shown in self.rules.rare):
            self._known.add(character)
        if shown == character:
            self._unchanged.add(character)
        return shown

    def knows(self, text: str) -> bool:
        if self._known.issuperset(text):
            return True
        shown = "".join(map(self._shown.__getitem__, text))
        return self._known.issuperset(text) or (self._has(shown) and not any(c in self.rules.rare for c in shown))

    def knows_as_written(self, text: str) -> bool:
        return self.knows(text) and self._unchanged.issuperset(text)

    def find(self, line: str, glossary: Glossary | None = None) -> list[Span]:
        """The spans that can be told without regard to case, and all brackets, in order."""
        spans = [span for span in find_spans(line, self._kinds, self._is_word) if not self._is_escape(span)]
        for span in spans:
            if span.kind == "number":
                self.localiser.trim(span, line, self.knows)
        mark_apostrophes(spans, line)
        if self._keep:
            spans = with_kept(line, spans, self._keep)
        if glossary:
            spans = glossary.among(line, spans)
        if brackets := find_brackets(blanked(line, spans, lambda _: "X")):
            spans = sorted(spans + brackets, key=lambda span: span.start)
        if "unknown" in self.rules.kept and not self.knows(rest := blanked(line, spans, lambda _: "\n")):
            # A transliterator still rewrites the rest of the word.
            by_characters = self.source is not None and self.source.by_characters and "name" not in self.rules.kept
            spans = sorted(spans + find_unknown(rest, self.knows, not by_characters), key=lambda span: span.start)
        if len(spans) > 1:
            pair_up(spans, line)
        return spans

    def _is_escape(self, span: Span) -> bool:
        """The escapes of tokenised text only look like spans."""
        if span.text not in ("&apos;", "&quot;"):
            return False
        return self.source is None or not self.source.tokens.isdisjoint([span.text, SPACE + span.text])

    def _as_plain(self, text: str, casing: Casing) -> Sequence[str]:
        """What each character is shown as, in a sentence of ordinary case."""
        if not casing.recased and self._unchanged.issuperset(text):
            return text
        plain = list(map(self._shown.__getitem__, text))
        for word, form in casing.recased:
            places = [place for place in range(word.start, word.end) if text[place].isalpha()]
            for place, letter in zip(places, form.ljust(len(places), form[-1]), strict=False):
                cased = text[place].upper() if letter.isupper() else text[place].lower()
                plain[place] = "".join(map(self._shown.__getitem__, cased))
        return plain

    def read(self, text: str, spans: Sequence[Span]) -> Masked:
        """A sentence whose spans are yet to be `shown`. `spans` are those of `find`."""
        wordless = [span for span in spans if span.kind not in ("bracket", "term")]
        outline = blanked(text, wordless, lambda span: " " if span.role in SILENT_ROLES else "0")
        open_ended = is_open_ended(text, spans)
        casing = read_casing(outline, self.known_words, self.rules.kept, open_ended)
        if not spans and not casing.names:
            return Masked(text, [], [], casing, open_ended, self._as_plain(text, casing), {})
        if terms := [span for span in spans if span.kind == "term"]:
            rest = blanked(text, terms, lambda _: "\0")
            casing = casing._replace(names=_outside(casing.names, rest), stressed=_outside(casing.stressed, rest))
        kept, brackets = list(_names(text, casing)), []
        for span in spans:
            if span.kind != "bracket":
                kept.append(span)
            elif "bracket" not in self.rules.kept or (is_single_quote(span) and self.knows(span.text)):
                continue
            elif span.partner and self.knows(span.text + span.partner.text):
                brackets.append(span)
            else:
                kept.append(span)
        kept.sort(key=lambda span: span.start)
        self.localiser.localise(text, kept)
        return Masked(text, kept, brackets, casing, open_ended, self._as_plain(text, casing), {})

    def show(self, spans: Sequence[Span], disobeyed: Collection[Span] = (), stand_ins: bool = False) -> dict[Span, str]:
        """Give each span a slot if the network has learned one, and else let it try to copy those that it can spell.

        A term stays text until the network has `disobeyed` it, since only its own words agree with those around them.
        With `stand_ins`, an ordinal that has no slot is shown as a word such as "third", for the same reason.
        """
        shown: dict[Span, str] = {}
        used: dict[str, int] = {}
        for span in spans:
            role = "number" if span.role == "time" and "time" not in self.rules.slots else span.role
            if span.kind == "term":
                role = self._term_role(span, span in disobeyed)
            elif role == "ordinal" and role not in self.rules.slots and "number" in self.rules.slots:
                if stand_ins and (word := self._stand_in(span)):
                    shown[span] = word
                    continue
                role = "number" if stand_ins else "text"
            if role == "text":
                shown[span] = span.text
            elif role == "close" and span.partner and role in self.rules.slots:
                shown[span] = SLOTS[role][SLOTS["open"].index(shown[span.partner])]
            elif role in self.rules.slots:
                shown[span] = SLOTS[role][used.get(role, 0) % self.rules.slots[role]]
                used[role] = used.get(role, 0) + 1
            else:
                shown[span] = span.text if self._can_copy(span) else ""
        return shown

    def _stand_in(self, ordinal: Span) -> str:
        word = "first" if ordinal.text == "1st" else "third"
        return word if self._is_english and self.known_words.has(word) else ""

    def _term_role(self, term: Span, disobeyed: bool) -> str:
        """The role of its slot, or "text"."""
        taught = next((role for role in (term_role(term.written), "term") if role in self.rules.slots), None)
        if not (self.knows(term.text) and all(map(self._is_known, UNIT.findall(term.text)))):
            return "word" if term.written == term.text or not taught else taught
        return taught if taught and disobeyed else "text"

    def _is_known(self, unit: str) -> bool:
        return len(unit) == 1 or not self.known_words.forms or self.known_words.usual(unit) is not None

    def _can_copy(self, span: Span) -> bool:
        # A lone symbol, such as the "=" of "x = 1", is part of the sentence. An emoji or a tag is not.
        is_silent = span.role == "mark" and not (span.kind == "code" and len(span.text) < 3 and self.knows(span.text))
        if self.source is None or self.target is None:
            return not is_silent
        if span.kind == "term":
            return self.knows(span.text)
        if self.source.by_words and span.kind in ("unknown", "name", "number") and span.text.isalnum():
            return True  # it is one token, which is copied by attention if it is unknown
        if is_silent or span.kind in ("unknown", "bracket") or len(span.text) > _LONGEST_LITERAL:
            return False
        return self.source.knows(span.text) and self.target.knows(span.text)


def _outside(words: Sequence[Word], blanked_text: str) -> list[Word]:
    return [word for word in words if "\0" not in blanked_text[word.start : word.end]]


def _names(text: str, casing: Casing) -> Iterator[Span]:
    """Names that follow one another are one span."""
    start = None
    for word, following in itertools.zip_longest(casing.names, casing.names[1:]):
        start = word.start if start is None else start
        if not (following and _JOINS_NAMES.fullmatch(text, word.end, following.start)):
            yield Span(start, word.end, "name", text[start : word.end])
            start = None


def within(spans: Sequence[Span], start: int) -> list[Span]:
    """Copies of a sentence's spans that count from its `start`, and pair only with each other."""
    if not spans:
        return []
    copies = {span: replace(span, start=span.start - start, end=span.end - start) for span in spans}
    for span, copy in copies.items():
        copy.partner = span.partner and copies.get(span.partner)
    return list(copies.values())
