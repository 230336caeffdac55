"""Translates lines of text, in batches and in order."""

import itertools
import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

import torch

from ..errors import InputError
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from ..model.torch_engine import TorchEngine, text_layer_for
from ..model.tuned_precision import can_pack
from ..text.layer import MOST_TOKENS, Line, UnusableLine, force
from ..text.notices import Tally, Translation
from .ensemble import Ensemble
from .loading import load_matching

logger = logging.getLogger(__name__)

PrecisionChoice = Literal["auto", "fp32", "bf16", "int8"]

MOST_BEAMS = 256
WINDOW_BATCHES = 32  # batches that are read ahead and sorted by length together

_PRECISION_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.int8: "int8"}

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
        protect: Whether numbers, addresses, placeholders, tags and unknown names come out as they went in.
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
        protect: bool = True,
    ) -> None:
        self.model, self.tokenizer, self.batch_size, self.split = model.eval(), tokenizer, batch_size, split
        self.num_beams = (model.generation_config.num_beams or 1) if num_beams is None else num_beams
        longest = tokenizer.model_max_length if max_source_length is None else max_source_length
        self._layer = text_layer_for(model, tokenizer, protect=protect, split=split, longest=longest)
        self.max_source_length = self._layer.longest if max_source_length is None else max_source_length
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
        options = {name: value for name, value in options.items() if value is not None} | {"num_return_sequences": 1}
        search = model.tuned_search(_choose_precision(precision, model.device)).through(model)
        self._engine = TorchEngine(model, search, options, batch_size)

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
        step = self._engine.tuned_search.step
        dtypes = step.dtypes if step else {self.model.dtype}
        lowest = min(dtypes, key=lambda dtype: dtype.itemsize)
        return _PRECISION_NAMES.get(lowest, str(lowest))

    def translate(self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None) -> list[str]:
        """One translation for each line, blank for blank. `line_numbers` are those to use in notices."""
        return list(self.stream(lines, line_numbers=line_numbers))

    def stream(
        self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[str]:
        """As `translate`, in bounded memory. Without `read_ahead`, each line is answered before the next is read."""
        for translation in self._translations(lines, line_numbers, read_ahead, detailed=False):
            yield translation.text

    def details(
        self, lines: Iterable[str], *, line_numbers: Iterable[int] | None = None, read_ahead: bool = True
    ) -> Iterator[Translation]:
        """As `stream`, with each translation's `text`, `score`, `links` and `notices`."""
        return self._translations(lines, line_numbers, read_ahead, detailed=True)

    def _translations(
        self, lines: Iterable[str], numbers: Iterable[int] | None, read_ahead: bool, detailed: bool
    ) -> Iterator[Translation]:
        """Notices are logged once, at the end, or else with each line for a caller that waits for each."""
        tally = Tally()
        try:
            for window in self._windows(lines, numbers, self.batch_size * WINDOW_BATCHES if read_ahead else 1):
                self._layer.search([line for _, line in window], self._engine)
                if detailed:
                    force([piece.readings[0] for _, line in window for piece in line.pieces], self._engine)
                for number, line in window:
                    translation = self._layer.write(line, detailed=detailed)
                    tally.add(number, translation.notices)
                    for message in () if read_ahead else tally.take():
                        logger.warning(message)
                    yield translation
        finally:
            for message in tally.take():
                logger.warning(message)

    def _windows(
        self, lines: Iterable[str], numbers: Iterable[int] | None, sentences: int
    ) -> Iterator[list[tuple[int, Line]]]:
        if isinstance(lines, str):
            raise TypeError("Pass a list of lines, not one string.")
        window, load = [], 0
        try:
            for number, text in zip(itertools.count(1) if numbers is None else numbers, lines, strict=False):
                try:
                    window.append((number, line := self._layer.read(text)))
                except UnusableLine as error:
                    raise InputError(f"Line {number} {error.problem}") from None
                if (load := load + max(1, len(line.pieces))) >= sentences:
                    yield window
                    window, load = [], 0
        except InputError:
            yield window  # the lines that were read before the refused one
            raise
        yield window


def _choose_precision(choice: PrecisionChoice, device: torch.device) -> Any:
    if choice not in get_args(PrecisionChoice):
        raise InputError(f"precision must be one of {', '.join(get_args(PrecisionChoice))}; got {choice!r}.")
    if choice == "int8" and not can_pack(device):
        raise InputError("int8 needs an x86 processor with AVX2. Use the precision auto.")
    if choice != "auto":
        return choice
    return "int8" if can_pack(device) else "fp32"
