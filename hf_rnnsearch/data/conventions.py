"""Learns from a corpus what its translations keep, and so what the text layer protects."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import regex

from ..text.casing import spelling
from ..text.examples import read_pair
from ..text.marks import MAX_SLOTS, SLOT_ROLES
from ..text.masking import Masker
from ..text.rules import FORM_KINDS, WORD_KINDS, TextRules, small_words_among
from ..text.spans import PROTECTED_KINDS
from .habits import ENOUGH, ENOUGH_SHARE, Habits
from .tagging import with_tags
from .word_counts import WordCounts

# A word with fewer uses is in no file of a model, neither as a subword nor in the rules, since it may be a secret.
MIN_USES = 8

# Words are counted in the whole corpus. Its habits are read in an even sample of so many pairs or source words.
_SAMPLE_PAIRS, _SAMPLE_WORDS = 120_000, 1_000_000
_MASKED_PAIRS = 10_000  # of that sample, in which slots are counted
_MAX_WORDS = 100_000
_KNOWN_NAME = 30  # uses in the sample, at which a name needs no protection, and the network learns its gender
_COPIES, _CAPITALS_SHARE = 3, 0.01  # either shows that a word in capitals is an acronym or a keyword
_SLOT_PAIRS, _SLOT_SHARE = 40, 1e-4  # of the corpus, that a slot needs to be learned
_RARE_PAIRS, _RARE_USES = 5000, 200  # a symbol counts as unknown below one use in so many pairs, and so many in all

# Amounts, ordinals, times and tags are too scarce for that sample to tell much, so they get one of their own.
_SCARCE = re.compile(r"\d(?:[.,:]\d| \d{3}|st|nd|rd|th|e| ?[ap]\.?m)|[$€£¥<]")
_SCARCE_PAIRS = 8000
_CAPITALISED = regex.compile(r"\p{Lu}[\p{L}\p{M}]*+")
_ALL_KINDS = PROTECTED_KINDS | FORM_KINDS


class _Survey:
    """One reading of a corpus of `count` pairs and so many source `words`."""

    def __init__(self, pairs: Iterable[tuple[str, str]], count: int, words: int) -> None:
        self.count, self.habits, self.sample = max(count, 1), Habits(), list[tuple[str, str]]()
        self.sources, self.target_names = WordCounts(), Counter[str]()
        sampled = max(1, min(count, _SAMPLE_PAIRS, count * _SAMPLE_WORDS // words))
        self._stride = max(1, -(-count // sampled))
        masked_stride = self._stride * max(1, sampled // _MASKED_PAIRS)
        self.scarce, self.scarce_count, scarce_stride = list[tuple[str, str]](), 0, 1
        for number, (source, target) in enumerate(pairs):
            self.sources.add(source)
            self.target_names.update(_CAPITALISED.findall(target))
            if source and number % self._stride == 0:
                self.habits.add(source, target)
            if number % masked_stride == 0:
                self.sample.append((source, target))
            if _SCARCE.search(source):
                if self.scarce_count % scarce_stride == 0:
                    self.scarce.append((source, target))
                self.scarce_count += 1
                if len(self.scarce) > _SCARCE_PAIRS:
                    self.scarce, scarce_stride = self.scarce[::2], 2 * scarce_stride
        for pair in self.scarce:
            self.habits.add_numbers(*pair)
        self.sources.finish()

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
            separators=habits.usual_separators(),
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
                words += [usual, *(form for form in others if self._is_own_word(form, usual, kept))]
        return words[:_MAX_WORDS]

    def _is_name(self, form: str) -> bool:
        uses = self.sources.words[form]
        return len(form) > 1 and uses < _KNOWN_NAME * self._stride and 2 * self.target_names[form] >= uses

    def _is_own_word(self, form: str, usual: str, kept: frozenset[str]) -> bool:
        """Whether a less usual spelling is more than style, as "US" and "GET" are, and a stressed "NOT" is not."""
        uses = self.sources.words
        if not form.isupper():
            return bool(self.habits.telling[form]) and not ("proper" in kept and self._is_name(form))
        is_copied = self.target_names[form] >= max(uses[form] / 2, _COPIES)
        return is_copied or uses[form] >= min(_KNOWN_NAME, _CAPITALS_SHARE * uses[usual])

    def slots(self, rules: TextRules) -> dict[str, int]:
        """As many slots of each role as the corpus has enough pairs for."""
        masker, needed = Masker(rules), max(_SLOT_PAIRS, _SLOT_SHARE * self.count)
        tagged = [with_tags(*pair) for pair in self.sample] if "tag" in rules.kept else []
        usual = _count_slots(masker, [*self.sample, *filter(None, tagged)], needed * len(self.sample) / self.count)
        scarce = _count_slots(masker, self.scarce, needed * len(self.scarce) / max(self.scarce_count, 1))
        return {role: number for role in SLOT_ROLES if (number := max(usual[role], scarce[role]))}

    def has_unlisted_leads(self, rules: TextRules) -> bool:
        """Whether many sources begin with an ordinary word that is too rare to list, as in a tiny corpus."""
        listed = {word.lower() for word in rules.words}
        unlisted = sum(uses for word, uses in self.habits.translated_leads.items() if word not in listed)
        return unlisted >= ENOUGH_SHARE * self.habits.pairs


def _count_slots(masker: Masker, sample: Sequence[tuple[str, str]], min_pairs: float) -> Counter[str]:
    """How many slots of each role are used by so many pairs of the sample, and by too many for chance."""
    having = Counter[tuple[str, int]]()
    for pair in sample:
        for role, spans in Counter(span.role for span in read_pair(masker, *pair)[1]).items():
            having.update((role, number) for number in range(min(spans, MAX_SLOTS)))
    return Counter(role for (role, _), pairs in having.items() if pairs >= max(min_pairs, 4))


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
        return replace(rules, slots=survey.slots(rules))
    gained = {kind for kind, is_kept in verdicts.items() if is_kept} - {"leading_name"}
    rules = survey.rules(before.kept | gained, min_uses).with_words_of(before)
    still_rare = (symbol for symbol in before.rare if survey.sources.symbols[symbol] < ENOUGH)
    counted = survey.slots(rules) if grows else {}
    return replace(
        rules,
        slots=before.slots | {role: max(number, before.slots.get(role, 0)) for role, number in counted.items()},
        adds_numbers=rules.adds_numbers or before.adds_numbers,
        separators=before.separators | rules.separators,
        stop=before.stop and rules.stop,
        rare="".join(sorted({*still_rare, *(rules.rare if grows else "")})),
    )


def learn_kinds(pairs: Sequence[tuple[str, str]]) -> TextRules:
    """The rules for a model that is trained on text as it is written: no slots, and no list of words."""
    survey = _Survey(pairs, len(pairs), 1)
    verdicts = survey.habits.verdicts()
    rules = survey.rules(frozenset(kind for kind in _ALL_KINDS - WORD_KINDS if verdicts.get(kind, True)), MIN_USES)
    return replace(rules, stop="", rare="", words=(), small_words=(), from_training=False)
