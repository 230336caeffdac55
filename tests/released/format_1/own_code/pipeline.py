"""`pipeline("translation")`, which Transformers 5 removed."""

import re
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, Pipeline, pipelines
from transformers.utils import logging

from .links import Sentence, require_attention, score_and_link, token_texts
from .padding import IGNORED, pad

logger = logging.get_logger("transformers.rnnsearch")

TASK = "translation"


class RNNSearchTranslationPipeline(Pipeline):
    """Translates a text to `[{"translation_text": ...}]`, and a list of texts to a list of such dictionaries.

    `return_scores=True` adds `"score"`, the translation's log-probability. `return_links=True` adds `"links"`, pairs
    of a source word and a target word.

    Other keyword arguments go to the search, whose output equals that of `generate()`. With `num_return_sequences`
    above one, each text of a list gets a list of its own. A blank text gets a blank translation.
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
        generate_kwargs: dict[str, Any] | None = None,
        **settings: Any,
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        config = self.model.config
        for asked, known in ((src_lang, config.source_lang), (tgt_lang, config.target_lang)):
            if asked and known and asked != known:
                raise ValueError(f"This model translates {config.source_lang} to {config.target_lang}; got {asked!r}.")
        encoding = {} if truncation is None else {"truncation": truncation}
        if return_links:
            require_attention(self.model)
        wanted = {"clean_up": clean_up_tokenization_spaces, "links": return_links, "scores": return_scores}
        decoding = {name: value for name, value in wanted.items() if value is not None}
        return encoding, {**(generate_kwargs or {}), **settings}, decoding

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        if not isinstance(inputs, list | tuple):
            return super().__call__(inputs, **kwargs)
        results = super().__call__(list(inputs), **kwargs) if inputs else []
        return [result[0] if len(result) == 1 else result for result in results]

    def preprocess(self, text: str, **encoding: Any) -> dict[str, Any]:
        if not isinstance(text, str):
            raise TypeError(f"The translation pipeline takes strings; got {text!r}.")
        source = Sentence.encode(self.tokenizer, text.strip(), **encoding)
        ids = torch.tensor([source.ids])
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids), "source": source}

    def _forward(self, batch: dict[str, Any], **settings: Any) -> dict[str, Any]:
        found = self.model.tuned_search().through(self.model)(batch["input_ids"], batch["attention_mask"], **settings)
        blank = (batch["attention_mask"].sum(1) == 1).tolist()  # nothing but the end token
        rows = [one.tokens[: 0 if skip else None] for group, skip in zip(found, blank, strict=True) for one in group]
        if any(row and row[-1] != self.tokenizer.eos_token_id for row in rows):
            logger.warning("A translation was stopped at the length limit. Pass a larger max_new_tokens for more.")
        # The base class splits batches along axis 0.
        return {"output_ids": pad(rows, IGNORED).unflatten(0, (len(found), -1)), "source": batch["source"]}

    def postprocess(
        self, outputs: dict[str, Any], clean_up: bool | None = None, links: bool = False, scores: bool = False
    ) -> list[dict[str, Any]]:
        results = []
        for row in outputs["output_ids"][0]:
            ids = row[row != IGNORED].tolist()
            # Cleaning up would join words, and so shift the links.
            cleaning = {"clean_up_tokenization_spaces": False if links else clean_up}
            result = {"translation_text": self.tokenizer.decode(ids, skip_special_tokens=True, **cleaning)}
            if links or scores:
                target = Sentence.spell(ids, token_texts(self.tokenizer, ids))
                score, found = score_and_link(self.model, outputs["source"], target) if ids else (0.0, [])
                result |= ({"score": score} if scores else {}) | ({"links": found} if links else {})
            results.append(result)
        return results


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
