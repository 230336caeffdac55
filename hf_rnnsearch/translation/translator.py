"""Translates lines of text, in batches and in order."""

import itertools
import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

import torch

from ..errors import InputError, list_lines
from ..model.links import Sentence, token_texts
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from ..model.tuned_precision import can_pack
from .batches import WINDOW_BATCHES, longest_first, padded
from .details import Translation, join_details
from .ensemble import Ensemble
from .loading import load_matching
from .sentences import join_sentences, split_long, split_sentences
from .unknown import copy_unknown_words

logger = logging.getLogger(__name__)

PrecisionChoice = Literal["auto", "fp32", "bf16", "int8"]

MOST_TOKENS = 10_000  # in one sentence
MOST_CHARACTERS = 1_000_000  # in one line
MOST_BEAMS = 256

_DEFAULT_SOURCE_LENGTH = 512  # for a tokenizer that does not say how long its model's sentences were
_BATCH_POSITIONS = 2**16  # sentences × beams × source tokens in one batch, which bounds the memory for attention
_PRECISION_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.int8: "int8"}


class _Piece(NamedTuple):
    line: int
    source: Sentence


class _Output(NamedTuple):
    ids: list[int]
    copied: list[str] | None  # each token's text, if an unknown word was copied from the source


_Line = tuple[str, list[Sentence], list[_Output]]
_Name = str | os.PathLike[str]


class Translator:
    """Translates text with the model's weights as they are when it is made.

    Args:
        model: The model, which is put in evaluation mode.
        tokenizer: Its tokenizer.
        num_beams: The beam's width; 1 is greedy search. By default, the model's own setting.
        batch_size: The most sentences to search at once.
        split: Whether to translate each sentence of a line on its own.
        max_source_length: Longer sentences are translated in parts. By default, `tokenizer.model_max_length`.
        precision: Of the large matrix products. `"auto"` takes the fastest that the processor supports.
        length_penalty: As in `generate()`.
        max_new_tokens: As in `generate()`.
    """

    def __init__(
        self,
        model: RNNSearchForConditionalGeneration,
        tokenizer: RNNSearchTokenizer,
        *,
        num_beams: int | None = None,
        batch_size: int = 32,
        split: bool = True,
        max_source_length: int | None = None,
        precision: PrecisionChoice = "fp32",
        length_penalty: float | None = None,
        max_new_tokens: int | None = None,
    ) -> None:
        self.model, self.tokenizer, self.batch_size, self.split = model.eval(), tokenizer, batch_size, split
        self.num_beams = (model.generation_config.num_beams or 1) if num_beams is None else num_beams
        stated = tokenizer.model_max_length if tokenizer.model_max_length <= MOST_TOKENS else _DEFAULT_SOURCE_LENGTH
        self.max_source_length = stated if max_source_length is None else max_source_length
        for name, value, most in (
            ("num_beams", self.num_beams, MOST_BEAMS),
            ("batch_size", batch_size, 2**16),
            ("max_source_length", self.max_source_length, MOST_TOKENS),
            ("max_new_tokens", max_new_tokens, 10 * MOST_TOKENS),
        ):
            if value is not None and not 1 <= value <= most:
                raise InputError(f"{name} must be from 1 to {most:,}; got {value}.")
        if length_penalty is not None and not (math.isfinite(length_penalty) and abs(length_penalty) <= 5):
            raise InputError(f"length_penalty must be from -5 to 5; got {length_penalty}.")
        options = {"num_beams": self.num_beams, "length_penalty": length_penalty, "max_new_tokens": max_new_tokens}
        self._options: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self._options["num_return_sequences"] = 1
        self._search = model.tuned_search(_choose_precision(precision, model.device)).through(model)

    @classmethod
    def from_pretrained(cls, model: _Name | Sequence[_Name], *, device: str = "cpu", **options: Any) -> "Translator":
        """Load a folder or a Hub id, or a list of them as an ensemble. `options` are those of the constructor."""
        names = [model] if isinstance(model, str | os.PathLike) else list(model)
        if not names:
            raise InputError("Give at least one model.")
        models, (tokenizer, *_) = zip(*load_matching(names), strict=True)
        loaded = models[0] if len(models) == 1 else Ensemble(models)
        try:
            loaded.to(device, torch.float32)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"Cannot use the device {device!r}. Try cpu.") from error
        return cls(loaded, tokenizer, **options)

    @property
    def precision(self) -> str:
        """The lowest precision in use. Small matrices stay in fp32, where they are fastest."""
        dtypes = self._search.step.dtypes if self._search.step else {self.model.dtype}
        lowest = min(dtypes, key=lambda dtype: dtype.itemsize)
        return _PRECISION_NAMES.get(lowest, str(lowest))

    def translate(self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None) -> list[str]:
        """One translation for each line, blank for blank. `line_numbers` are those to use in notices."""
        return list(self.stream(lines, line_numbers=line_numbers))

    def stream(
        self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[str]:
        """As `translate`, in bounded memory. Without `read_ahead`, each line is answered before the next is read."""
        for _, _, outputs in self._lines(lines, line_numbers, read_ahead):
            yield join_sentences([self._text(output) for output in outputs])

    def details(
        self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[Translation]:
        """As `stream`, with each translation's `text`, `score` and `links`."""
        for line, sources, outputs in self._lines(lines, line_numbers, read_ahead):
            yield join_details(self.model, line, sources, list(map(self._spell, outputs)))

    def _candidates(self, source: Sentence) -> list[Sentence]:
        """Every output that the beam ends with, best first."""
        ids = torch.tensor([source.ids], device=self.model.device)
        options: dict[str, Any] = self._options | {"num_return_sequences": self.num_beams}
        found = [one.tokens for one in self._search(ids, **options)[0]]
        copied = copy_unknown_words(self.model, self.tokenizer, [source] * len(found), found)
        return [self._spell(_Output(*output)) for output in zip(found, copied, strict=True)]

    def _text(self, output: _Output) -> str:
        copied = output.copied and "".join(output.copied)
        return (copied or self.tokenizer.decode(output.ids, skip_special_tokens=True)).strip()

    def _spell(self, output: _Output) -> Sentence:
        return Sentence.spell(output.ids, output.copied or token_texts(self.tokenizer, output.ids))

    def _lines(self, lines: Iterable[str], numbers: Iterable[int] | None, read_ahead: bool) -> Iterator[_Line]:
        if isinstance(lines, str):
            raise TypeError("Pass a list of lines, not one string.")
        wanted = self.batch_size * WINDOW_BATCHES if read_ahead else 1
        window: list[tuple[str, list[_Piece]]] = []
        load, noticed = 0, False
        try:
            for number, line in zip(itertools.count(1) if numbers is None else numbers, lines, strict=False):
                window.append((line, list(self._pieces(number, line.strip()))))
                if not noticed and any(self.tokenizer.unk_token_id in piece.source.ids for piece in window[-1][1]):
                    noticed = True
                    logger.warning(f"Line {number} is the first with a word or character that the model never saw.")
                if (load := load + max(1, len(window[-1][1]))) >= wanted:
                    yield from self._translate_window(window)
                    window, load = [], 0
        except InputError:
            yield from self._translate_window(window)  # the lines that were read before the refused one
            raise
        yield from self._translate_window(window)

    def _pieces(self, number: int, line: str) -> Iterator[_Piece]:
        if len(line) > MOST_CHARACTERS:
            raise InputError(
                f"Line {number} has more than {MOST_CHARACTERS:,} characters. Break it into shorter lines."
            )
        if not line:
            return
        for sentence in split_sentences(line, self.model.config.source_lang) if self.split else [line]:
            source = Sentence.encode(self.tokenizer, sentence)
            if (length := len(source.ids) - 1) > MOST_TOKENS:
                raise InputError(
                    f"Line {number} has a sentence of {length:,} tokens, and the limit is {MOST_TOKENS:,}. "
                    "Break it into shorter lines."
                )
            if length <= self.max_source_length:
                yield _Piece(number, source)
                continue
            parts = list(filter(None, split_long(source, self.max_source_length)))
            logger.warning(
                f"Line {number}: a sentence of {length:,} tokens is translated in {len(parts)} parts, because "
                f"max_source_length is {self.max_source_length}."
            )
            yield from (_Piece(number, Sentence.encode(self.tokenizer, part)) for part in parts)

    def _translate_window(self, window: list[tuple[str, list[_Piece]]]) -> Iterator[_Line]:
        pieces = [piece for _, line in window for piece in line]
        outputs, cut = {}, set()
        lengths = {index: len(piece.source.ids) for index, piece in enumerate(pieces)}
        for batch in longest_first(lengths, self.batch_size, _BATCH_POSITIONS // self.num_beams):
            sources = [pieces[index].source for index in batch]
            ids = padded([source.ids for source in sources], self.model)
            found = [best.tokens for best, *_ in self._search(ids, **self._options)]
            copied = copy_unknown_words(self.model, self.tokenizer, sources, found)
            for index, tokens, texts in zip(batch, found, copied, strict=True):
                outputs[index] = _Output(tokens, texts)
                if tokens[-1] != self.model.config.eos_token_id:
                    cut.add(pieces[index].line)
        if cut:
            logger.warning(
                f"Translations cut at the length limit: {list_lines(sorted(cut))}. max_new_tokens sets another."
            )
        translated = (outputs[index] for index in range(len(pieces)))
        for text, line in window:
            yield text, [piece.source for piece in line], [next(translated) for _ in line]


def _choose_precision(choice: PrecisionChoice, device: torch.device) -> Any:
    if choice not in get_args(PrecisionChoice):
        raise InputError(f"precision must be one of {', '.join(get_args(PrecisionChoice))}; got {choice!r}.")
    if choice == "int8" and not can_pack(device):
        raise InputError("int8 needs an x86 processor with AVX2. Use the precision auto.")
    if choice != "auto":
        return choice
    return "int8" if can_pack(device) else "fp32"
