"""Adds to a vocabulary what a new text needs. Every old token keeps its id."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator

from tokenizers import Tokenizer, models, trainers

from ..text.marks import ALL_SLOTS
from ..text.tokens import SPACE, stand_ins

_MIN_USES = 20  # of a new subword. It has less time to be learned than the old ones had
_MAX_WORDS = 10_000
_MAX_UNITS = 5_000_000  # of several tokens, that merges are learned on
_FIRST_STAND_IN = 0x10000


def _units(tokenizer: Tokenizer, texts: Iterable[str]) -> Counter[str]:
    """The stretches that no token crosses."""
    cut, normalize = tokenizer.pre_tokenizer.pre_tokenize_str, tokenizer.normalizer.normalize_str
    return Counter(unit for text in texts for unit, _ in cut(normalize(text)))


def _merges(tokenizer: Tokenizer, units: Counter[str], most: int) -> Iterator[tuple[str, str]]:
    """BPE, carried on from where the tokenizer stopped: each of its tokens stands in as one character."""
    spelled = {
        unit: "".join(chr(_FIRST_STAND_IN + token.id) for token in tokenizer.model.tokenize(unit)) for unit in units
    }
    split = [(spelled[unit], count) for unit, count in units.items() if len(spelled[unit]) > 1]
    every = max(1, sum(count for _, count in split) // _MAX_UNITS)
    uses = (itertools.repeat(pieces, count // every) for pieces, count in split)
    further, size = Tokenizer(models.BPE()), tokenizer.get_vocab_size() + most
    trainer = trainers.BpeTrainer(vocab_size=size, min_frequency=_MIN_USES, show_progress=False)
    further.train_from_iterator(itertools.chain.from_iterable(uses), trainer)
    for pair in json.loads(further.to_str())["model"]["merges"][:most]:
        left, right = ("".join(tokenizer.id_to_token(ord(each) - _FIRST_STAND_IN) for each in part) for part in pair)
        yield left, right


def _extended(tokenizer: Tokenizer, tokens: Iterable[str], merges: Iterable[tuple[str, str]] = ()) -> Tokenizer:
    description = json.loads(tokenizer.to_str())
    model = description["model"]
    model["vocab"] |= tokenizer.get_vocab()  # with any that were added by hand, or they would be numbered anew
    for token in tokens:
        model["vocab"].setdefault(token, len(model["vocab"]))
    for pair in merges:
        model["vocab"].setdefault("".join(pair), len(model["vocab"]))
        model["merges"].append(list(pair))
    return Tokenizer.from_str(json.dumps(description))


def grown(tokenizer: Tokenizer, texts: Iterable[str], subwords: int) -> Tokenizer:
    """With each new character of `texts`, and up to so many of their common `subwords`; or with their new words."""
    units, known = _units(tokenizer, texts), tokenizer.get_vocab()
    if isinstance(tokenizer.model, models.WordLevel):
        # Ties are in alphabetical order, since the corpus's order would spell out its sentences.
        new = sorted(units.keys() - known.keys(), key=lambda unit: (-units[unit], unit))
        slots = (unit for unit in units if unit.lstrip(SPACE) in ALL_SLOTS)
        return _extended(tokenizer, [*new[:_MAX_WORDS], *slots])
    spelling = _extended(tokenizer, sorted(set("".join(units))))
    # However rare it is, "’" with its joiner is one token if "'" is. It can then start from what that one knows.
    signs = stand_ins(tokenizer)
    alike = [unit for unit in units if unit not in known and unit.translate(signs) in known]
    for unit in sorted(alike, key=lambda unit: (len(unit), unit)):
        pieces = [token.value for token in spelling.model.tokenize(unit)]
        spelling = _extended(spelling, (), zip(itertools.accumulate(pieces), pieces[1:], strict=False))
    return _extended(spelling, (), _merges(spelling, units, subwords))
