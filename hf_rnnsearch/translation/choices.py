"""A translator's options, and what each may be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ..runtime.errors import InputError, whole_text
from ..text.engine import MAX_BEAMS, MAX_LENGTH
from ..text.layer import compile_keep

PrecisionChoice = Literal["auto", "fp32", "bf16", "int8"]
EngineChoice = Literal["auto", "onnx", "torch"]


@dataclass(frozen=True)
class Choices:
    """As the arguments of `Translator`."""

    num_beams: int | None = None
    batch_size: int = 32
    split: bool = True
    max_source_length: int | None = None
    precision: PrecisionChoice = "auto"
    length_penalty: float | None = None
    max_new_tokens: int | None = None
    protect: bool = True
    engine: EngineChoice = "auto"
    keep: str | Sequence[str] | None = None
    prefix: str | None = None
    raw: bool = False

    def __post_init__(self) -> None:
        bounds = {"num_beams": MAX_BEAMS, "batch_size": 2**16, "max_source_length": MAX_LENGTH}
        for name, limit in (bounds | {"max_new_tokens": 10 * MAX_LENGTH}).items():
            if (value := getattr(self, name)) is not None and not 1 <= value <= limit:
                raise InputError(f"{name} must be from 1 to {limit:,}; got {value}.")
        if (penalty := self.length_penalty) is not None and not (math.isfinite(penalty) and abs(penalty) <= 5):
            raise InputError(f"length_penalty must be from -5 to 5; got {penalty}.")
        for name, allowed in (("precision", get_args(PrecisionChoice)), ("engine", get_args(EngineChoice))):
            if (value := getattr(self, name)) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}; got {value!r}.")
        if self.raw and self.max_source_length:
            raise InputError("raw never splits a line, so it cannot be used with max_source_length. Leave one out.")
        if self.raw and self.precision == "auto":
            object.__setattr__(self, "precision", "fp32")
        whole_text(self.prefix or "", "The prefix")
        try:
            compile_keep(self.keep)
        except ValueError as error:
            raise InputError(str(error)) from None

    def text(self, longest: int) -> dict[str, Any]:
        """The options of `TextLayer`. `longest` is the model's own limit."""
        options = {name: getattr(self, name) for name in ("protect", "keep", "prefix", "split", "raw")}
        return options | {"longest": self.max_source_length or longest}

    @property
    def search(self) -> dict[str, Any]:
        """The settings of `generate()` that replace the model's own."""
        settings = {name: getattr(self, name) for name in ("num_beams", "length_penalty", "max_new_tokens")}
        return {name: value for name, value in settings.items() if value is not None} | {"num_return_sequences": 1}
