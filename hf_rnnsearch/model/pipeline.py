"""`pipeline("translation")`, which Transformers 5 removed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import GeneratorType
from typing import Any, ClassVar

import torch
from transformers import AutoModelForSeq2SeqLM, Pipeline, pipelines
from transformers.utils import logging

from .search import settings_for
from .text_layer import NO_ATTENTION, Engine, Line, TextLayer, Translation, quoted, score
from .torch_engine import TorchEngine, text_layer_for

logger = logging.get_logger("transformers.rnnsearch")

TASK = "translation"
_WINDOW = 1024  # texts of a list or a data set that are sorted by length together


class RNNSearchTranslationPipeline(Pipeline):
    """Translates a text to `[{"translation_text": ...}]`, and a list of texts to a list of such dictionaries.

    `return_scores=True` adds `"score"`, the translation's log-probability, and its `"confidence"`, from 0 to 1.
    `return_links=True` adds `"links"`, pairs of a source word and a target word. `return_notices=True` adds
    `"notices"`, which are otherwise logged.

    A text goes through the text layer, which `protect=False` and `split=False` cut down. `keep` takes regular
    expressions for more text that must come out as it went in. `prefix` is put before each sentence. `raw=True`
    leaves the layer out, and gives just what the tokenizer and `generate()` would.

    With hf-rnnsearch installed, `engine` and `precision` are as for its `Translator`, and both are "auto" by default.

    Other keyword arguments go to the search. With `num_return_sequences` above one, each text of a list gets a list
    of its own. A blank text gets a blank translation.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False
    _pipeline_calls_generate = False  # or the base class would put its own defaults over the model's
    # hf-rnnsearch sets this to give its fastest engine. A pipeline that runs by a model's saved code has none.
    fast_engine: ClassVar[Callable[..., Engine] | None] = None

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if model.config.model_type != "rnnsearch":
            raise ValueError(
                f'This "{TASK}" pipeline serves only RNNsearch models, and got a {model.config.model_type!r} model. '
                "Load that with AutoModelForSeq2SeqLM and call generate()."
            )
        super().__init__(model, *args, **kwargs)
        self._layers: dict[tuple[Any, ...], TextLayer] = {}
        if pair := re.fullmatch(f"{TASK}_(.+)_to_(.+)", self.task):
            self._sanitize_parameters(src_lang=pair[1], tgt_lang=pair[2])

    def _sanitize_parameters(
        self,
        truncation: bool | str | None = None,
        src_lang: str | None = None,
        tgt_lang: str | None = None,
        clean_up_tokenization_spaces: bool | None = None,
        return_links: bool | None = None,
        return_scores: bool | None = None,
        return_notices: bool | None = None,
        protect: bool | None = None,
        split: bool | None = None,
        keep: str | Sequence[str] | None = None,
        prefix: str | None = None,
        raw: bool | None = None,
        generate_kwargs: dict[str, Any] | None = None,
        **settings: Any,
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        config = self.model.config
        for asked, known in ((src_lang, config.source_lang), (tgt_lang, config.target_lang)):
            if asked and known and asked != known:
                raise ValueError(f"This model translates {config.source_lang} to {config.target_lang}; got {asked!r}.")
        if return_links and config.attention == "none":
            raise ValueError(NO_ATTENTION)
        stages = (
            {"protect": protect, "split": split, "keep": keep, "prefix": prefix, "raw": raw},
            {"clean_up": clean_up_tokenization_spaces, "links": return_links, "scores": return_scores},
            {"links": return_links, "scores": return_scores, "notices": return_notices},
        )
        reading, searching, writing = ({k: v for k, v in stage.items() if v is not None} for stage in stages)
        return reading, {**(generate_kwargs or {}), **settings, **searching}, writing

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, str | bytes | Mapping | GeneratorType):  # a generator may wait for each answer
            return super().__call__(inputs, **kwargs)
        kwargs = {"batch_size": self._batch_size or _WINDOW} | kwargs
        if isinstance(inputs, torch.utils.data.Dataset) or not isinstance(inputs, Iterable):
            return super().__call__(inputs, **kwargs)
        texts = list(inputs)  # such as a column of a data set
        results = super().__call__(texts, **kwargs) if texts else []
        return [result[0] if len(result) == 1 else result for result in results]

    def _layer(self, options: dict[str, Any]) -> TextLayer:
        tokenizer = self.tokenizer
        key = repr(options), len(tokenizer), len(tokenizer.source), tokenizer.model_max_length
        if key not in self._layers:
            # For plain words, a model from a script of its own gives what `generate()` does, `<unk>` and all.
            copies = bool(tokenizer.text_rules and tokenizer.text_rules.from_training)
            self._layers[key] = text_layer_for(self.model, tokenizer, longest=key[-1], copies_unknown=copies, **options)
        return self._layers[key]

    def preprocess(self, text: str, **options: Any) -> dict[str, Any]:
        if not isinstance(text, str):
            raise TypeError(f"The translation pipeline takes strings; got {text!r}.")
        layer = self._layer(options)  # it takes a long sentence in parts, so nothing is truncated
        return {"layer": layer, "source": layer.read(text)}

    def _forward(
        self,
        batch: dict[str, Any],
        clean_up: bool | None = None,
        links: bool = False,
        scores: bool = False,
        engine: str = "auto",
        precision: str = "auto",
        **settings: Any,
    ) -> dict[str, Any]:
        # With a `batch_size`, the base class gives a list of each value, and takes a list back.
        batched = isinstance(batch["source"], list)
        layers, lines = (batch[name] if batched else [batch[name]] for name in ("layer", "source"))
        precision = "fp32" if layers[0].raw and precision == "auto" else precision
        backend = (
            self.fast_engine(settings, engine, precision) if self.fast_engine else TorchEngine(self.model, settings)
        )
        returned = settings_for(self.model, settings).get("num_return_sequences", 1)
        found = _through_layer(layers[0], lines, backend, returned, links or scores)
        if clean_up and not links:  # cleaning up would join words, and so shift the links
            clean = self.tokenizer.clean_up_tokenization
            found = [[each.with_text(clean(each.text)) for each in ranked] for ranked in found]
        return {"translations": found if batched else found[0]}

    def postprocess(
        self, outputs: dict[str, Any], links: bool = False, scores: bool = False, notices: bool = False
    ) -> list[dict[str, Any]]:
        wanted = {"score": scores, "confidence": scores, "links": links, "notices": notices}
        results = [
            {"translation_text": one.text} | {name: getattr(one, name) for name in wanted if wanted[name]}
            for one in outputs["translations"]
        ]
        if not notices:
            for notice in outputs["translations"][0].notices:
                logger.warning(f"In {quoted([results[0]['translation_text']])}: {notice.message}")
        return results

    def _ensure_tensor_on_device(self, inputs: Any, device: Any) -> Any:
        return inputs  # the engine makes its own tensors, and the base class would turn a Translation into a tuple


def _through_layer(
    layer: TextLayer, lines: list[Line], engine: Engine, returned: int, detailed: bool
) -> list[list[Translation]]:
    layer.search(lines, engine, returned)
    if detailed:
        score(
            [each for line in lines for sentence in line.sentences for each in sentence.hypotheses[:returned]], engine
        )
    return [[layer.write(line, rank, detailed) for rank in range(returned)] for line in lines]


def register_translation_task(source_lang: str | None = None, target_lang: str | None = None) -> None:
    """Make `pipeline()` know the task, and `translation_xx_to_yy` for one language pair. Safe to call again.

    This changes process-wide tables of Transformers, one of them undocumented. The documented route, a
    `custom_pipelines` entry in the config, would demand `trust_remote_code` even with this package installed.
    """
    registry = pipelines.PIPELINE_REGISTRY
    getattr(pipelines, "REMOVED_TASKS", {}).pop(TASK, None)
    if TASK not in registry.supported_tasks:
        registry.register_pipeline(TASK, RNNSearchTranslationPipeline, AutoModelForSeq2SeqLM, type="text")
        del RNNSearchTranslationPipeline._registered_impl  # or saving a pipeline would write `custom_pipelines`
    if source_lang and target_lang:
        registry.task_aliases[f"{TASK}_{source_lang}_to_{target_lang}"] = TASK
