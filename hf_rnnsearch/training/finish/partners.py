"""Counts which tokens translate which in a sample of the corpus, for the shortlist and for the text rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...alignment.table import LinkTable, Side
from ...text.rules import TextRules
from ...text.tokens import UNKNOWN

_EXAMPLES = 100  # of each source token
_FEWEST_LINKS, _MOST_LINKS, _LINKS_A_STEP, _LINKS_A_PAIR = 8_000_000, 80_000_000, 6000, 27
_MAX_PARTNERS, _MIN_SHARE, _MIN_COUNT = 12, 0.015, 1.2  # of a token's links; a single one may be an accident
_UNSEEN, _MIN_CHANCE, _MAX_CHANCE = 2, 0.3, 0.98  # uses that are counted as having no partner; limits of what is kept


@dataclass
class SampledLinks:
    """`sizes` are those of the model's two embeddings. A run of more `steps` can afford a larger sample."""

    dataset: Any
    sizes: tuple[int, int]
    steps: int = 0

    def _sample(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs, the shortest first, that have a source token of which there are still few examples."""
        budget = min(max(_FEWEST_LINKS, _LINKS_A_STEP * self.steps), _MOST_LINKS)
        rows = np.arange(0, len(self.dataset), -(-len(self.dataset) * _LINKS_A_PAIR // budget))
        table = self.dataset.data.table.take(rows).sort_by("source_length")
        columns = (table[name].combine_chunks() for name in ("input_ids", "labels"))
        sources, targets = (np.split(c.values.to_numpy(), c.offsets.to_numpy()[1:-1]) for c in columns)
        seen, left = np.zeros(self.sizes[0], dtype=np.int64), list(range(len(rows)))
        for wanted in (_EXAMPLES // 10, _EXAMPLES):  # the rare tokens get their share before the budget runs out
            waiting, left = left, []
            for row in waiting:
                if budget > 0 and seen[sources[row]].min() < wanted:
                    seen[sources[row]] += 1
                    budget -= len(sources[row]) * len(targets[row])
                    yield sources[row], targets[row]
                else:
                    left.append(row)

    @cached_property
    def sides(self) -> list[Sequence[np.ndarray]]:
        return list(zip(*self._sample(), strict=True))

    @cached_property
    def table(self) -> LinkTable:
        from ...alignment.counting import count_links  # Numba is slow to import

        sources, targets = (Side.cut(np.concatenate(side).astype(np.int32), map(len, side)) for side in self.sides)
        return count_links(sources, targets, self.sizes)[0]


def _partners(table: LinkTable, sentences: Sequence[Any], translations: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """A token, the chance that one of its partners is in a sentence's translation, and those partners."""
    totals, partners = np.bincount(table.sources, table.links), defaultdict[int, list[int]](list)
    strong = table.links >= np.maximum(_MIN_COUNT, _MIN_SHARE * totals[table.sources])
    strong = np.flatnonzero(strong & (table.sources > UNKNOWN) & (table.targets > UNKNOWN))
    strong = strong[np.argsort(-table.links[strong], kind="stable")]
    for id, partner in zip(table.sources[strong].tolist(), table.targets[strong].tolist(), strict=True):
        if len(partners[id]) < _MAX_PARTNERS:
            partners[id].append(partner)
    uses, matches = Counter[int](), Counter[int]()
    for sentence, translation in zip(sentences, translations, strict=True):
        present = set(translation.tolist())
        uses.update(ids := partners.keys() & sentence.tolist())
        matches.update(id for id in ids if not present.isdisjoint(partners[id]))
    for id in sorted(partners):
        if (chance := min(matches[id] / (uses[id] + _UNSEEN), _MAX_CHANCE)) >= _MIN_CHANCE:
            yield id, chance, partners[id]


def with_partners(rules: TextRules, links: SampledLinks, source: Any, target: Any) -> TextRules:
    """The rules with these links' partners, besides those that they have. `source` and `target` are tokenizers."""

    def listed(before: dict[str, str], found: Iterator[tuple[Any, ...]], own: Any, other: Any) -> dict[str, str]:
        entries = dict(before)
        for id, chance, partners in found:
            old_chance, *old = before.get(token := own.id_to_token(id), "0").split(" ")
            tokens = dict.fromkeys([*map(other.id_to_token, partners), *old])
            entries[token] = " ".join([f"{max(chance, float(old_chance)):.2f}", *tokens])
        return entries

    forward, backward = _partners(links.table, *links.sides), _partners(links.table.turned(), *links.sides[::-1])
    return replace(
        rules,
        source_partners=listed(rules.source_partners, forward, source, target),
        target_partners=listed(rules.target_partners, backward, target, source),
    )
