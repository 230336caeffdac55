"""Translates lines of text: the text layer, and an engine to suit the model."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engines.building import onnx_engine
from ..engines.folder import Name, check_name, local_folder, read_saved
from ..engines.parts import may_be_edited
from ..engines.shortlist import load_shortlist
from ..fast_paths import Unsupported
from ..runtime.errors import InputError
from ..runtime.line_translator import LineTranslator
from ..text.engine import Engine
from ..text.layer import TextLayer
from .choices import Choices, EngineChoice, PrecisionChoice
from .references import Reference, read_glossary, read_memory

if TYPE_CHECKING:
    from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
    from ..model.tokenization_rnnsearch import RNNSearchTokenizer


class Translator(LineTranslator):
    """Translates text, with the weights as they are when it is made.

    Args:
        model: The model, which is put in evaluation mode.
        tokenizer: Its tokenizer.
        num_beams: The beam's width; 1 is greedy search. By default, the model's own setting.
        batch_size: The most sentences to search at once.
        split: Whether to translate each sentence of a line on its own.
        max_source_length: Longer sentences are translated in parts. By default, `tokenizer.model_max_length`.
        precision: Of the matrix products. `"auto"` takes the fastest. `"int8"` also uses a saved model's shortlist.
        length_penalty: As in `generate()`.
        max_new_tokens: As in `generate()`.
        protect: Whether numbers, addresses, placeholders, tags and unknown names come out as they went in.
        engine: `"onnx"` or `"torch"`. `"auto"` takes the first if it can, except for a model in memory in fp32.
        keep: Regular expressions for more text that must come out as it went in.
        prefix: Text, such as the tag `<2fr>`, that the model reads before each sentence.
        raw: Whether to give just what the tokenizer and `generate()` would, with no text layer and by default in fp32.
        glossary: Terms that must come out as given: a corpus or its file, pairs, or a dictionary.
        memory: Texts whose translations are known, in the same forms. The model is not asked for these.
    """

    def __init__(
        self,
        model: "RNNSearchForConditionalGeneration",
        tokenizer: "RNNSearchTokenizer",
        *,
        num_beams: int | None = None,
        batch_size: int = 32,
        split: bool = True,
        max_source_length: int | None = None,
        precision: PrecisionChoice = "fp32",
        length_penalty: float | None = None,
        max_new_tokens: int | None = None,
        protect: bool = True,
        engine: EngineChoice = "auto",
        glossary: Reference | None = None,
        memory: Reference | None = None,
        keep: str | Sequence[str] | None = None,
        prefix: str | None = None,
        raw: bool = False,
    ) -> None:
        engine = "torch" if (engine, precision) == ("auto", "fp32") else engine
        choices = Choices(
            num_beams, batch_size, split, max_source_length, precision, length_penalty, max_new_tokens, protect, engine
        )
        self._use_model(model, tokenizer, replace(choices, keep=keep, prefix=prefix, raw=raw), is_shared=True)
        self.use_references(glossary, memory)

    @classmethod
    def from_pretrained(cls, model: Name | Sequence[Name], *, device: str = "cpu", **options: Any) -> "Translator":
        """Load a folder or a Hub id, or a list of them as an ensemble.

        `options` are those of the constructor, but the precision is `"auto"` by default, as it is for the command.
        """
        names = list(model) if isinstance(model, Iterable) and not isinstance(model, str) else [model]
        if not names:
            raise InputError("Give at least one model.")
        if cls.__init__ is not Translator.__init__:  # a subclass is owed its constructor's call
            return cls(*_load(names, device), **options)
        self, references = cls.__new__(cls), [options.pop(name, None) for name in ("glossary", "memory")]
        self._open(names, device, Choices(**options))
        self.use_references(*references)
        return self

    def _open(self, names: Sequence[Any], device: str, choices: Choices) -> None:
        for name in names:
            check_name(name)
        folder = local_folder(names[0]) if len(names) == 1 and str(device) == "cpu" else None
        if folder and choices.engine != "torch" and not may_be_edited():
            with suppress(Unsupported):  # Transformers may still open it, or else says what is wrong
                self._use_folder(folder, choices)
                return
        self._use_model(*_load(names, device), choices, folder)

    def in_fp32(self) -> "Translator":
        """The same, with the same glossary and memory, but exact."""
        if self.precision == "fp32":
            return self
        from ..engines.in_memory import choose_engine

        exact = copy.copy(self)
        exact.backend = choose_engine(
            self.model, self.choices.search, self.choices.engine, "fp32", self.batch_size, None
        )
        return exact

    def use_references(self, glossary: Reference | None, memory: Reference | None) -> None:
        if self.choices.raw and (glossary is not None or memory is not None):
            raise InputError("raw gives the model's own answer, so it takes no glossary or memory. Leave one out.")
        if glossary is not None:
            self.text_layer.glossary = read_glossary(glossary, self.languages)
        if memory is not None:
            self.text_layer.memory = read_memory(memory, self.languages)

    def _use_folder(self, folder: Path, choices: Choices) -> None:
        """Without importing torch. The graph is proved against what the plain model gave when it was saved."""
        if (saved := read_saved(folder)) is None:
            raise Unsupported
        self._saved, self._name = saved, folder
        settings, shortlist = saved.settings | choices.search, lambda: load_shortlist(folder, saved.weights)
        expected = (saved.config["probe"] or {}).get("log_probs")
        engine = onnx_engine(
            saved.config, saved.weights, expected, settings, choices.precision, shortlist, choices.batch_size
        )
        self._set_up(engine, choices, saved.config, settings, saved.vocabularies, saved.rules, saved.longest)

    def _use_model(
        self, model: Any, tokenizer: Any, choices: Choices, folder: Path | None = None, is_shared: bool = False
    ) -> None:
        from ..engines.in_memory import choose_engine, snapshot
        from ..model.torch_engine import copied_sides

        self._loaded = model.eval(), tokenizer
        searcher = snapshot(model) if is_shared else model
        engine = choose_engine(searcher, choices.search, choices.engine, choices.precision, choices.batch_size, folder)
        settings = {"num_beams": model.generation_config.num_beams or 1} | choices.search
        sides = copied_sides(tokenizer)
        config = {name: getattr(model.config, name) for name in ("source_lang", "target_lang", "attention")}
        self._set_up(engine, choices, config, settings, sides, tokenizer.text_rules, tokenizer.model_max_length)

    def _set_up(
        self,
        engine: Engine,
        choices: Choices,
        config: dict[str, Any],
        settings: dict[str, Any],
        vocabularies: tuple[Any, Any],
        rules: Any,
        longest: int,
    ) -> None:
        num_beams = settings.get("num_beams", 1)
        self.choices = replace(choices, num_beams=num_beams)  # checks the model's own setting too
        self.split, self.has_attention = choices.split, config["attention"] != "none"
        self.languages: tuple[str | None, str | None] = config.get("source_lang"), config.get("target_lang")
        try:
            layer = TextLayer(*vocabularies, rules, *self.languages, **choices.text(longest))
        except ValueError as error:
            raise InputError(str(error)) from None
        LineTranslator.__init__(self, layer, engine, num_beams, choices.batch_size)
        self.max_source_length = self.text_layer.longest

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from ..engines.loading import load_saved

        return load_saved(self._saved, self._name)

    @cached_property
    def model(self) -> Any:
        """The torch model. With the ONNX engine it is loaded on first use, and changing it changes no translation."""
        return self._loaded[0]

    @cached_property
    def tokenizer(self) -> Any:
        return self._loaded[1]


def _load(names: Sequence[Any], device: str) -> tuple[Any, Any]:
    from ..engines.loading import load_on

    return load_on(names, device)
