"""The settings of `generate()` that the ONNX engine serves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..fast_paths import Unsupported

PAD, START, END = range(3)

_TOKENS = {"pad_token_id": PAD, "bos_token_id": START, "decoder_start_token_id": START, "eos_token_id": END}
_SERVED = {"num_beams", "length_penalty", "early_stopping", "max_length", "max_new_tokens", "min_length"}
_SERVED |= {"min_new_tokens", "num_return_sequences", "use_cache", "transformers_version"}
_OFF = {"output_attentions", "output_hidden_states"}


@dataclass(frozen=True)
class SearchSettings:
    beams: int = 1
    length_penalty: float = 1.0
    early_stopping: bool | str = False
    min_length: int = 0  # tokens before the end token
    max_length: int | None = None  # tokens, the end token included. By default, it follows the source

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "SearchSettings":
        """From the settings that differ from Transformers' defaults. Invalid ones are left for it to report."""
        for name, value in settings.items():
            is_served = name in _SERVED or name.startswith("_") or (name in _OFF and not value)
            if not is_served and not (isinstance(value, int) and value == _TOKENS.get(name)):
                raise Unsupported(f"it does not serve {name}={value!r}")
        if missing := {"decoder_start_token_id", "eos_token_id"} - settings.keys():
            raise Unsupported(f"it needs {min(missing)}")
        counts = {name: value for name, value in settings.items() if name.startswith(("num_", "min_", "max_"))}
        if not all(isinstance(count, int) and count >= (1 if "num_" in name else 0) for name, count in counts.items()):
            raise Unsupported("a length or a number of beams is not valid")
        beams, stopping = counts.get("num_beams", 1), settings.get("early_stopping", False)
        max_length = counts.get("max_new_tokens", counts["max_length"] - 1 if "max_length" in counts else None)
        min_length = counts.get("min_new_tokens", max(0, counts.get("min_length", 0) - 1))
        is_valid = stopping in (True, False, "never") and counts.get("num_return_sequences", 1) <= beams
        if not is_valid or (max_length is not None and max_length < 1):
            raise Unsupported("the search settings are not valid")
        if beams == 1:  # greedy search is a beam of one that stops at its first end token
            return cls(1, 0.0, True, min_length, max_length)
        return cls(beams, float(settings.get("length_penalty", 1.0)), stopping, min_length, max_length)
