"""One tokenizer object over two vocabularies."""

import os
from pathlib import Path
from typing import Any, ClassVar

from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from .saving import carry_text_layer
from .text_layer import RULES_FILE, TextRules, apply_marks, needs_rules, stand_ins, tag_token, without_slots

SPECIAL_TOKENS = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}  # ids 0 to 3

_SOURCE_FILE = "source_tokenizer.json"
_SHARED_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "split_special_tokens")


def _keep_spacing_around_added_tokens(backend: Tokenizer) -> None:
    """An added token cuts the text, and each part would be given a space of its own."""
    steps = backend.pre_tokenizer
    if not isinstance(steps, pre_tokenizers.Sequence) or getattr(steps[0], "prepend_scheme", None) != "always":
        return
    steps[0].prepend_scheme = "first"
    for step in (step for step in backend.normalizer if isinstance(step, normalizers.Strip)):
        step.left = False  # "first" passes over a text whose start was stripped
    words, space = backend.get_vocab(), steps[0].replacement
    if isinstance(backend.model, models.WordLevel) and space not in words:  # for the space before an added token
        backend.model = models.WordLevel(words | {space: len(words)}, backend.model.unk_token)


def _with_signs(text: Any, signs: dict[int, str]) -> Any:
    """A text, or lists and pairs of them. Anything else is left for Transformers to refuse."""
    if type(text) in (list, tuple):
        return type(text)(_with_signs(each, signs) for each in text)
    return text.translate(signs) if isinstance(text, str) else text


class SourceToken(str):
    """A token that remembers that it is of the source vocabulary."""


class CasedTokenizer(PreTrainedTokenizerFast):
    """Turns case marks back into capitals, which no decoder of `tokenizers` can do."""

    def _encode_plus(self, text: Any, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Training shows the network plain signs, so "can’t" would otherwise lose its apostrophe to `<unk>`."""
        texts = _with_signs((text, text_pair), stand_ins(self.backend_tokenizer))
        return super()._encode_plus(*texts, *args, **kwargs)

    def _add_tokens(self, new_tokens: list[Any], special_tokens: bool = False) -> int:
        """A new special token is added as a tag, since `split_special_tokens` would split it as it does "</s>"."""
        added = {str(token): token.special for token in self.added_tokens_decoder.values()}
        special = {*SPECIAL_TOKENS.values(), *filter(added.get, added)}
        tokens = []
        for token in filter(str, new_tokens):
            if special_tokens or getattr(token, "special", False):
                token = AddedToken(str(token), special=True) if str(token) in special else tag_token(str(token))
            elif str(token) not in added and getattr(token, "normalized", True):
                _keep_spacing_around_added_tokens(self.backend_tokenizer)
            tokens.append(token)
        return super()._add_tokens(tokens)

    def _decode(self, *args: Any, **kwargs: Any) -> str:
        return apply_marks(super()._decode(*args, **kwargs))

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return apply_marks(super().convert_tokens_to_string(tokens))


class RNNSearchTokenizer(CasedTokenizer):
    """Encodes `text` with the source vocabulary and `text_target` with the target vocabulary.

    `encode` and `tokenize` take source text too. `add_tokens` adds to both sides. Everything else (`decode`, `len`,
    `get_vocab`) is the target side. `source` is the source side, a tokenizer of its own. `text_rules` is what the
    corpus taught the text layer; format 1 has none. Build one with `hf_rnnsearch.train_tokenizer`.
    """

    vocab_files_names: ClassVar = {
        "tokenizer_file": "tokenizer.json",
        "source_tokenizer_file": _SOURCE_FILE,
        "text_rules_file": RULES_FILE,
    }
    model_input_names: ClassVar = ["input_ids", "attention_mask"]

    def __init__(
        self,
        source_tokenizer_file: str | None = None,
        source_tokenizer_object: Tokenizer | None = None,
        text_rules_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        if source_tokenizer_object is None:
            if source_tokenizer_file is None:
                raise ValueError(f"The source vocabulary, {_SOURCE_FILE}, is missing.")
            source_tokenizer_object = Tokenizer.from_file(source_tokenizer_file)
        # `split_special_tokens` keeps a literal "</s>" in a sentence as text.
        super().__init__(**{**SPECIAL_TOKENS, "split_special_tokens": True, **kwargs})
        self.text_rules = TextRules.load(text_rules_file) if text_rules_file else None
        # Transformers gives no file, and no error, if its download fails.
        if source_tokenizer_file and not text_rules_file and needs_rules(self.backend_tokenizer):
            raise ValueError(f"{RULES_FILE} is missing, or could not be downloaded. The model cannot run without it.")
        self._source = CasedTokenizer(
            tokenizer_object=source_tokenizer_object, model_input_names=self.model_input_names, **SPECIAL_TOKENS
        )
        self._encoding_target = False

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        # For a subclass, the stock method keeps the vocabulary but drops the merges, normaliser and decoder.
        return kwargs

    @property
    def source(self) -> PreTrainedTokenizerFast:
        """The source side, with this tokenizer's padding and truncation settings."""
        for name in _SHARED_SETTINGS:
            setattr(self._source, name, getattr(self, name))
        return self._source

    def _add_tokens(self, new_tokens: list[Any], special_tokens: bool = False) -> int:
        """The source gets those that the target lacked, so that `resize_token_embeddings` can grow both alike."""
        if hasattr(self, "_source"):  # or it is still being loaded
            lacked = [token for token in new_tokens if self.backend_tokenizer.token_to_id(str(token)) is None]
            self._source.add_tokens(lacked, special_tokens)
        return super()._add_tokens(new_tokens, special_tokens)

    def _switch_to_input_mode(self) -> None:
        self._encoding_target = False

    def _switch_to_target_mode(self) -> None:
        self._encoding_target = True

    def _encode_plus(self, *args: Any, **kwargs: Any) -> Any:
        if not self._encoding_target:
            return self.source._encode_plus(*args, **kwargs)
        self._encoding_target = False  # here, so that an error below cannot leave the sides swapped
        return super()._encode_plus(*args, **kwargs)

    def tokenize(self, *args: Any, **kwargs: Any) -> list[str]:
        return list(map(SourceToken, super().tokenize(*args, **kwargs)))

    def convert_tokens_to_ids(self, tokens: Any) -> Any:
        """Tokens from `tokenize` get the source's ids, and any others the target's."""
        if not isinstance(tokens, str):
            return None if tokens is None else list(map(self.convert_tokens_to_ids, tokens))
        if isinstance(tokens, SourceToken):
            return self._source.convert_tokens_to_ids(tokens)
        return super().convert_tokens_to_ids(tokens)

    def _decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any) -> str:
        """Ignores the Trainer's −100, and always shows `<unk>`: skipping it would hide that a word is missing."""
        ids = token_ids["input_ids"] if isinstance(token_ids, dict) else token_ids
        skipped = {-100}
        if skip_special_tokens:
            skipped |= set(self.all_special_ids) - {self.unk_token_id}
        ids = [token for token in ([ids] if isinstance(ids, int) else ids) if token not in skipped]
        text = super()._decode(ids, skip_special_tokens=False, **kwargs)
        return without_slots(text) if skip_special_tokens else text

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        for side in (self, self._source):  # or the last call's settings would be saved as defaults
            side.backend_tokenizer.no_padding()
            side.backend_tokenizer.no_truncation()
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        source, rules = (Path(save_directory, prefix + name) for name in (_SOURCE_FILE, RULES_FILE))
        self._source.backend_tokenizer.save(str(source))
        rules.unlink(missing_ok=True)
        if self.text_rules:
            self.text_rules.save(rules, self._source.backend_tokenizer)
        carry_text_layer(Path(save_directory))
        written = [str(path) for path in (source, rules) if path.exists()]
        return super()._save_pretrained(save_directory, (*file_names, *written), legacy_format, filename_prefix)


RNNSearchTokenizer.register_for_auto_class()
