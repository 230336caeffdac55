"""Learns from a corpus what its translations keep, and so what the text layer protects."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import regex

from ..text.casing import WORD, capitalised_words, spelling
from ..text.examples import read_pair
from ..text.marks import MOST_SLOTS, SLOT_ROLES
from ..text.masking import Masker
from ..text.pairs import find_brackets, is_single_quote
from ..text.rules import FORM_KINDS, WORD_KINDS, TextRules
from ..text.spans import PATTERN_KINDS, PROTECTED_KINDS, blanked, find_spans

_MOST_READ, _MOST_MASKED = 120_000, 10_000  # pairs, spread evenly over a larger corpus
_WORDS_READ = 1_000_000  # or fewer pairs, if they are long
_MOST_WORDS = 60_000
# The corpus shows a habit if so many of its pairs have it, or such a share of them.
_ENOUGH, _ENOUGH_SHARE = 20, 0.2
_KEPT_SHARE = 0.25  # below which a kind is rewritten. Tatoeba spells out half of its numbers, and still keeps digits
_KNOWN_NAME = 30  # a name that is seen this often needs no protection, and the network learns its gender
_SLOT_PAIRS = 40  # that a slot needs to be learned
_RARE = 5000  # a symbol that is in fewer than one of so many sources counts as unknown

_SYMBOL = regex.compile(r"[\p{P}\p{S}]")
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
_DIGITS = regex.compile(r"\p{N}+")
_STOP = regex.compile(r"(?r) ?[.。।]$")
_BRACKET = regex.compile(r"[(\[\"“«]")
_ESCAPES = ("&apos;", "&quot;")


class _Evidence:
    """Counts over the pairs: how often each kind is `seen`, and how often it is `kept`."""

    def __init__(self) -> None:
        self.pairs = self.open_ended = 0
        self.characters = [0, 0]
        self.seen, self.kept = Counter[str](), Counter[str]()
        self.stops, self.symbols = Counter[str](), Counter[str]()
        # Of each spelling: all uses, those where a capital is not merely style, and those that the target copies.
        self.uses, self.telling, self.copied = Counter[str](), Counter[str](), Counter[str]()

    def note(self, kind: str, kept: bool) -> None:
        self.seen[kind] += 1
        self.kept[kind] += kept

    def add(self, source: str, target: str) -> None:
        self.pairs += 1
        self.characters[0] += len(source)
        self.characters[1] += len(target)
        spans = [span for span in find_spans(source) if span.text not in _ESCAPES]
        theirs = find_spans(target) if spans else []
        for kind in {span.kind for span in spans}:
            own, other = (sorted(span.text for span in side if span.kind == kind) for side in (spans, theirs))
            self.note(kind, own == other)
        if digits := _DIGITS.findall(target):
            self.note("added_number", len("".join(digits)) > len("".join(_DIGITS.findall(source))))
        outline = blanked(source, spans, lambda _: "0")
        self._add_form(source, target, outline)
        self._add_words(outline, target)

    def _add_form(self, source: str, target: str, outline: str) -> None:
        self.symbols.update(set(_SYMBOL.findall(outline)))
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
        if capitalised := [word for word in capitalised_words(outline) if word.end - word.start == len(word.spelling)]:
            prose = any(len(word) > 2 and word.islower() for word in words)
            prose &= 2 * len(capitalised) <= len(words) + 2
            for word in capitalised:
                self.telling[word.spelling] += prose and not word.first
                self.copied[word.spelling] += word.spelling in target

    def is_common(self, count: int) -> bool:
        return count >= min(_ENOUGH, max(_ENOUGH_SHARE * self.pairs, 2))

    def verdicts(self) -> dict[str, bool]:
        """Whether each kind that the corpus says enough about is kept."""
        kinds = (kind for kind in PATTERN_KINDS | FORM_KINDS | {"bracket"} if self.is_common(self.seen[kind]))
        found = {kind: self.kept[kind] >= _KEPT_SHARE * self.seen[kind] for kind in kinds}
        found["no_stop"] = self.seen["added_stop"] < _ENOUGH_SHARE * self.pairs
        # Words that were seen once or twice stand in for those that were never seen.
        rare = [form for form in self.copied if self.uses[form] <= 2 and len(form) > 1]
        names = [form for form in rare if not self.uses[form.lower()]]
        telling = [form for form in names if self.telling[form]]
        proper = [form for form in rare if self.uses[form.lower()] and self.telling[form]]
        for kind, forms in (("name", telling if len(telling) >= _ENOUGH else names), ("proper", proper)):
            if self.is_common(len(forms)):
                found[kind] = 2 * sum(map(self.is_copied, forms)) >= len(forms)
        if self.uses.total() < 1.5 * self.pairs:  # single words are there to be rewritten
            found = {"name": False, "code": False} | found
        return {"proper": found.get("name", True)} | found

    def is_copied(self, form: str) -> bool:
        return 2 * self.copied[form] >= self.uses[form]

    def words(self, kept: frozenset[str]) -> list[str]:
        """As `TextRules.words`. A name is left out, so that it is protected, unless it is common."""
        spellings: dict[str, list[str]] = {}
        for form, _ in self.uses.most_common(_MOST_WORDS):
            if form == spelling(form):  # with an underscore, it may be code
                spellings.setdefault(form.lower(), []).append(form)
        words = []
        for lower, forms in spellings.items():
            usual, *others = sorted(forms, key=lambda f: -(self.uses[f] if f == lower else self.telling[f]))
            if usual == lower or not ("name" in kept and self._is_name(usual)):
                words.append(usual)
                words += [f for f in others if f.isupper() or (self.telling[f] and not self._is_proper(f, kept))]
        return words

    def _is_name(self, form: str) -> bool:
        return len(form) > 1 and self.uses[form] < _KNOWN_NAME and self.is_copied(form)

    def _is_proper(self, form: str, kept: frozenset[str]) -> bool:
        return "proper" in kept and self._is_name(form)


def _spread(pairs: Iterable[tuple[str, str]], count: int, most: int) -> Iterable[tuple[str, str]]:
    return itertools.islice(pairs, 0, None, max(1, -(-count // most)))


def _count_slots(rules: TextRules, sample: Sequence[tuple[str, str]], count: int) -> dict[str, int]:
    """As many slots of each role as the corpus has enough pairs for."""
    masker, having = Masker(rules), Counter[tuple[str, int]]()
    for pair in sample:
        for role, spans in Counter(span.role for span in read_pair(masker, *pair)[1]).items():
            having.update((role, number) for number in range(min(spans, MOST_SLOTS)))
    fewest = max(_SLOT_PAIRS * len(sample) / count, 4)
    slots = {role: sum(having[role, number] >= fewest for number in range(MOST_SLOTS)) for role in SLOT_ROLES}
    return {role: number for role, number in slots.items() if number}


def learn_rules(
    pairs: Iterable[tuple[str, str]], count: int, before: TextRules | None = None, words: int = 1, grows: bool = False
) -> TextRules:
    """The rules for `count` pairs with so many source `words`, read once. A kind that it says nothing about is kept.

    A model that goes on training has rules from `before`. It keeps the words that it knew, and their slots, to
    which it adds only if its vocabulary `grows`.
    """
    evidence, sample = _Evidence(), []
    most = max(1, min(_MOST_READ, count * _WORDS_READ // words))
    every = max(1, min(count, most) // _MOST_MASKED)
    for number, pair in enumerate(_spread(pairs, count, most)):
        if pair[0]:
            evidence.add(*pair)
        sample += [pair] * (number % every == 0)
    verdicts = evidence.verdicts()
    assumed = before.kept if before else PROTECTED_KINDS | FORM_KINDS
    kept = frozenset(kind for kind in PROTECTED_KINDS | FORM_KINDS if verdicts.get(kind, kind in assumed))
    added, stops = evidence.kept["added_number"], evidence.stops
    rare = {symbol for symbol, uses in evidence.symbols.items() if uses * _RARE < evidence.pairs}
    rules = TextRules(
        kept=kept,
        adds_numbers=evidence.is_common(added) and added >= 0.1 * evidence.seen["added_number"],
        stop=max(stops, key=stops.__getitem__) if stops and evidence.open_ended < 0.02 * stops.total() else "",
        ratio=round(evidence.characters[1] / max(evidence.characters[0], 1), 3),
        rare="".join(sorted(rare)),
        words=tuple(evidence.words(kept)),
    )
    if before is None:
        return replace(rules, slots=_count_slots(rules, sample, max(count, 1)))
    still_rare = (symbol for symbol in before.rare if evidence.symbols[symbol] < _ENOUGH)
    counted = _count_slots(rules, sample, max(count, 1)) if grows else {}
    return replace(
        rules,
        slots=before.slots | {role: max(number, before.slots.get(role, 0)) for role, number in counted.items()},
        adds_numbers=rules.adds_numbers or before.adds_numbers,
        stop=before.stop and rules.stop,
        rare="".join(sorted({*still_rare, *(rules.rare if grows else "")})),
        words=tuple(dict.fromkeys(before.words + rules.words)),
    )


def learn_kinds(pairs: Sequence[tuple[str, str]]) -> TextRules:
    """The rules for a model that is trained on text as it is written: no slots, and no list of words."""
    rules = learn_rules(pairs, len(pairs), TextRules(PROTECTED_KINDS | FORM_KINDS, adds_numbers=False))
    return replace(rules, kept=rules.kept - WORD_KINDS, words=())
