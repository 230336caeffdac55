"""The model's sizes and options."""

import logging
import math
import os
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from transformers import PreTrainedConfig

from .pipeline import register_translation_task
from .saving import carry_text_layer

logger = logging.getLogger("hf_rnnsearch.model")

FORMAT_VERSION = 3

_SIZES = (
    "source_vocab_size",
    "vocab_size",
    "embedding_size",
    "encoder_hidden_size",
    "encoder_layers",
    "hidden_size",
    "attention_size",
    "readout_size",
)
_NOT_ARCHITECTURE = {
    *("dropout", "guided_alignment", "max_length_ratio", "source_lang", "target_lang", "format_version", "probe")
}
# What Transformers and its companions write into any config.
_FOREIGN = {
    *("model_type", "auto_map", "custom_pipelines", "transformers_weights", "quantization_config", "use_cache"),
    *("task_specific_params", "tokenizer_class", "finetuning_task", "prefix", "num_labels", "name_or_path"),
}


class RNNSearchConfig(PreTrainedConfig):
    """Configuration of RNNsearch (Bahdanau, Cho and Bengio, arXiv:1409.0473). Sizes default to the paper's.

    docs/model.md describes the options. Each is also a flag of `rnnsearch train`.
    """

    model_type = "rnnsearch"
    keys_to_ignore_at_inference = ["cache", "past_key_values"]  # noqa: RUF012

    source_vocab_size: int = 30000
    vocab_size: int = 30000
    embedding_size: int = 620
    encoder_hidden_size: int = 1000
    encoder_layers: int = 1
    hidden_size: int = 1000
    attention_size: int = 1000
    readout_size: int = 500
    cell: Literal["gru", "paper_gru", "lstm"] = "gru"
    readout: Literal["tanh", "maxout"] = "tanh"
    attention: Literal["additive", "dot", "none"] = "additive"
    bidirectional: bool = True
    step_order: Literal["attend_first", "update_first"] = "attend_first"
    initialization: Literal["default", "paper"] = "default"
    tie_word_embeddings: bool = False
    shared_vocabulary: bool = False
    dropout: float = 0.0
    guided_alignment: float = 0.0
    max_length_ratio: float = 3.0
    source_lang: str | None = None
    target_lang: str | None = None

    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2
    decoder_start_token_id: int = 1
    is_encoder_decoder: bool = True
    format_version: int = FORMAT_VERSION
    probe: dict[str, Any] | None = None  # written by `save_pretrained`: see probe.py

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check()
        if self._is_for_subclass():
            return
        for name in sorted(kwargs.keys() & vars(self).keys() - _FOREIGN):
            if not name.startswith("_") and not hasattr(type(self), name):
                logger.warning(
                    f"RNNsearch has no option {name}, so {name}={kwargs[name]!r} changes nothing. Remove it."
                )

    def _is_for_subclass(self) -> bool:
        """Whether another model class saved it. That one's own config class may know more fields and choices."""
        return type(self) is RNNSearchConfig and self.architectures not in (None, ["RNNSearchForConditionalGeneration"])

    @classmethod
    def choices(cls) -> dict[str, tuple[str, ...]]:
        """The fields that take one of a few names, and those names."""
        inherited = {each.name for each in fields(PreTrainedConfig)}
        literals = (each for each in fields(cls) if get_origin(each.type) is Literal and each.name not in inherited)
        return {each.name: get_args(each.type) for each in literals}

    @classmethod
    def architecture_fields(cls) -> list[str]:
        """The fields that a model's weights depend on, and so that fine-tuning cannot change."""
        others = {each.name for each in fields(PreTrainedConfig)} | _NOT_ARCHITECTURE
        return [each.name for each in fields(cls) if each.name not in others and not each.name.endswith("_token_id")]

    def check(self) -> None:
        """Raise `ValueError` for a setting that no model can be built from."""
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This model is saved in format {self.format_version}; upgrade hf-rnnsearch to open it.")
        # Transformers would follow this field to a pickle, whatever `use_safetensors` says.
        weights = getattr(self, "transformers_weights", None)
        if weights and not str(weights).endswith((".safetensors", ".safetensors.index.json")):
            raise ValueError(f"transformers_weights must name a safetensors file; got {weights!r}.")
        for name, choices in self.choices().items():
            if getattr(self, name) not in choices and not self._is_for_subclass():
                raise ValueError(f"{name} must be one of {', '.join(choices)}; got {getattr(self, name)!r}.")
        for name in _SIZES:
            if not isinstance(size := getattr(self, name), int) or size < 1:
                raise ValueError(f"{name} must be a positive integer; got {size!r}.")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1; got {self.dropout}.")
        if not 0 <= self.guided_alignment < math.inf:
            raise ValueError(f"guided_alignment must be zero or more; got {self.guided_alignment}.")
        if self.guided_alignment and self.attention == "none":
            raise ValueError("guided_alignment needs a model with attention; set it to 0.")
        if not 0 < self.max_length_ratio < math.inf:
            raise ValueError(f"max_length_ratio must be positive; got {self.max_length_ratio}.")
        if self.shared_vocabulary and self.source_vocab_size != self.vocab_size:
            raise ValueError(
                "shared_vocabulary needs source_vocab_size equal to vocab_size; "
                f"got {self.source_vocab_size} and {self.vocab_size}."
            )
        if self.tie_word_embeddings and self.readout_size != self.embedding_size:
            raise ValueError(
                "tie_word_embeddings needs readout_size equal to embedding_size; "
                f"got {self.readout_size} and {self.embedding_size}."
            )

    @property
    def annotation_size(self) -> int:
        """Width of h_j."""
        return self.encoder_hidden_size * (2 if self.bidirectional else 1)

    @property
    def context_size(self) -> int:
        """Width of c_i."""
        return self.encoder_hidden_size if self.attention == "none" else self.annotation_size

    def to_json_file(self, json_file_path: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        # Saving calls this after it has copied the code, and before it uploads anything.
        super().to_json_file(json_file_path, *args, **kwargs)
        carry_text_layer(Path(json_file_path).parent)

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        # `pipeline()` loads the config before it looks its task up: the moment to add `translation_en_to_fr`.
        register_translation_task(config_dict.get("source_lang"), config_dict.get("target_lang"))
        return super().from_dict(config_dict, **kwargs)


RNNSearchConfig.register_for_auto_class()
register_translation_task()
