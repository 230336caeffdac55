"""What a corpus holds: pairs, dropped rows, lengths, duplicates and overlap."""

import hashlib
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..runtime.errors import LINES_SHOWN, InputError, list_lines
from .corpus import Pairs, as_corpus


@dataclass
class CorpusReport:
    """The result of `inspect_corpus`. `str()` gives the text that `rnnsearch inspect` prints."""

    name: str
    pairs: int
    first: tuple[str, str] | None
    dropped: dict[str, Sequence[int]]  # the lines left out, by reason
    source_words: Counter[int]  # how many sentences have each length
    target_words: Counter[int]
    duplicates: int  # pairs that repeat an earlier pair
    digest: str  # changes with any pair, or with their order
    source_keys: np.ndarray = field(repr=False)  # a 64-bit hash of each source, whatever its case and spacing

    def overlap(self, other: "CorpusReport | list[CorpusReport]") -> int:
        """How many of this corpus's pairs have a source that `other` has too."""
        keys = np.concatenate([each.source_keys for each in (other if isinstance(other, list) else [other])])
        return int(np.isin(self.source_keys, keys, kind="sort").sum())

    def describe(
        self, max_lines: int | None = LINES_SHOWN, training: "CorpusReport | list[CorpusReport] | None" = None
    ) -> str:
        """The report as text, with the overlap if this is the validation corpus of `training`."""
        dropped = sum(map(len, self.dropped.values()))
        lines = [f"{self.name}: {self.pairs + dropped:,} rows read, {self.pairs:,} pairs kept, {dropped:,} dropped"]
        lines += [f"  dropped, {why}: {list_lines(where, max_lines)}" for why, where in self.dropped.items()]
        if self.first is not None:
            lines += [
                f"  first pair: {_start(self.first[0])!r} -> {_start(self.first[1])!r}",
                f"  source words: {_lengths(self.source_words)}",
                f"  target words: {_lengths(self.target_words)}",
                f"  duplicate pairs (kept): {self.duplicates:,}",
            ]
        if training is not None:
            lines.append(f"  overlap, pairs whose source is also in training (kept): {self.overlap(training):,}")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.describe()

    def require_pairs(self) -> None:
        """Raise `InputError` for a corpus with nothing to use."""
        if not self.pairs:
            raise InputError(f"No pairs found. Each needs both a source and a target.\n{self}")


def total_words(lengths: Counter[int]) -> int:
    """From a report's `source_words` or `target_words`."""
    return sum(length * count for length, count in lengths.items())


def _start(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."


def _lengths(counts: Counter[int]) -> str:
    lengths = sorted(counts)
    reached = np.cumsum([counts[length] for length in lengths])
    median, high = (lengths[np.searchsorted(reached, share * reached[-1])] for share in (0.5, 0.95))
    return f"shortest {lengths[0]}, median {median}, 95th percentile {high}, longest {lengths[-1]}"


def text_key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def inspect_corpus(corpus: Pairs) -> CorpusReport:
    """Read a corpus once, in 16 bytes of memory a pair, and report on it."""
    corpus = as_corpus(corpus)
    dropped: dict[str, array[int]] = defaultdict(lambda: array("q"))
    source_words: Counter[int] = Counter()
    target_words: Counter[int] = Counter()
    first, sources, pairs = None, bytearray(), bytearray()
    for line, source, target, problem, *_ in corpus.rows():
        if problem is not None:
            dropped[problem].append(line)
            continue
        first, words = first or (source, target), source.split()
        source_words[len(words)] += 1
        target_words[len(target.split())] += 1
        sources += text_key(unicodedata.normalize("NFC", " ".join(words)).casefold())
        pairs += text_key(f"{source}\0{target}")
    digest, ordered = hashlib.sha256(pairs).hexdigest(), np.frombuffer(pairs, "<u8")
    ordered.sort()
    return CorpusReport(
        name=corpus.name,
        pairs=len(ordered),
        first=first,
        dropped=dict(dropped),
        source_words=source_words,
        target_words=target_words,
        duplicates=int((ordered[1:] == ordered[:-1]).sum()),
        digest=digest,
        source_keys=np.frombuffer(sources, "<u8"),
    )
