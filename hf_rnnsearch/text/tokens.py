"""Sentences as tokens, and the two vocabularies as the text layer uses them."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from .characters import ALIKE
from .marks import JOINER, RESERVED, apply_marks, cased_characters, without_slots
from .tags import Tags

Link = tuple[int, int]  # a source word and a target word, counted from 0

END, UNKNOWN = 2, 3  # the last of the special ids, which are the same in every vocabulary
SPACE = "▁"
_MAX_REMEMBERED_WORDS = 2**16
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where the words of `text.split()` lie."""
    return [match.span() for match in re.finditer(r"\S+", text)]


def _with_marks(text: str, span: tuple[int, int], limit: int) -> tuple[int, int]:
    """The tokenizer's span of a composed character holds only its base. Add its marks, or its Hangul jamo."""
    start, end = span
    while start < end < limit and (unicodedata.category(text[end])[0] == "M" or "\u1160" <= text[end] <= "\u11ff"):
        end += 1
    return start, end


def stand_ins(vocabulary: Tokenizer) -> dict[int, str]:
    """For `str.translate`: from each sign that it lacks, such as "’", to one that it has and that reads the same."""
    cutter = vocabulary.pre_tokenizer
    if cutter is None or len(cutter.pre_tokenize_str("k'")) == 1:  # a sign is part of a symbol, and may tell two apart
        return {}
    added = "".join(token.content for token in vocabulary.get_added_tokens_decoder().values())

    def has(sign: str) -> bool:
        return any(vocabulary.token_to_id(token) is not None for token in (sign, SPACE + sign))

    lacked = (sign for sign in ALIKE if not has(sign) and sign not in added)
    return {ord(sign): other for sign in lacked if (other := next(filter(has, ALIKE[sign]), ""))}


def token_texts(vocabulary: Tokenizer, ids: Sequence[int]) -> list[str]:
    """What each token adds to the decoded text, with the space before it. Its marks are not yet applied."""

    def text_of(token: str) -> str:
        # The decoder drops a joiner, and the space at the start of a text. So the token is put after another.
        return vocabulary.decoder.decode(["x", token])[1:] + (JOINER if token.endswith(JOINER) else "")

    return ["" if id < UNKNOWN else text_of(vocabulary.id_to_token(id) or "") for id in ids]


@dataclass(frozen=True)
class TokenizedText:
    """A text, its tokens, and where in the text each lies. A special token's span is empty."""

    text: str
    ids: list[int]
    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, text: str, ids: list[int], offsets: Sequence[tuple[int, int]]) -> "TokenizedText":
        """From the offsets that a tokenizer gives."""
        spans = list(offsets)
        if not unicodedata.is_normalized("NFC", text):
            limits = [start if start < end else len(text) for start, end in spans[1:]] + [len(text)]
            spans = [_with_marks(text, span, limit) for span, limit in zip(spans, limits, strict=False)]
        return cls(text, ids, spans)

    @classmethod
    def encode(cls, tokenizer: Any, text: str, target: bool = False, **options: Any) -> "TokenizedText":
        """By one side of an `RNNSearchTokenizer`."""
        side = {"text_target" if target else "text": text}
        encoded = tokenizer(**side, return_offsets_mapping=True, verbose=False, **options)
        return cls.of(text, encoded["input_ids"], encoded["offset_mapping"])

    @classmethod
    def spell(cls, ids: list[int], texts: Sequence[str]) -> "TokenizedText":
        """An output of the model, from its tokens and their `token_texts`."""
        characters = iter(cased_characters("".join(texts)))
        texts = ["".join(itertools.islice(characters, len(text))) for text in texts]
        text = "".join(texts)
        ends = itertools.accumulate(map(len, texts), initial=len(text.lstrip()) - len(text))
        return cls(text.strip(), ids, list(itertools.pairwise(max(end, 0) for end in ends)))


class _Encoded(TokenizedText):
    """A text whose tokens' places are found only if they are asked for."""

    def __init__(self, text: str, ids: list[int], tokenizer: Tokenizer) -> None:
        vars(self).update(text=text, ids=ids, _tokenizer=tokenizer)

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        return TokenizedText.of(self.text, self.ids, vars(self)["_tokenizer"].encode(self.text).offsets).spans


class Lookup(dict[_Key, _Value]):
    """A cache of `find` that is read at a dictionary's speed, and can be pickled."""

    def __init__(self, find: Callable[[_Key], _Value]) -> None:
        self._find = find

    def __missing__(self, key: _Key) -> _Value:
        return self.setdefault(key, self._find(key))


class Vocabulary:
    """One side's tokenizer, which it changes. Give it a copy of one that others use, and may set to pad or cut."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a literal "</s>" is text
        self.by_words, self.tags = isinstance(self.tokenizer.model, WordLevel), Tags.of(tokenizer)
        self._texts, self._checksums, self._words = Lookup(self._text), Lookup(self._checksum), Lookup(self._word_ids)
        self._known: dict[str, bool] = {}

    @cached_property
    def tokens(self) -> frozenset[str]:
        tokens = frozenset(token for token, id in self.tokenizer.get_vocab().items() if id > UNKNOWN)
        return tokens - {name for name in self.tags.names if len(name) > 1}  # the network never saw their characters

    @cached_property
    def characters(self) -> frozenset[str]:
        return frozenset("".join(self.tokens))

    @cached_property
    def by_characters(self) -> bool:
        """Only a vocabulary of characters puts no space before the first word."""
        return not self.tokenizer.pre_tokenizer.pre_tokenize_str("a")[0][0].startswith(SPACE)

    def knows(self, text: str) -> bool:
        """Whether it has seen every character of `text`."""
        if text not in self._known:
            normal = set(self.tokenizer.normalizer.normalize_str(text)) - {" "}
            known = normal <= self.characters and RESERVED.isdisjoint(text) and SPACE not in text
            if len(text) > 1:
                return known
            self._known[text] = known
        return self._known[text]

    @cached_property
    def _stand_ins(self) -> dict[int, str]:
        return stand_ins(self.tokenizer)

    def with_known_signs(self, text: str) -> str:
        return text.translate(self._stand_ins)

    @cached_property
    def _encodes_words_alone(self) -> bool:
        """Whether a text's tokens are those of its words, one after another, and the end token."""
        sample, tokenizer = "It is, A b", self.tokenizer
        alone = [id for word in sample.split() for id in self._word_ids(word)]
        is_plain = all(token.special for token in tokenizer.get_added_tokens_decoder().values())
        return is_plain and not self.by_characters and tokenizer.encode(sample).ids == [*alone, END]

    def _word_ids(self, word: str) -> list[int]:
        return self.tokenizer.encode(word, add_special_tokens=False).ids

    def encode(self, text: str) -> TokenizedText:
        if not (self._encodes_words_alone and text.isprintable() and SPACE not in text):
            return _Encoded(text, self.tokenizer.encode(text).ids, self.tokenizer)
        if len(self._words) > _MAX_REMEMBERED_WORDS:
            self._words.clear()
        ids = itertools.chain.from_iterable(map(self._words.__getitem__, text.split()))
        return _Encoded(text, [*ids, END], self.tokenizer)

    def decode(self, ids: Sequence[int]) -> str:
        """As `RNNSearchTokenizer.decode` with `skip_special_tokens`."""
        added = self.tokenizer.get_added_tokens_decoder()
        kept = [id for id in ids if id == UNKNOWN or id not in added or not added[id].special]
        return without_slots(apply_marks(self.tokenizer.decode(kept, skip_special_tokens=False)))

    def _text(self, id: int) -> str:
        return token_texts(self.tokenizer, [id])[0]

    def texts(self, ids: Sequence[int]) -> list[str]:
        """As `token_texts`."""
        return list(map(self._texts.__getitem__, ids))

    def _checksum(self, id: int) -> int:
        return sum(ord(each) for each in unicodedata.normalize("NFD", self._texts[id]) if each.isalnum())

    def checksum(self, ids: Sequence[int]) -> int:
        """The same for outputs that have the same letters and digits, and seldom for others."""
        return sum(map(self._checksums.__getitem__, ids))
