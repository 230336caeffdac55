"""Learns from a corpus what its translations keep, and so what the text layer protects."""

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
from ..text.rules import FORM_KINDS, WORD_KINDS, TextRules, small_words_among
from ..text.spans import PATTERN_KINDS, PROTECTED_KINDS, blanked, find_spans
from .word_counts import WordCounts

# A word with fewer uses is in no file of a model, neither as a subword nor in the rules, since it may be a secret.
MIN_USES = 8

# Words are counted in the whole corpus. Its habits are read in an even sample of so many pairs or source words.
_SAMPLE_PAIRS, _SAMPLE_WORDS = 120_000, 1_000_000
_MASKED_PAIRS = 10_000  # of that sample, in which slots are counted
_MAX_WORDS = 100_000
# The corpus shows a habit if so many of its pairs have it, or such a share of them.
_ENOUGH, _ENOUGH_SHARE = 20, 0.2
_KEPT_SHARE = 0.25  # below which a kind is rewritten. Tatoeba spells out half of its numbers, and still keeps digits
_KNOWN_NAME = 30  # uses in the sample, at which a name needs no protection, and the network learns its gender
_SLOT_PAIRS = 40  # that a slot needs to be learned
_RARE_PAIRS, _RARE_USES = 5000, 200  # a symbol counts as unknown below one use in so many pairs, and so many in all

_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
_DIGITS = regex.compile(r"\p{N}+")
_STOP = regex.compile(r"(?r) ?[.。।]$")
_BRACKET = regex.compile(r"[(\[\"“«]")
_ESCAPES = ("&apos;", "&quot;")
_ALL_KINDS = PROTECTED_KINDS | FORM_KINDS


class _Habits:
    """Counts over a sample of pairs: how often each kind is `seen`, and how often it is `kept`."""

    def __init__(self) -> None:
        self.pairs = self.open_ended = 0
        self.characters = [0, 0]
        self.seen, self.kept, self.stops = Counter[str](), Counter[str](), Counter[str]()
        # Of each spelling: all uses, those where a capital is not merely style, and those that the target copies.
        self.uses, self.telling, self.copied = Counter[str](), Counter[str](), Counter[str]()
        self.translated_leads = Counter[str]()  # first words that the target does not copy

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
                found[kind] = 2 * sum(2 * self.copied[form] >= self.uses[form] for form in forms) >= len(forms)
        if self.uses.total() < 1.5 * self.pairs:  # single words are there to be rewritten
            found = {"name": False, "code": False} | found
        return dict.fromkeys(["proper", "leading_name"], found.get("name", True)) | found


class _Survey:
    """One reading of a corpus of `count` pairs and so many source `words`."""

    def __init__(self, pairs: Iterable[tuple[str, str]], count: int, words: int) -> None:
        self.count, self.habits, self.sample = max(count, 1), _Habits(), list[tuple[str, str]]()
        self.sources, self.targets = WordCounts(), WordCounts()
        sampled = max(1, min(count, _SAMPLE_PAIRS, count * _SAMPLE_WORDS // words))
        self._stride = max(1, -(-count // sampled))
        masked_stride = self._stride * max(1, sampled // _MASKED_PAIRS)
        for number, (source, target) in enumerate(pairs):
            self.sources.add(source)
            self.targets.add(target)
            if source and number % self._stride == 0:
                self.habits.add(source, target)
            if number % masked_stride == 0:
                self.sample.append((source, target))
        self.sources.finish()
        self.targets.finish()

    def rules(self, kept: frozenset[str], min_uses: int) -> TextRules:
        habits, words = self.habits, self._words(kept, min_uses)
        added, stops = habits.kept["added_number"], habits.stops
        max_uses = min(self.count / _RARE_PAIRS, _RARE_USES)
        return TextRules(
            kept=kept,
            adds_numbers=habits.is_common(added) and added >= 0.1 * habits.seen["added_number"],
            stop=max(stops, key=stops.__getitem__) if stops and habits.open_ended < 0.02 * stops.total() else "",
            ratio=round(habits.characters[1] / max(habits.characters[0], 1), 3),
            rare="".join(sorted(symbol for symbol, uses in self.sources.symbols.items() if uses < max_uses)),
            words=tuple(sorted(words, key=str.lower)),
            small_words=small_words_among(words),
            from_training=True,
        )

    def _words(self, kept: frozenset[str], min_uses: int) -> list[str]:
        """The words to list, commonest first. A name is left out, so that it is protected, unless it is common."""
        uses, telling, spellings = self.sources.words, self.habits.telling, dict[str, list[str]]()
        for form, _ in uses.most_common():
            if form == spelling(form):  # with an underscore, it may be code
                spellings.setdefault(form.lower(), []).append(form)
        words = []
        for lower, forms in spellings.items():
            usual, *others = sorted(forms, key=lambda f: -(uses[f] if f == lower else telling[f] * self._stride))
            is_name = usual != lower and "name" in kept and self._is_name(usual)
            if not is_name and sum(uses[form] for form in forms) >= min_uses:
                others = [f for f in others if f.isupper() or (telling[f] and not self._is_proper(f, kept))]
                words += [usual, *others]
        return words[:_MAX_WORDS]

    def _is_name(self, form: str) -> bool:
        uses = self.sources.words[form]
        return len(form) > 1 and uses < _KNOWN_NAME * self._stride and 2 * self.targets.words[form] >= uses

    def _is_proper(self, form: str, kept: frozenset[str]) -> bool:
        return "proper" in kept and self._is_name(form)

    def has_unlisted_leads(self, rules: TextRules) -> bool:
        """Whether many sources begin with an ordinary word that is too rare to list, as in a tiny corpus."""
        listed = {word.lower() for word in rules.words}
        unlisted = sum(uses for word, uses in self.habits.translated_leads.items() if word not in listed)
        return unlisted >= _ENOUGH_SHARE * self.habits.pairs


def _count_slots(rules: TextRules, sample: Sequence[tuple[str, str]], count: int) -> dict[str, int]:
    """As many slots of each role as the corpus has enough pairs for."""
    masker, having = Masker(rules), Counter[tuple[str, int]]()
    for pair in sample:
        for role, spans in Counter(span.role for span in read_pair(masker, *pair)[1]).items():
            having.update((role, number) for number in range(min(spans, MOST_SLOTS)))
    min_pairs = max(_SLOT_PAIRS * len(sample) / count, 4)
    slots = {role: sum(having[role, number] >= min_pairs for number in range(MOST_SLOTS)) for role in SLOT_ROLES}
    return {role: number for role, number in slots.items() if number}


def learn_rules(
    pairs: Iterable[tuple[str, str]],
    count: int,
    before: TextRules | None = None,
    words: int = 1,
    grows: bool = False,
    *,
    min_uses: int = MIN_USES,
) -> TextRules:
    """The rules for `count` pairs with so many source `words`, read once. A kind that they say nothing about is kept.

    A model that is fine-tuned has rules from `before`. It goes on protecting all that it did, and keeps its words and
    slots. It gets more slots only if its vocabulary `grows`. Lower `min_uses` only for a corpus that is public.
    """
    survey = _Survey(pairs, count, words)
    verdicts = survey.habits.verdicts()
    if before is None:
        rules = survey.rules(frozenset(kind for kind in _ALL_KINDS if verdicts.get(kind, True)), min_uses)
        if survey.has_unlisted_leads(rules):
            rules = replace(rules, kept=rules.kept - {"leading_name"})
        return replace(rules, slots=_count_slots(rules, survey.sample, survey.count))
    gained = {kind for kind, is_kept in verdicts.items() if is_kept} - {"leading_name"}
    rules = survey.rules(before.kept | gained, min_uses).with_words_of(before)
    still_rare = (symbol for symbol in before.rare if survey.sources.symbols[symbol] < _ENOUGH)
    counted = _count_slots(rules, survey.sample, survey.count) if grows else {}
    return replace(
        rules,
        slots=before.slots | {role: max(number, before.slots.get(role, 0)) for role, number in counted.items()},
        adds_numbers=rules.adds_numbers or before.adds_numbers,
        stop=before.stop and rules.stop,
        rare="".join(sorted({*still_rare, *(rules.rare if grows else "")})),
    )


def learn_kinds(pairs: Sequence[tuple[str, str]]) -> TextRules:
    """The rules for a model that is trained on text as it is written: no slots, and no list of words."""
    survey = _Survey(pairs, len(pairs), 1)
    verdicts = survey.habits.verdicts()
    rules = survey.rules(frozenset(kind for kind in _ALL_KINDS - WORD_KINDS if verdicts.get(kind, True)), MIN_USES)
    return replace(rules, stop="", rare="", words=(), small_words=(), from_training=False)
