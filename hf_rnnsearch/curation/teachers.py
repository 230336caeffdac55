"""The models that `synthesize` asks: one of ours, or any translation model of Transformers."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..data.languages import contradicts, direction, primary
from ..engines.folder import check_name
from ..errors import InputError, summary
from ..translation.translator import Translator

logger = logging.getLogger(__name__)

# A translation for each text, or None where there is no whole one. The number is a seed.
Teacher = Callable[[Sequence[str], int], list[str | None]]

_SAMPLING = {"do_sample": True, "top_k": 10, "num_beams": 1}  # as in Edunov et al. 2018
_LENGTH_RATIO, _LENGTH_MARGIN = 3, 20  # tokens of an output, for each of its source and besides
_LONGEST = 1024  # tokens, for a tokenizer that states no limit
_BROKEN = ("cut", "repeated", "omitted")


@dataclass(frozen=True)
class Lesson:
    """What is asked of a teacher. `languages` are those that it reads and writes."""

    languages: tuple[str | None, str | None]
    samples: bool
    prefix: str | None
    num_beams: int | None
    batch_size: int


def _our_teacher(name: str, lesson: Lesson) -> Teacher:
    if lesson.prefix:
        raise InputError(f"{name} takes no --prefix. Leave it out.")
    if lesson.samples:
        from ..engines.loading import load_model

        model, tokenizer = load_model(name)
        model.generation_config.update(**_SAMPLING, length_penalty=None, early_stopping=None)
        translator = Translator(model, tokenizer, batch_size=lesson.batch_size)
    else:
        translator = Translator.from_pretrained(
            name, precision="auto", num_beams=lesson.num_beams, batch_size=lesson.batch_size
        )
    if contradicts(translator.languages, lesson.languages):
        own, wanted = direction(translator.languages), direction(lesson.languages)
        raise InputError(
            f"{name} translates {own}, and the teacher must translate {wanted}. Check the languages and --reverse."
        )

    def translate(texts: Sequence[str], seed: int) -> list[str | None]:
        if lesson.samples:
            _seed(seed)
        layer, lines = translator._layer, list(map(translator._layer.read, texts))
        layer.search(lines, translator._engine)
        found = map(layer.write, lines)
        return [None if any(notice.kind in _BROKEN for notice in each.notices) else each.text for each in found]

    return translate


def _seed(seed: int) -> None:
    import torch

    torch.manual_seed(seed)


def _prefix(name: str, config: Any, lesson: Lesson) -> str:
    """T5 lists the prefixes that it was trained with."""
    tasks = (getattr(config, "task_specific_params", None) or {}).items()
    known = {task: own["prefix"] for task, own in tasks if task.startswith("translation") and "prefix" in own}
    wanted = "translation_{}_to_{}".format(*(primary(code or "") for code in lesson.languages))
    if lesson.prefix is not None:
        if known and lesson.prefix.strip() not in [
            each.strip() for each in ([known[wanted]] if wanted in known else known.values())
        ]:
            logger.warning(f"{name} does not list this --prefix for these languages. Check the pairs that it writes.")
        return lesson.prefix + " " * lesson.prefix.endswith(":")
    if known and wanted not in known:
        raise InputError(f"{name} needs a --prefix, such as {' or '.join(map(repr, known.values()))}.")
    return known.get(wanted, "")


def _language_options(name: str, tokenizer: Any, lesson: Lesson) -> dict[str, Any]:
    """A model of many languages, such as M2M-100 or NLLB, begins each side with its language's token."""
    if not hasattr(tokenizer, "src_lang"):
        return {}
    codes = getattr(tokenizer, "lang_code_to_id", None) or tokenizer.get_added_vocab()
    if not all(code in codes for code in lesson.languages):
        some = ", ".join([code for code in codes if code[0].isalpha()][:3])
        raise InputError(f"{name} has many languages. Give --source_lang and --target_lang as its own codes: {some}...")
    tokenizer.src_lang = lesson.languages[0]
    return {"forced_bos_token_id": codes[lesson.languages[1]]}


def _other_teacher(name: str, config: Any, lesson: Lesson) -> Teacher:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    prefix = _prefix(name, config, lesson)
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModelForSeq2SeqLM.from_pretrained(name, trust_remote_code=False).float()
    except Exception as error:  # each model's files fail in their own way
        raise InputError(f"Cannot load {name} as a translation model: {summary(error)}") from error
    options = _SAMPLING if lesson.samples else {"num_beams": lesson.num_beams or model.generation_config.num_beams or 1}
    options = options | _language_options(name, tokenizer, lesson)
    longest = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", _LONGEST), _LONGEST)

    def translate(texts: Sequence[str], seed: int) -> list[str | None]:
        _seed(seed)
        sources = tokenizer([prefix + text for text in texts], verbose=False)["input_ids"]
        order = sorted((n for n, ids in enumerate(sources) if len(ids) <= longest), key=lambda n: len(sources[n]))
        found: list[str | None] = [None] * len(texts)
        for batch in (order[start : start + lesson.batch_size] for start in range(0, len(order), lesson.batch_size)):
            inputs = tokenizer.pad({"input_ids": [sources[n] for n in batch]}, return_tensors="pt")
            most = min(longest - 1, _LENGTH_RATIO * len(sources[batch[-1]]) + _LENGTH_MARGIN)
            for n, ids in zip(batch, model.generate(**inputs, **options, max_new_tokens=most).tolist(), strict=True):
                # An unknown token would be decoded as nothing.
                if tokenizer.eos_token_id in ids[1:most] and tokenizer.unk_token_id not in ids:
                    found[n] = tokenizer.decode(ids, skip_special_tokens=True)
        return found

    return translate


def open_teacher(name: str, lesson: Lesson) -> Teacher:
    from transformers import PreTrainedConfig

    if not Path(name, "config.json").exists():
        check_name(name)
    try:
        settings, _ = PreTrainedConfig.get_config_dict(name)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load {name}: {summary(error)}") from error
    if settings.get("model_type", "rnnsearch") == "rnnsearch":
        return _our_teacher(name, lesson)
    return _other_teacher(name, SimpleNamespace(**settings), lesson)
