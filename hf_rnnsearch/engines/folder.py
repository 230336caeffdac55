"""Finds a saved model's files, and reads them without torch."""

import json
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from ..runtime.errors import InputError, summary
from ..text.rules import RULES_FILE, TextRules, needs_rules
from .parts import exported
from .shortlist import SHORTLIST_FILE

REQUIRED_FILES = ("config.json", "model.safetensors", "tokenizer.json", "source_tokenizer.json")
OTHER_FILES = ("generation_config.json", "tokenizer_config.json", RULES_FILE, SHORTLIST_FILE)

Name = str | os.PathLike[str]


def could_be_hub_id(name: Name) -> bool:
    """Whether `name` reads as owner/name, and the owner is no folder here."""
    return bool(re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", str(name))) and not Path(name).parent.is_dir()


def is_adapter(folder: Path) -> bool:
    """Whether it holds a PEFT adapter, which names its model."""
    return (folder / "adapter_config.json").exists() and not (folder / "model.safetensors").exists()


def check_name(name: Name) -> None:
    """Refuse what is neither a saved model's folder nor a Hub id."""
    if not (folder := Path(name)).is_dir():
        if could_be_hub_id(name):
            return
        raise InputError(f"There is no model folder {name}. Give a folder, or a Hub id such as owner/name.")
    if is_adapter(folder):
        return
    if not (folder / "config.json").exists() and (folder / "forward" / "config.json").exists():
        raise InputError(
            f"{folder} holds an aligner's two models. Give {folder / 'forward'}, "
            f"and to align, also --reverse_model {folder / 'reverse'}."
        )
    for file in REQUIRED_FILES:
        if not (folder / file).exists() and not (folder / f"{file}.index.json").exists():
            unfinished = (folder / "run.json").exists() and not (folder / "config.json").exists()
            fix = (
                "Finish its training, or give a checkpoint inside it." if unfinished else "Give a saved model's folder."
            )
            raise InputError(f"{folder} has no {file}. {fix}")


def cannot_load(part: str, name: Name, error: Exception) -> InputError:
    reason = summary(error).rstrip(".")
    return InputError(f"Cannot load {part} of {name}: {reason}. Check the name, or restore the model from a copy.")


def local_folder(name: Name, *also: str, revision: str | None = None) -> Path:
    """The model's folder, or that of a Hub model's files in the cache, with those that are named `also`."""
    check_name(name)
    if Path(name).is_dir():
        return Path(name)
    import huggingface_hub as hub  # slow to import
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError, RemoteEntryNotFoundError

    def is_known_absent(file: str, revision: str) -> bool:
        """Whether the Hub said so earlier, for use when it cannot be reached."""
        with suppress(CachedRepoTreeNotFoundError):
            return all(entry.path != file for entry in hub.get_cached_repo_tree(str(name), revision=revision))
        return hub.try_to_load_from_cache(str(name), file, revision=revision) is hub._CACHED_NO_EXIST

    file = "config.json"
    try:
        folder = Path(hub.hf_hub_download(str(name), file, revision=revision)).parent
        for file in (*REQUIRED_FILES[1:], *OTHER_FILES, *also):
            try:
                hub.hf_hub_download(str(name), file, revision=folder.name)
            except RemoteEntryNotFoundError:
                continue
            except LocalEntryNotFoundError:  # the download failed, which does not make the file optional
                if not is_known_absent(file, folder.name):
                    raise
    except Exception as error:  # the client's transport errors differ between its versions
        raise cannot_load(file, name, error) from error
    return folder


@dataclass(frozen=True)
class Saved:
    """The content of a model's folder."""

    config: dict[str, Any]
    settings: dict[str, Any]  # of `generate()`
    weights: dict[str, np.ndarray]
    vocabularies: tuple[Tokenizer, Tokenizer]
    rules: TextRules | None
    longest: int  # the tokenizer's `model_max_length`
    files: dict[str, bytes]  # all but the weights and the shortlist

    def write(self, folder: Path) -> None:
        """The model's files, as they were when they were read."""
        save_file(self.weights, folder / "model.safetensors", {"format": "pt"})
        for name, content in self.files.items():
            (folder / name).write_bytes(content)


def read_saved(folder: Path) -> Saved | None:
    """None for a folder that is damaged, or not as this package saves one. Transformers may then open or explain it."""
    try:
        paths = (folder / name for name in REQUIRED_FILES + OTHER_FILES if name.endswith(".json"))
        files = {path.name: path.read_bytes() for path in paths if path.exists()}
        config, settings, tokenizer = (
            json.loads(files[f"{name}config.json"]) for name in ("", "generation_", "tokenizer_")
        )
        source, target = (Tokenizer.from_buffer(files[f"{side}tokenizer.json"]) for side in ("source_", ""))
        rules = TextRules.load(folder / RULES_FILE) if (folder / RULES_FILE).exists() else None
        config = exported()["defaults"] | config
        is_usual = (
            (config["model_type"], config.get("architectures")) == ("rnnsearch", ["RNNSearchForConditionalGeneration"])
            and config["format_version"] <= exported()["defaults"]["format_version"]
            # The first two formats had no probe, and only the stock network.
            and (config["probe"]["log_probs"] if config["format_version"] > 2 else True)
            and 0 < config["max_length_ratio"] < math.inf
            and not (folder / "adapter_config.json").exists()
            and source.get_vocab_size() <= config["source_vocab_size"]
            and target.get_vocab_size() <= config["vocab_size"]
            and (rules or not needs_rules(target))
        )
        weights = {
            name: x.astype(np.float32, copy=False) for name, x in load_file(folder / "model.safetensors").items()
        }
        if config["shared_vocabulary"]:  # a tied weight is in the file only once
            weights["encoder.embedding.weight"] = weights["decoder.embedding.weight"]
        settings = {name: value for name, value in settings.items() if value is not None}
        saved = Saved(config, settings, weights, (source, target), rules, int(tokenizer["model_max_length"]), files)
    except Exception:  # `tokenizers` raises a bare Exception, and a damaged file can cause any other
        return None
    return saved if is_usual else None
