"""A corpus as the network learns it: with slots for its protected spans, and its sources in ordinary case."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..text.examples import mask_pair
from ..text.masking import Masker
from .corpus import Corpus
from .layout import Row

COPY = 0  # the line of a pair that is only another form of the one before
# `generate()` is given text as it is written, so the network sees some in that form too: all at first, then a share.
_ALL_COPIED, _THEN_ONE_IN = 2000, 10


def mask_corpus(corpus: Corpus, masker: Masker, path: Path) -> Corpus:
    """The masked pairs, which are kept at `path` because they are read several times."""
    changed = 0
    with path.open("w", encoding="utf-8") as file:
        for line, source, target, *_ in corpus.kept():
            masked = mask_pair(masker, source, target)
            print(json.dumps([line, *masked]), file=file)
            if masked[0].split() != source.split():
                changed += 1
                spelled = masker.target is None or masker.target.knows(target)  # or it would learn to write <unk>
                if spelled and (changed <= _ALL_COPIED or changed % _THEN_ONE_IN == 0):
                    print(json.dumps([COPY, source, target]), file=file)

    def read() -> Iterator[Row]:
        with path.open(encoding="utf-8") as file:
            yield from (Row(*json.loads(row)) for row in file)

    return Corpus(corpus.name, read)
