"""Turns a corpus into token ids on disk."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow
from tokenizers import Tokenizer

from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from .corpus import Corpus
from .masked import COPY
from .vocabulary import is_by_words, words_of

_REMEMBERED_WORDS = 2**18
_SCHEMA = pyarrow.schema(
    [(name, pyarrow.list_(pyarrow.int32())) for name in ("input_ids", "labels")]
    + [(name, pyarrow.int32()) for name in ("source_length", "target_length")]
)


@dataclass
class Encoded:
    """What `encode_corpus` saw. Counts of tokens are for the source and the target, without end tokens."""

    pairs: int = 0
    tokens: list[int] = field(default_factory=lambda: [0, 0])
    unknown: list[int] = field(default_factory=lambda: [0, 0])
    too_long: list[list[int]] = field(default_factory=list)  # each corpus's lines
    rows: list[int] = field(default_factory=list)  # each corpus's, with any copies

    def unknown_rates(self) -> list[float]:
        return [unknown / max(tokens, 1) for unknown, tokens in zip(self.unknown, self.tokens, strict=True)]


def _chunks(corpus: Corpus) -> Iterator[list[Any]]:
    rows = corpus.kept()
    return iter(lambda: list(itertools.islice(rows, 1000)), [])


class WordEncoder:
    """Gives a tokenizer's ids, but encodes each word only once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._by_words, self._known = tokenizer, is_by_words(tokenizer), dict[str, list[int]]()
        self._end = tokenizer.encode("").ids

    def __call__(self, texts: list[str]) -> list[list[int]]:
        if not self._by_words:
            return [one.ids for one in self._tokenizer.encode_batch_fast(texts)]
        if len(known := self._known) > _REMEMBERED_WORDS:
            known.clear()
        sentences = list(map(words_of, texts))
        new = list(set().union(*sentences).difference(known))
        encoded = self._tokenizer.encode_batch_fast(new, add_special_tokens=False)
        known.update(zip(new, (one.ids for one in encoded), strict=True))
        return [[*itertools.chain.from_iterable(map(known.__getitem__, words)), *self._end] for words in sentences]


def encode_corpus(
    corpus: Corpus | list[Corpus], tokenizer: RNNSearchTokenizer, path: Path, limits: tuple[int, int]
) -> Encoded:
    """Write an Arrow file for `open_encoded`, leaving out the pairs with more source or target tokens than `limits`."""
    seen, sides = Encoded(), (tokenizer.source.backend_tokenizer, tokenizer.backend_tokenizer)
    for side in sides:
        side.no_padding()
        side.no_truncation()
        side.encode_special_tokens = True
    encoders, corpora = list(map(WordEncoder, sides)), corpus if isinstance(corpus, list) else [corpus]
    seen.too_long, seen.rows = [[] for _ in corpora], [0] * len(corpora)
    with path.open("wb") as stream, pyarrow.ipc.new_stream(stream, _SCHEMA) as writer:
        for number, rows in ((n, rows) for n, each in enumerate(corpora) for rows in _chunks(each)):
            texts = [row.source for row in rows], [row.target for row in rows]
            ids = [encode(text) for encode, text in zip(encoders, texts, strict=True)]
            fits = [
                len(source) - 1 <= limits[0] and len(target) - 1 <= limits[1]
                for source, target in zip(*ids, strict=True)
            ]
            seen.rows[number] += sum(fits)
            seen.too_long[number] += [
                row.line for row, fit in zip(rows, fits, strict=True) if not fit and row.line != COPY
            ]
            ids = [list(itertools.compress(side, fits)) for side in ids]
            lengths = [list(map(len, side)) for side in ids]
            seen.pairs += sum(row.line != COPY for row in itertools.compress(rows, fits))
            unknown = tokenizer.unk_token_id
            for index, sentences in enumerate(ids):
                seen.tokens[index] += sum(lengths[index]) - len(sentences)
                seen.unknown[index] += sum(sentence.count(unknown) for sentence in sentences)
            if any(fits):
                writer.write_batch(pyarrow.record_batch([*ids, *lengths], schema=_SCHEMA))
    return seen


def open_encoded(path: Path) -> datasets.Dataset:
    """The pairs as a memory-mapped data set."""
    return datasets.Dataset.from_file(str(path))


def lengths_of(dataset: datasets.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's source and target tokens, end tokens included."""
    return dataset.data["source_length"].to_numpy(), dataset.data["target_length"].to_numpy()


def target_counts(dataset: datasets.Dataset, vocab_size: int) -> np.ndarray:
    """How often each target token occurs."""
    chunks = dataset.data["labels"].chunks
    return sum((np.bincount(chunk.flatten(), minlength=vocab_size) for chunk in chunks), np.zeros(vocab_size, int))
