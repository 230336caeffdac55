"""`pipeline("translation")`, which Transformers 5 removed."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, Pipeline, pipelines
from transformers.utils import logging

from .links import best_links, word_weights
from .text_layer import NO_ATTENTION, Line, Notice, TextLayer, TokenizedText, Translation, score, token_texts
from .torch_engine import TorchEngine, text_layer_for

logger = logging.get_logger("transformers.rnnsearch")

TASK = "translation"


class RNNSearchTranslationPipeline(Pipeline):
    """Translates a text to `[{"translation_text": ...}]`, and a list of texts to a list of such dictionaries.

    `return_scores=True` adds `"score"`, the translation's log-probability. `return_links=True` adds `"links"`, pairs
    of a source word and a target word. `return_notices=True` adds `"notices"`, which are otherwise logged.

    A text goes through the text layer, which `protect=False` and `split=False` cut down. `keep` takes regular
    expressions for more text that must come out as it went in. A model of format 1 has no
    such layer here: its output equals that of `generate()`.

    Other keyword arguments go to the search. With `num_return_sequences` above one, each text of a list gets a list
    of its own. A blank text gets a blank translation.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False
    _pipeline_calls_generate = False  # or the base class would put its own defaults over the model's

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
            {"truncation": truncation, "protect": protect, "split": split, "keep": keep},
            {"clean_up": clean_up_tokenization_spaces, "links": return_links, "scores": return_scores},
            {"links": return_links, "scores": return_scores, "notices": return_notices},
        )
        reading, searching, writing = ({k: v for k, v in stage.items() if v is not None} for stage in stages)
        return reading, {**(generate_kwargs or {}), **settings, **searching}, writing

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        if not isinstance(inputs, list | tuple):
            return super().__call__(inputs, **kwargs)
        results = super().__call__(list(inputs), **kwargs) if inputs else []
        return [result[0] if len(result) == 1 else result for result in results]

    def _layer(self, protect: bool, split: bool, keep: str | Sequence[str]) -> TextLayer:
        tokenizer = self.tokenizer
        key = protect, split, repr(keep), len(tokenizer), len(tokenizer.source), tokenizer.model_max_length
        if key not in self._layers:
            # For plain words, a model from a script of its own gives what `generate()` does, `<unk>` and all.
            copies = bool(tokenizer.text_rules and tokenizer.text_rules.from_training)
            options = {"protect": protect, "split": split, "keep": keep, "longest": key[-1], "copies_unknown": copies}
            self._layers[key] = text_layer_for(self.model, tokenizer, **options)
        return self._layers[key]

    def preprocess(
        self, text: str, protect: bool = True, split: bool = True, keep: str | Sequence[str] = (), **encoding: Any
    ) -> dict[str, Any]:
        if not isinstance(text, str):
            raise TypeError(f"The translation pipeline takes strings; got {text!r}.")
        if self.model.config.format_version == 1:
            return {"layer": None, "source": TokenizedText.encode(self.tokenizer, text.strip(), **encoding)}
        layer = self._layer(protect, split, keep)  # it takes a long sentence in parts, so there is nothing to truncate
        return {"layer": layer, "source": layer.read(text)}

    def _forward(
        self,
        batch: dict[str, Any],
        clean_up: bool | None = None,
        links: bool = False,
        scores: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        # With a `batch_size`, the base class gives a list of each value, and takes a list back.
        batched = isinstance(batch["source"], list)
        layers, sources = (batch[name] if batched else [batch[name]] for name in ("layer", "source"))
        engine = TorchEngine(self.model, settings, max(len(sources), 32))
        if layers[0] is None:
            # Cleaning up would join words, and so shift the links.
            found = self._as_generated(sources, engine, links or scores, False if links else clean_up)
        else:
            found = _through_layer(layers[0], sources, engine, links or scores)
            if clean_up and not links:
                clean = self.tokenizer.clean_up_tokenization
                found = [[Translation(clean(t.text), t.score, t.links, t.notices) for t in own] for own in found]
        return {"translations": found if batched else found[0]}

    def _as_generated(
        self, sources: list[TokenizedText], engine: TorchEngine, detailed: bool, clean_up: bool | None
    ) -> list[list[Translation]]:
        def translation(source: TokenizedText, ids: list[int]) -> Translation:
            if len(source.ids) == 1:  # nothing but the end token
                return Translation("", 0.0, [])
            text = self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=clean_up)
            cut = Notice("cut", "the output was stopped at the length limit. Pass a larger max_new_tokens for more.")
            log_probability, weights = engine.score([(source.ids, ids)])[0] if detailed else (0.0, None)
            links = []
            if weights is not None:
                target = TokenizedText.spell(ids, token_texts(self.tokenizer.backend_tokenizer, ids))
                links = best_links(word_weights(torch.from_numpy(weights), source, target))
            return Translation(text, log_probability, links, [cut] * (ids[-1] != self.tokenizer.eos_token_id))

        found = engine.search([source.ids for source in sources], every_beam=False)
        return [[translation(source, one.ids) for one in own] for source, own in zip(sources, found, strict=True)]

    def postprocess(
        self, outputs: dict[str, Any], links: bool = False, scores: bool = False, notices: bool = False
    ) -> list[dict[str, Any]]:
        results = []
        for one in outputs["translations"]:
            wanted = {"score": (scores, one.score), "links": (links, one.links), "notices": (notices, one.notices)}
            results.append({"translation_text": one.text} | {k: value for k, (asked, value) in wanted.items() if asked})
        for notice in () if notices else outputs["translations"][0].notices:
            logger.warning(f"In {results[0]['translation_text'][:40]!r}: {notice.message}")
        return results

    def _ensure_tensor_on_device(self, inputs: Any, device: Any) -> Any:
        return inputs  # the engine makes its own tensors, and the base class would turn a Translation into a tuple


def _through_layer(layer: TextLayer, lines: list[Line], engine: TorchEngine, detailed: bool) -> list[list[Translation]]:
    layer.search(lines, engine, engine.returned)
    if detailed:
        score(
            [r for line in lines for sentence in line.sentences for r in sentence.hypotheses[: engine.returned]], engine
        )
    return [[layer.write(line, rank, detailed) for rank in range(engine.returned)] for line in lines]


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
