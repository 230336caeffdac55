"""What speaks for and against a candidate, besides its probability."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .hypotheses import Hypothesis
from .rules import TextRules
from .tokens import SPACE, Lookup, Vocabulary

_DAMPING = 3  # tokens that are added to a length before dividing by it, since one word of two is weak evidence
_FULL_WORD = 6  # bytes


class Evidence(NamedTuple):
    """The terms of a confidence. Each has a weight of the same name in the model's rules."""

    constant: float
    surprise: float  # the square root of minus the mean log-probability
    length: float  # the logarithm of the source's tokens
    unmatched_source: float  # the `unmatched` costs, for each token
    unmatched_target: float
    unread: float  # the share of the source that attention passed over
    misfit: float  # how far the length is from what the corpus would make it
    rare_source: float  # the share of tokens that only continue a word
    rare_target: float
    repairs: float
    copied: float  # the share of the output's words that are the source's


class Partners(NamedTuple):
    """The tokens of the other side that a token is linked with."""

    ids: frozenset[int]
    cost: float  # minus the logarithm of the chance that a right translation has none of them


def _partners(listed: dict[str, str], own: Vocabulary, other: Vocabulary, id: int) -> Partners:
    chance, *tokens = listed.get(own.tokenizer.id_to_token(id), "0").split(" ")
    return Partners(frozenset(map(other.tokenizer.token_to_id, tokens)), -math.log1p(-float(chance)))


def _continues_word(vocabulary: Vocabulary, id: int) -> bool:
    token = vocabulary.tokenizer.id_to_token(id) or SPACE
    return not vocabulary.by_characters and token[0].isalpha()


def _substance(vocabulary: Vocabulary, small_words: tuple[str, ...], id: int) -> float:
    """From 0 for a sign or a word such as "of", to 1 for a long word. A letter of a larger script counts for more."""
    word = (vocabulary.tokenizer.id_to_token(id) or "").lstrip(SPACE)
    return min(len(word.encode()) / _FULL_WORD, 1) * (word.isalpha() and word.lower() not in small_words)


def _unmatched(partners: Lookup[int, Partners], ids: list[int], others: list[int]) -> list[float]:
    present = set(others)
    return [cost if present.isdisjoint(linked) else 0.0 for linked, cost in map(partners.__getitem__, ids)]


class Examiner:
    """Weighs candidates against one model's rules."""

    def __init__(self, rules: TextRules, source: Vocabulary, target: Vocabulary) -> None:
        self.rules = rules
        self._of_source = Lookup(partial(_partners, rules.source_partners, source, target))
        self._of_target = Lookup(partial(_partners, rules.target_partners, target, source))
        self._continues = [Lookup(partial(_continues_word, side)) for side in (source, target)]
        self._substance = Lookup(partial(_substance, source, rules.small_words))

    def unmatched(self, hypothesis: Hypothesis) -> list[float]:
        """For each source token: its cost if the output has none of its partners, and otherwise 0."""
        return _unmatched(self._of_source, hypothesis.sentence.source.ids[:-1], hypothesis.candidate.ids)

    def lost(self, hypothesis: Hypothesis) -> list[float]:
        """For each source token: its `unmatched` cost, as far as it is a main word."""
        costs = zip(self.unmatched(hypothesis), hypothesis.sentence.source.ids, strict=False)
        return [cost and cost * self._substance[id] for cost, id in costs]

    def _invented(self, hypothesis: Hypothesis) -> float:
        return sum(_unmatched(self._of_target, hypothesis.candidate.ids, hypothesis.sentence.source.ids))

    @staticmethod
    def unread(hypothesis: Hypothesis) -> np.ndarray:
        """For each source token: how far its attention falls short of one output token's."""
        lack = np.maximum(1 - hypothesis.weights.sum(0), 0)
        if tags := hypothesis.sentence.tag_tokens:
            lack[tags] = 0
        return lack

    def shortfall(self, hypothesis: Hypothesis) -> float:
        """What reranking counts against a candidate: all that has no partner, and all that was not read."""
        return sum(self.unmatched(hypothesis)) + self._invented(hypothesis) + float(self.unread(hypothesis).sum())

    def loss(self, hypothesis: Hypothesis) -> float:
        """What reranking takes from a candidate's score."""
        weight = self.rules.reranking
        return weight and weight * self.shortfall(hypothesis) / hypothesis.candidate.scale

    def evidence(self, hypothesis: Hypothesis) -> Evidence:
        sentence, candidate, output = hypothesis.sentence, hypothesis.candidate, hypothesis.output
        sides, text = (sentence.source.ids, candidate.ids), hypothesis.text
        source_size, target_size = (len(ids) + _DAMPING for ids in sides)
        continued = [sum(map(side.__getitem__, ids)) for side, ids in zip(self._continues, sides, strict=True)]
        due, words = (self.rules.ratio or 1) * len(sentence.masked.text), text.lower().split()
        return Evidence(
            constant=1.0,
            # Sampling gives no scores, and is taken to be as sure as a middling search.
            surprise=math.sqrt(min(abs(candidate.score * candidate.scale / len(candidate.ids)), 25) or 0.5),
            length=math.log(len(sentence.source.ids)),
            unmatched_source=sum(self.unmatched(hypothesis)) / source_size,
            unmatched_target=self._invented(hypothesis) / target_size,
            unread=float(self.unread(hypothesis).sum()) / source_size,
            misfit=abs(math.log((len(text) + 10) / (due + 10))),
            rare_source=continued[0] / source_size,
            rare_target=continued[1] / target_size,
            repairs=min(2, output.harm + len(output.missing) + 2 * hypothesis.is_cut),
            copied=sum(map(set(sentence.masked.text.lower().split()).__contains__, words)) / max(1, len(words)),
        )
