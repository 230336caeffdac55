"""Opens a saved model, and says what is wrong with one that cannot be opened."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from ..errors import InputError, summary
from ..model.configuration_rnnsearch import RNNSearchConfig
from ..model.modeling_rnnsearch import RNNSearchForConditionalGeneration
from ..model.tokenization_rnnsearch import RNNSearchTokenizer
from ..text.marks import SLOTS
from ..text.rules import RULES_FILE

REQUIRED_FILES = ("config.json", "model.safetensors", "tokenizer.json", "source_tokenizer.json")

Loaded = tuple[RNNSearchForConditionalGeneration, RNNSearchTokenizer]


def bundled_model() -> str:
    """The folder of the English to French model that comes with this package. It knows short everyday sentences."""
    return str(Path(__file__).with_name("tatoeba-en-fr"))


def _check_folder(folder: Path) -> None:
    if not (folder / "config.json").exists() and (folder / "forward" / "config.json").exists():
        raise InputError(
            f"{folder} holds an aligner's two models. Give {folder / 'forward'}, "
            f"and to align, also --reverse_model {folder / 'reverse'}."
        )
    for name in REQUIRED_FILES:
        if not (folder / name).exists() and not (folder / f"{name}.index.json").exists():
            unfinished = (folder / "run.json").exists() and not (folder / "config.json").exists()
            fix = (
                "Finish its training, or give a checkpoint inside it." if unfinished else "Give a saved model's folder."
            )
            raise InputError(f"{folder} has no {name}. {fix}")


def could_be_hub_id(name: str | os.PathLike[str]) -> bool:
    """Whether `name` reads as owner/name, and the owner is no folder here."""
    return bool(re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", str(name))) and not Path(name).parent.is_dir()


def load_model(name: str | os.PathLike[str]) -> Loaded:
    """Load from a folder or a Hub id, with this package's code: never the folder's, and never a pickle."""
    folder = Path(name)
    if folder.is_dir():
        _check_folder(folder)
    elif not could_be_hub_id(name):
        raise InputError(f"There is no model folder {name}. Give a folder, or a Hub id such as owner/name.")
    part = "config.json"
    try:
        settings, _ = RNNSearchConfig.get_config_dict(name)
        if settings.get("model_type") != RNNSearchConfig.model_type:
            raise ValueError(f"its model_type is {settings.get('model_type')!r}, not 'rnnsearch'")
        config = RNNSearchConfig.from_pretrained(name)
        if (folder / (part := "generation_config.json")).exists():
            GenerationConfig.from_pretrained(name)  # the model would pass over a damaged one in silence
        part = "model.safetensors"
        model, found = RNNSearchForConditionalGeneration.from_pretrained(
            name, config=config, output_loading_info=True, ignore_mismatched_sizes=True
        )
        for kind in ("missing", "unexpected", "mismatched"):
            if found[f"{kind}_keys"]:
                raise ValueError(f"it does not fit config.json ({kind}: {min(found[f'{kind}_keys'])})")
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise ValueError("some weights are not finite")
        part = "tokenizer files"
        tokenizer = RNNSearchTokenizer.from_pretrained(name)
        if len(tokenizer) > config.vocab_size or len(tokenizer.source) > config.source_vocab_size:
            raise ValueError("they have more tokens than the model")
        if tokenizer.text_rules is None and any(SLOTS[role][0] in tokenizer.get_vocab() for role in ("word", "number")):
            raise ValueError(f"{RULES_FILE} is missing")
    except Exception as error:  # `tokenizers` raises a bare Exception, and a damaged file can cause any other
        reason = summary(error).rstrip(".")
        raise InputError(
            f"Cannot load {part} of {name}: {reason}. Check the name, or restore the model from a copy."
        ) from error
    return model, tokenizer


def _vocabulary(side: Any, size: int) -> Any:
    """All that decides which id a text gets, and which text an id."""
    return json.loads(side.backend_tokenizer.to_str()) | {"padding": None, "truncation": None, "size": size}


def load_matching(names: Sequence[str | os.PathLike[str]]) -> Iterator[Loaded]:
    """Load each model in turn, and refuse one whose vocabularies are not those of the first."""
    first: dict[str, Any] = {}
    for name in names:
        model, tokenizer = load_model(name)
        sides = {
            "source": (tokenizer.source, model.config.source_vocab_size),
            "target": (tokenizer, model.config.vocab_size),
        }
        for side, own in sides.items() if len(names) > 1 else ():
            if first.setdefault(side, vocabulary := _vocabulary(*own)) != vocabulary:
                raise InputError(
                    f"{names[0]} and {name} have different {side} vocabularies, so they cannot be combined. "
                    "Train them on the same pairs, with the same vocabulary settings, and with the same "
                    "--validation_file or --data_seed."
                )
        yield model, tokenizer
