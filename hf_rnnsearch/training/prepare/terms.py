"""Teaches a network to place a glossary's terms: copies of some pairs, with slots for words that are linked."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from ...data.corpus import Corpus
from ...data.layout import Row
from ...data.masked import COPY
from ...text.marks import SLOTS, TERM_ROLES
from ...text.rules import TextRules
from ...text.spans import term_role
from ...text.tags import Tags
from ...text.terms import UNIT
from ...text.tokens import Link

_MIN_PAIRS, _MIN_WORDS = 1000, 500  # below which links are too poor, or the text is no language
_MAX_WORDS, _LONGEST_PAIR = 300_000, 100  # that are counted; in one of them
_SHARE = 0.1  # of the pairs, that get a copy
_COMMONEST = 50  # words that are grammar, and in no glossary
_TERMS, _LENGTHS = (1, 1, 2, 3), (1, 1, 2, 2, 3)  # in a sentence; of a term, in words. Each is drawn from these
_LONGEST_TRANSLATION = 4
_SLOT_PAIRS = 40  # that a slot needs to be learned

Stretch = tuple[int, int]  # of words


def _counterpart(links: Sequence[Link], start: int, end: int) -> Stretch | None:
    """The target words that translate these source words, if they translate nothing else."""
    chosen = [(source, target) for source, target in links if start <= source < end]
    if not {start, end - 1} <= {source for source, _ in chosen}:
        return None
    first, last = min(target for _, target in chosen), max(target for _, target in chosen) + 1
    inside = sum(first <= target < last for _, target in links)
    return (first, last) if inside == len(chosen) and last - first <= _LONGEST_TRANSLATION else None


def _terms(
    words: list[list[str]], links: Sequence[Link], common: list[set[str]], rng: random.Random
) -> list[tuple[Stretch, Stretch]]:
    """A few terms that do not overlap, in the source's order."""

    def is_term(side: int, start: int, end: int) -> bool:
        chosen = words[side][start:end]
        return all(word[0].isalpha() for word in chosen) and common[side].isdisjoint(
            [chosen[0].lower(), chosen[-1].lower()]
        )

    found: list[tuple[Stretch, Stretch]] = []
    for start in rng.sample(range(len(words[0])), len(words[0])):
        end = min(start + rng.choice(_LENGTHS), len(words[0]))
        if not (is_term(0, start, end) and (other := _counterpart(links, start, end)) and is_term(1, *other)):
            continue
        if end - start < len(words[0]) and all(end <= first or last <= start for (first, last), _ in found):
            found.append(((start, end), other))
    return sorted(found[: rng.choice(_TERMS)])


def _units(text: str, tags: Tags) -> list[regex.Match[str]]:
    """Its words and punctuation marks. A tag has none, so that no term is made of it."""
    return list(UNIT.finditer(tags.pattern.sub(lambda run: " " * len(run[0]), text) if tags.names else text))


def _with_slots(
    pair: tuple[str, str], terms: Sequence[tuple[Stretch, Stretch]], used: Counter[str], tags: Tags
) -> tuple[str, str]:
    places = [[unit.span() for unit in _units(text, tags)] for text in pair]
    numbers, slots = Counter[str](), []
    for _, (first, _) in terms:
        role = term_role(pair[1][places[1][first][0]])
        slots.append(SLOTS[role][numbers[role]])
        numbers[role] += 1
    used.update(slots)
    sides = list(pair)
    for side in (0, 1):
        for (start, end), slot in sorted(zip((term[side] for term in terms), slots, strict=True), reverse=True):
            sides[side] = sides[side][: places[side][start][0]] + slot + sides[side][places[side][end - 1][1] :]
    return sides[0], sides[1]


def teach_terms(corpus: Corpus, rules: TextRules, tags: Tags, count: int, words: int) -> tuple[Corpus, TextRules]:
    """The masked `corpus`, of `count` pairs and so many source `words`, with the copies; and rules with their slots."""
    pairs = ((row.source, row.target) for row in corpus.kept() if row.line != COPY)
    sample = list(itertools.islice(pairs, 0, None, max(1, -(-words // _MAX_WORDS)))) if count >= _MIN_PAIRS else []
    split = {pair: [[unit[0] for unit in _units(text, tags)] for text in pair] for pair in sample}
    split = {
        pair: sides for pair, sides in split.items() if len(sides[0]) > 1 and max(map(len, sides)) <= _LONGEST_PAIR
    }
    counts = [Counter(word.lower() for sides in split.values() for word in sides[side]) for side in (0, 1)]
    if len(split) < _MIN_PAIRS or min(map(len, counts)) < _MIN_WORDS:
        return corpus, rules
    from ...alignment.count_aligner import CountAligner  # Numba is slow to import

    spaced = [(" ".join(source), " ".join(target)) for source, target in split.values()]
    linked, rng = list(zip(split, CountAligner.learn(spaced).align(spaced), strict=True)), random.Random(0)
    common = [{word for word, _ in side.most_common(_COMMONEST)} for side in counts]
    rng.shuffle(linked)
    used = Counter[str]()
    chosen = ((pair, terms) for pair, links in linked if (terms := _terms(split[pair], links, common, rng)))
    copies = [Row(COPY, *_with_slots(*each, used, tags)) for each in itertools.islice(chosen, round(_SHARE * count))]

    slots = {role: sum(used[slot] >= _SLOT_PAIRS for slot in SLOTS[role]) for role in TERM_ROLES}
    slots = {role: number for role, number in slots.items() if number > rules.slots.get(role, 0)}

    def read() -> Iterator[Row]:
        return itertools.chain(corpus.kept(), copies)

    return Corpus(corpus.name, read), replace(rules, slots=rules.slots | slots)
