"""Counts, in a sample of pairs, what translations keep of their sources."""

import unicodedata
from collections import Counter, defaultdict

import regex

from ..text.casing import WORD, capitalised_words
from ..text.examples import counterparts
from ..text.localising import is_label
from ..text.numerals import BEFORE_SCALE
from ..text.pairs import find_brackets, is_single_quote
from ..text.rules import FORM_KINDS
from ..text.spans import PATTERN_KINDS, Span, blanked, find_spans

# The corpus shows a habit if so many of its pairs have it, or such a share of them.
ENOUGH, ENOUGH_SHARE = 20, 0.2
_KEPT_SHARE = 0.25  # below which a kind is rewritten. Tatoeba spells out half of its numbers, and still keeps digits

_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
_DIGITS = regex.compile(r"\p{N}+")
_STOP = regex.compile(r"(?r) ?[.。।]$")
_BRACKET = regex.compile(r"[(\[\"“«]")
_SEPARATORS = {
    "decimal": regex.compile(r"\D*+\d++([.,])\d\d?\D*+"),
    "thousands": regex.compile(r"\D*+[1-9]\d{0,2}(?:([.,'’\s])\d{3})++\D*+"),
}
_USUAL_SHARE = 0.7  # of a corpus's numbers, that a separator needs to count as its convention
_ESCAPES = ("&apos;", "&quot;")


class Habits:
    """Counts over a sample of pairs: how often each kind is `seen`, and how often it is `kept`."""

    def __init__(self) -> None:
        self.pairs = self.open_ended = 0
        self.characters = [0, 0]
        self.seen, self.kept, self.stops = Counter[str](), Counter[str](), Counter[str]()
        # Of each spelling: all uses, those where a capital is not merely style, and those that the target copies.
        self.uses, self.telling, self.copied = Counter[str](), Counter[str](), Counter[str]()
        self.separators = defaultdict[str, Counter[str]](Counter)
        self.translated_leads = Counter[str]()  # first words that the target does not copy

    def note(self, kind: str, kept: bool) -> None:
        self.seen[kind] += 1
        self.kept[kind] += kept

    def add(self, source: str, target: str) -> None:
        self.pairs += 1
        self.characters[0] += len(source)
        self.characters[1] += len(target)
        spans = [span for span in find_spans(source) if span.text not in _ESCAPES]
        found = counterparts(spans, target)
        for kind in {span.kind for span in spans}:
            self.note(kind, all(span in found for span in spans if span.kind == kind))
        if digits := _DIGITS.findall(target):
            self.note("added_number", len("".join(digits)) > len("".join(_DIGITS.findall(source))))
        outline = blanked(source, spans, lambda _: "0")
        self._add_form(source, target, outline)
        self._add_words(outline, target)

    def add_numbers(self, source: str, target: str) -> None:
        """Note how a pair writes its amounts."""
        spans = find_spans(source, frozenset({"number"}))
        found = counterparts(spans, target)
        for span in spans:
            self._add_number(span, source, found.get(span))

    def _add_number(self, span: Span, source: str, copy: Span | None) -> None:
        if not span.text[0].isdigit() and BEFORE_SCALE.match(source, span.end):
            self.note("currency", copy is not None)
        if copy is None or is_label(span, source, after_name=True):  # "2.5" counts only with a unit
            return
        for name, pattern in _SEPARATORS.items():
            if (read := pattern.fullmatch(span.text)) and (written := pattern.fullmatch(copy.text)):
                for side, mark in (("source", read[1]), ("target", written[1])):
                    self.separators[f"{side}_{name}"]["\u00a0" if mark.isspace() else mark] += 1

    def usual_separators(self) -> dict[str, str]:
        """As `TextRules.separators`."""
        return {
            name: mark
            for name, counts in sorted(self.separators.items())
            for mark, uses in counts.items()
            if uses >= max(ENOUGH, _USUAL_SHARE * counts.total())
        }

    def _add_form(self, source: str, target: str, outline: str) -> None:
        if stop := _STOP.match(source):
            self.stops[stop[0]] += 1
        elif source[-1].isalnum():
            self.open_ended += 1
            self.seen["added_stop"] += bool(_STOP.match(target))
        if outline.isupper() and sum(map(str.isalpha, outline)) > 1:
            self.note("capitals", target == target.upper())
        elif not _WORDLIKE.search(outline):
            self.note("symbols", source.split() == target.split())
        if _BRACKET.search(outline):
            self.note("bracket", any(not is_single_quote(span) for span in find_brackets(target)))

    def _add_words(self, outline: str, target: str) -> None:
        self.uses.update(words := WORD.findall(outline := unicodedata.normalize("NFC", outline)))
        capitalised = [word for word in capitalised_words(outline) if word.end - word.start == len(word.spelling)]
        is_prose = any(len(word) > 2 and word.islower() for word in words) and 2 * len(capitalised) <= len(words) + 2
        for word in capitalised:
            is_copied = word.spelling in target
            self.telling[word.spelling] += is_prose and not word.first
            self.copied[word.spelling] += is_copied
            if word.start == 0 and not is_copied:
                self.translated_leads[word.spelling.lower()] += 1

    def is_common(self, count: int) -> bool:
        return count >= min(ENOUGH, max(ENOUGH_SHARE * self.pairs, 2))

    def verdicts(self) -> dict[str, bool]:
        """Whether each kind that the corpus says enough about is kept."""
        kinds = (
            kind for kind in PATTERN_KINDS | FORM_KINDS | {"bracket", "currency"} if self.is_common(self.seen[kind])
        )
        found = {kind: self.kept[kind] >= _KEPT_SHARE * self.seen[kind] for kind in kinds}
        found["no_stop"] = self.seen["added_stop"] < ENOUGH_SHARE * self.pairs
        # Words that were seen once or twice stand in for those that were never seen.
        rare = [form for form in self.copied if self.uses[form] <= 2 and len(form) > 1]
        names = [form for form in rare if not self.uses[form.lower()]]
        telling = [form for form in names if self.telling[form]]
        proper = [form for form in rare if self.uses[form.lower()] and self.telling[form]]
        # In a small corpus, "Sunday" and "Germany" are rare too. One that transliterates copies hardly any name.
        unknown = telling if len(telling) >= ENOUGH else names
        for kind, forms, share in (("name", unknown, _KEPT_SHARE), ("proper", proper, 0.5)):
            if self.is_common(len(forms)):
                found[kind] = sum(2 * self.copied[form] >= self.uses[form] for form in forms) >= share * len(forms)
        if self.uses.total() < 1.5 * self.pairs:  # single words are there to be rewritten
            found = {"name": False, "code": False} | found
        return dict.fromkeys(["proper", "leading_name"], found.get("name", True)) | found
