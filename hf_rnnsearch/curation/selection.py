"""Chooses the sentences that would teach a model most: feature decay (Biçici and Yuret 2011) over single words."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from ..text.spans import LETTER

_WORD = regex.compile(rf"{LETTER}++|\p{{L}}", regex.V1)
_FIXED_COST = 8  # words. A teacher's time grows with a sentence's length, but even the shortest takes some


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def most_instructive(texts: Sequence[str], known_texts: Iterable[str], count: int) -> list[int]:
    """The indices of up to `count` different `texts`, the most useful first.

    A word is worth more the more `texts` have it, and less with each known or chosen text that has it. Each choice is
    the text with the most worth for its length.
    """
    first_indices = {text: index for index, text in reversed(list(enumerate(texts)))}
    frequencies = Counter(word for text in first_indices for word in set(_words(text)))
    examples = Counter(word for text in known_texts for word in set(_words(text)) if word in frequencies)

    def worth(text: str) -> float:
        words = _words(text)
        # The logarithm is 0 for a word that only one text has, which is most often a name or a misspelling.
        total = math.fsum(math.log(frequencies[word]) / (1 + examples[word]) for word in set(words))
        return total / (len(words) + _FIXED_COST)

    # Worth only falls, so a text that still leads after its worth is renewed is the best.
    queue = [(-worth(text), index) for text, index in first_indices.items()]
    heapq.heapify(queue)
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, index = heapq.heappop(queue)
        renewed = -worth(texts[index]), index
        if queue and renewed > queue[0]:
            heapq.heappush(queue, renewed)
        else:
            chosen.append(index)
            examples.update(set(_words(texts[index])))
    return chosen
