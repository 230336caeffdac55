"""Chooses the sentences that would teach a model most: feature decay (Biçici and Yuret 2011) over single words."""

import heapq
import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import regex

from ..text.spans import LETTER

_WORD = regex.compile(rf"{LETTER}++|\p{{L}}", regex.V1)
_FIXED_COST = 8  # words. A teacher's time grows with a sentence's length, but even the shortest takes some
_NAME = 0.2  # the share of its worth that a word has if it never lacks a capital, since most names are only copied


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def most_instructive(texts: Sequence[str], known_texts: Iterable[str], count: int) -> list[int]:
    """The indices of up to `count` different `texts` that are not known, the most useful first.

    A word is worth more the more `texts` have it, and less with each known or chosen text that has it. Each choice is
    the text with the most worth for its length.
    """
    first_indices = {text: index for index, text in reversed(list(enumerate(texts)))}
    words = {index: tuple(map(sys.intern, _words(text))) for text, index in first_indices.items()}
    costs = {index: len(each) + _FIXED_COST for index, each in words.items()}
    words = {index: tuple(set(each)) for index, each in words.items()}
    frequencies, examples = Counter(chain.from_iterable(words.values())), Counter[str]()
    plain = set(chain.from_iterable(map(_WORD.findall, first_indices)))
    for text in known_texts:
        examples.update(set(_words(text)))
        words.pop(first_indices.get(text, -1), None)

    def worth_of(word: str) -> float:
        # The logarithm is 0 for a word that only one text has, which is most often a name or a misspelling.
        return (1 if word in plain else _NAME) * math.log(frequencies[word]) / (1 + examples[word])

    worths = {word: worth_of(word) for word in frequencies}

    def worth(index: int) -> float:
        return math.fsum(map(worths.__getitem__, words[index])) / costs[index]

    # Worth only falls, so a text that still leads after its worth is renewed is the best.
    queue = [(-worth(index), index) for index in words]
    heapq.heapify(queue)
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, index = heapq.heappop(queue)
        renewed = -worth(index), index
        if queue and renewed > queue[0]:
            heapq.heappush(queue, renewed)
        else:
            chosen.append(index)
            examples.update(words[index])
            worths.update({word: worth_of(word) for word in words[index]})
    return chosen
