"""Makes what the network sees of a sentence: ordinary case, plain spaces and quotation marks, and slots for spans."""

import html
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from .casing import Casing, KnownWords, Word, read_casing, spelling
from .marks import RESERVED, SLOTS
from .pairs import find_brackets, is_single_quote, pair_up
from .rules import TextRules
from .spans import INVISIBLE, PATTERN_KINDS, Span, blanked, find_spans, find_unknown, term_role
from .splitting import is_open_ended
from .terms import UNIT, Glossary
from .tokens import SPACE, Vocabulary

_ALIKE = {**dict.fromkeys("'‘’‚‛", "'’"), **dict.fromkeys('"“”„‟', '"'), **dict.fromkeys("‐‑", "-")}
_JOINERS = "\u200c\u200d"
_LONGEST_LITERAL = 30  # characters of a span that the network is asked to copy
_JOINS_NAMES = regex.compile(r"[\s-]|['’](?=\p{Lu})")


@dataclass
class Masked:
    """One sentence, and what the network sees of it. Places count from the sentence's start."""

    text: str
    spans: list[Span]  # in order
    brackets: list[Span]  # pairs that the network knows, and may write in its own language's way
    casing: Casing
    open_ended: bool  # whether it lacks final punctuation
    plain: list[str]  # what each character is shown as, if it is in no span
    shown: dict[Span, str]  # a slot, the span's own text, or nothing

    def fragments(self) -> list[str]:
        """What each character is shown as."""
        fragments, text = list(self.plain), self.text
        for span, shown in self.shown.items():
            if shown == span.text:
                continue
            before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
            if shown and span.role == "open":
                shown += " "  # or the next word would lose its own space, and be another token
            elif not shown and before.isalpha() and after.isalpha() and span.kind != "unknown":
                shown = "'" if html.unescape(span.text) in "'’" else " "
            elif not shown and before.isspace() and not after.isalnum() and span.role != "open":
                fragments[span.start - 1] = ""
            fragments[span.start : span.end] = [shown] + [""] * (span.end - span.start - 1)
        return fragments

    def hiding(self, spans: Collection[Span]) -> "Masked":
        return replace(self, shown=self.shown | dict.fromkeys(spans, ""))


class _Lookup(dict[str, str]):
    """A cache that is read at a dictionary's speed, and can be pickled."""

    def __init__(self, find: Callable[[str], str]) -> None:
        self._find = find

    def __missing__(self, key: str) -> str:
        return self.setdefault(key, self._find(key))


class Masker:
    """Applies a model's rules. Before it has vocabularies, every character but the rare symbols counts as known."""

    def __init__(
        self,
        rules: TextRules,
        source: Vocabulary | None = None,
        target: Vocabulary | None = None,
        language: str | None = None,
    ) -> None:
        self.rules, self.source, self.target = rules, source, target
        self.known_words = KnownWords(rules, source, target, language)
        self._patterns = rules.kept & PATTERN_KINDS
        self._shown = _Lookup(self._plain)
        self._known: set[str] = set()

    def _has(self, text: str) -> bool:
        if self.source is None:
            return RESERVED.isdisjoint(text) and SPACE not in text
        return self.source.knows(text)

    def _plain(self, character: str) -> str:
        """What the network is shown for one character: itself, or one that reads the same and that it knows."""
        if character.isspace() or character in INVISIBLE:
            shown = " " * character.isspace()
        else:
            others = [""] if character in _JOINERS else [character.swapcase()] * character.isalpha()
            shown = next(filter(self._has, [*_ALIKE.get(character, ""), character, *others]), character)
        if self._has(shown) and not (shown and shown in self.rules.rare):
            self._known.add(character)
        return shown

    def knows(self, text: str) -> bool:
        if self._known.issuperset(text):
            return True
        shown = "".join(map(self._shown.__getitem__, text))
        return self._known.issuperset(text) or (self._has(shown) and not any(c in self.rules.rare for c in shown))

    def find(self, line: str, glossary: Glossary | None = None) -> list[Span]:
        """The spans that can be told without regard to case, and all brackets, in order."""
        spans = [span for span in find_spans(line, self._patterns) if not self._is_ordinary(span)]
        spans = glossary.among(line, spans) if glossary else spans
        rest = blanked(line, spans, lambda _: "\0")
        spans = sorted(spans + find_brackets(rest.replace("\0", "X")), key=lambda span: span.start)
        if "unknown" in self.rules.kept and not self.knows(rest := blanked(line, spans, lambda _: "\n")):
            # A transliterator still rewrites the rest of the word.
            by_characters = self.source is not None and self.source.by_characters and "name" not in self.rules.kept
            spans = sorted(spans + find_unknown(rest, self.knows, not by_characters), key=lambda span: span.start)
        pair_up(spans, line)
        return spans

    def _is_ordinary(self, span: Span) -> bool:
        """The escapes of tokenised text, and a word with a menu's accelerator, only look like spans."""
        if span.text in ("&apos;", "&quot;"):
            return self.source is None or not self.source.tokens.isdisjoint([span.text, SPACE + span.text])
        if span.kind != "code" or not span.text.replace("_", "", 1).isalpha():
            return False
        return "_" in span.text and self.known_words.usual(spelling(span.text)) is not None

    def read(self, text: str, spans: Sequence[Span]) -> Masked:
        """A sentence whose spans are yet to be `shown`. `spans` are those of `find`."""
        wordless = [span for span in spans if span.kind not in ("bracket", "term")]
        outline = blanked(text, wordless, lambda span: " " if span.role in _SILENT else "0")
        open_ended = is_open_ended(text, spans)
        casing = read_casing(outline, self.known_words, self.rules.kept, open_ended)
        if terms := [span for span in spans if span.kind == "term"]:
            casing = casing._replace(names=_outside(casing.names, terms), stressed=_outside(casing.stressed, terms))
        plain = list(map(self._shown.__getitem__, text))
        for word, form in casing.recased:
            places = [place for place in range(word.start, word.end) if text[place].isalpha()]
            for place, letter in zip(places, form.ljust(len(places), form[-1]), strict=False):
                plain[place] = "".join(
                    map(self._shown.__getitem__, text[place].upper() if letter.isupper() else text[place].lower())
                )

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
        return Masked(text, sorted(kept, key=lambda span: span.start), brackets, casing, open_ended, plain, {})

    def show(self, spans: Sequence[Span], disobeyed: Collection[Span] = ()) -> dict[Span, str]:
        """Give each span a slot if the network has learned one, and else let it try to copy those that it can spell.

        A term stays text until the network has `disobeyed` it, since only its own words agree with those around them.
        """
        shown: dict[Span, str] = {}
        used: Counter[str] = Counter()
        for span in spans:
            role = "number" if span.role == "time" and "time" not in self.rules.slots else span.role
            if span.kind == "term":
                role = self._term_role(span, span in disobeyed)
            if role == "text":
                shown[span] = span.text
            elif role == "close" and span.partner and role in self.rules.slots:
                shown[span] = SLOTS[role][SLOTS["open"].index(shown[span.partner])]
            elif role in self.rules.slots:
                shown[span] = SLOTS[role][used[role] % self.rules.slots[role]]
                used[role] += 1
            else:
                shown[span] = span.text if self._can_copy(span) else ""
        return shown

    def _term_role(self, term: Span, disobeyed: bool) -> str:
        """The role of its slot, or "text"."""
        taught = next((role for role in (term_role(term.written), "term") if role in self.rules.slots), None)
        if not (self.knows(term.text) and all(map(self._is_known, UNIT.findall(term.text)))):
            return "word" if term.written == term.text or not taught else taught
        return taught if taught and disobeyed else "text"

    def _is_known(self, unit: str) -> bool:
        return len(unit) == 1 or not self.known_words.forms or self.known_words.usual(unit) is not None

    def _can_copy(self, span: Span) -> bool:
        if self.source is None or self.target is None:
            return span.role != "mark"
        if span.kind == "term":
            return self.knows(span.text)
        if self.source.by_words and span.kind in ("unknown", "name", "number") and span.text.isalnum():
            return True  # it is one token, which is copied by attention if it is unknown
        if span.role == "mark" or span.kind in ("unknown", "bracket") or len(span.text) > _LONGEST_LITERAL:
            return False
        return self.source.knows(span.text) and self.target.knows(span.text)


_SILENT = ("mark", "open", "close")


def _outside(words: Sequence[Word], spans: Sequence[Span]) -> list[Word]:
    return [word for word in words if not any(word.start < span.end and span.start < word.end for span in spans)]


def _names(text: str, casing: Casing) -> Iterator[Span]:
    """Names that follow one another are one span."""
    start = None
    for word, following in itertools.zip_longest(casing.names, casing.names[1:]):
        start = word.start if start is None else start
        if not (following and following.start == word.end + 1 and _JOINS_NAMES.match(text, word.end)):
            yield Span(start, word.end, "name", text[start : word.end])
            start = None


def within(spans: Sequence[Span], start: int) -> list[Span]:
    """Copies of a sentence's spans that count from its `start`, and pair only with each other."""
    copies = {span: replace(span, start=span.start - start, end=span.end - start) for span in spans}
    for span, copy in copies.items():
        copy.partner = span.partner and copies.get(span.partner)
    return list(copies.values())
