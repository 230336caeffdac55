"""The models that `synthesize` asks: one of ours, or any translation model of Transformers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from sentencex import segment

from ..data.languages import contradicts, direction, primary
from ..engines.folder import check_name
from ..runtime.cores import workers
from ..runtime.errors import InputError, summary
from ..text.splitting import is_unspaced
from ..translation.translator import Translator

logger = logging.getLogger(__name__)

# A translation for each text, or None where there is no whole one. The number is a seed.
Teacher = Callable[[Sequence[str], int], list[str | None]]
Batch = tuple[list[list[int]], int]  # the sources' token ids, and the most tokens of an output
Search = Callable[[Sequence[Batch]], Iterator[list[int]]]  # gives the token ids of each output in turn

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
        import torch

        from ..engines.loading import load_model

        model, tokenizer = load_model(name)
        model.generation_config.update(**_SAMPLING, length_penalty=None, early_stopping=None)
        translator = Translator(model, tokenizer, batch_size=lesson.batch_size)
    else:
        translator = Translator.from_pretrained(
            name, precision="auto", num_beams=lesson.num_beams, batch_size=lesson.batch_size
        )
    if contradicts(translator.languages, lesson.languages):
        found, wanted = direction(translator.languages), direction(lesson.languages)
        raise InputError(
            f"{name} translates {found}, and the teacher must translate {wanted}. Check the languages and --reverse."
        )

    def translate(texts: Sequence[str], seed: int) -> list[str | None]:
        if lesson.samples:
            torch.manual_seed(seed)
        layer, lines = translator.text_layer, list(map(translator.text_layer.read, texts))
        layer.search(lines, translator.backend)
        found = map(layer.write, lines)
        return [None if any(notice.kind in _BROKEN for notice in each.notices) else each.text for each in found]

    return translate


def _prefix(name: str, config: Any, lesson: Lesson) -> str:
    """T5 lists the prefixes that it was trained with."""
    tasks = (getattr(config, "task_specific_params", None) or {}).items()
    known = {task: entry["prefix"] for task, entry in tasks if task.startswith("translation") and "prefix" in entry}
    wanted = "translation_{}_to_{}".format(*(primary(code or "") for code in lesson.languages))
    if lesson.prefix is not None:
        listed = [known[wanted]] if wanted in known else known.values()
        if known and lesson.prefix.strip() not in map(str.strip, listed):
            logger.warning(f"{name} does not list this --prefix for these languages. Check the pairs that it writes.")
        return f"{lesson.prefix} " if lesson.prefix.endswith(":") else lesson.prefix
    if known and wanted not in known:
        problem = f"lists no {direction(lesson.languages)}, so it needs" if all(lesson.languages) else "needs"
        raise InputError(f"{name} {problem} a --prefix, such as {' or '.join(map(repr, known.values()))}.")
    return known.get(wanted, "")


def _first_token(name: str, tokenizer: Any, lesson: Lesson) -> int | None:
    """A model of many languages, such as M2M-100 or NLLB, begins each side with its language's token."""
    if not hasattr(tokenizer, "src_lang"):
        return None
    codes = getattr(tokenizer, "lang_code_to_id", None) or tokenizer.get_added_vocab()
    if not all(code in codes for code in lesson.languages):
        some = ", ".join([code for code in codes if code[0].isalpha()][:3])
        raise InputError(f"{name} has many languages. Give --source_lang and --target_lang as its own codes: {some}...")
    tokenizer.src_lang = lesson.languages[0]
    return codes[lesson.languages[1]]


def _torch_search(model: Any, tokenizer: Any, first_token: int | None, lesson: Lesson) -> Search:
    options = _SAMPLING if lesson.samples else {"num_beams": lesson.num_beams or model.generation_config.num_beams or 1}
    if first_token is not None:
        options = options | {"forced_bos_token_id": first_token}

    def search(batches: Sequence[Batch]) -> Iterator[list[int]]:
        for sources, max_length in batches:
            inputs = tokenizer.pad({"input_ids": sources}, return_tensors="pt")
            # The last token may be an end token that the length limit forced.
            yield from model.generate(**inputs, **options, max_new_tokens=max_length)[:, 1:max_length].tolist()

    return search


def _ctranslate2_search(name: str, model: Any, tokenizer: Any, first_token: int | None, lesson: Lesson) -> Search:
    """In int8, with a batch on each core."""
    import ctranslate2

    with TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(name).convert(folder, quantization="int8", force=True)
        translator = ctranslate2.Translator(folder, compute_type="int8", inter_threads=workers(), intra_threads=1)
    beam_size = lesson.num_beams or model.generation_config.num_beams or 1
    options = {"beam_size": beam_size, "max_input_length": 0, "return_end_token": True, "asynchronous": True}
    prefix = None if first_token is None else tokenizer.convert_ids_to_tokens([first_token])

    def search(batches: Sequence[Batch]) -> Iterator[list[int]]:
        results = []
        for sources, max_length in batches:
            tokens = list(map(tokenizer.convert_ids_to_tokens, sources))
            prefixes = prefix and [prefix] * len(sources)
            results += translator.translate_batch(tokens, prefixes, max_decoding_length=max_length, **options)
        return (tokenizer.convert_tokens_to_ids(result.result().hypotheses[0]) for result in results)

    return search


def _fastest_search(name: str, model: Any, tokenizer: Any, lesson: Lesson) -> Search:
    first_token = _first_token(name, tokenizer, lesson)
    if lesson.samples:
        reason = "a run that samples can only be resumed exactly there"
    elif find_spec("ctranslate2") is None:
        reason = 'the extra "teacher" is not installed, which is several times as fast: pip install ".[teacher]"'
    else:
        try:
            return _ctranslate2_search(name, model, tokenizer, first_token, lesson)
        except Exception as error:  # it converts only some kinds of model, and each fails in its own way
            reason = f"CTranslate2 cannot convert it: {summary(error)}"
    logger.info(f"The teacher runs on torch, since {reason}")
    return _torch_search(model, tokenizer, first_token, lesson)


def _other_teacher(name: str, config: Any, lesson: Lesson) -> Teacher:
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    prefix = _prefix(name, config, lesson)
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModelForSeq2SeqLM.from_pretrained(name, trust_remote_code=False).float()
    except Exception as error:  # each model's files fail in their own way
        raise InputError(f"Cannot load {name} as a translation model: {summary(error)}") from error
    search = _fastest_search(name, model, tokenizer, lesson)
    longest = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", _LONGEST), _LONGEST)

    def translate(texts: Sequence[str], seed: int) -> list[str | None]:
        torch.manual_seed(seed)
        sources = tokenizer([prefix + text for text in texts], verbose=False)["input_ids"]
        usable = (index for index, ids in enumerate(sources) if len(ids) <= longest)
        order, batches = sorted(usable, key=lambda index: -len(sources[index])), []
        for start in range(0, len(order), lesson.batch_size):
            batch = [sources[index] for index in order[start : start + lesson.batch_size]]
            batches.append((batch, min(longest - 1, _LENGTH_RATIO * len(batch[0]) + _LENGTH_MARGIN)))
        found: list[str | None] = [None] * len(texts)
        for index, ids in zip(order, search(batches), strict=True):
            # An unknown token would be decoded as nothing.
            if tokenizer.eos_token_id in ids and tokenizer.unk_token_id not in ids:
                found[index] = tokenizer.decode(ids, skip_special_tokens=True)
        return found

    return translate


def _by_sentences(teacher: Teacher, language: str) -> Teacher:
    """Given several sentences at once, a teacher often leaves one out, or makes something up."""

    def sentences(text: str) -> list[str]:
        found = segment(language, " ".join(text.split()))  # it fails on some odd spaces
        return [each.strip() for each in found] if len(found) > 1 else [text]

    def joined(parts: list[Any]) -> str | None:
        return "".join(part if is_unspaced(part) else f"{part} " for part in parts).strip() if all(parts) else None

    def translate(texts: Sequence[str], seed: int) -> list[str | None]:
        lines = list(map(sentences, texts))
        found = iter(teacher([sentence for line in lines for sentence in line], seed))
        return [joined([next(found) for _ in line]) for line in lines]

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
    language = primary(lesson.languages[0] or "en")
    return _by_sentences(_other_teacher(name, SimpleNamespace(**settings), lesson), language)
