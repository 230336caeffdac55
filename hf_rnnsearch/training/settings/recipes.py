"""Recipes: YAML files whose keys are the flags of `rnnsearch train`."""

import json
import os
import re
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import yaml

from ...publishing.privacy import RECIPE_FILE
from ...runtime.errors import InputError
from ...runtime.text_files import read_lines
from .lookup import find_setting, suggestion
from .table import RECIPE_FORMAT, lacking_in

CHOSEN = "chosen_by_corpus"  # in a saved recipe, the names of the settings that were fitted to its corpus
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parents[1] / "recipes").glob("*.yaml"))}

_NULL = "tag:yaml.org,2002:null"
_EXPONENT = re.compile(r"\d+(\.\d*)?[eE][-+]?\d+")


def read_recipe(recipe: str | os.PathLike[str], model_class: str | None = None) -> dict[str, Any]:
    """The settings of a built-in recipe, of a file, or of the recipe in a model's folder. `model_class` is the flag."""
    path = BUILT_IN.get(os.fspath(recipe), Path(recipe))
    path = path / RECIPE_FILE if path.is_dir() else path
    if not path.exists():
        hint = suggestion(str(path), BUILT_IN)
        raise InputError(f"There is no recipe {path}.{hint} Give a YAML file, or one of {', '.join(BUILT_IN)}.")
    try:
        root = yaml.compose("".join(read_lines(path, "utf-8", "Save it as UTF-8.")), yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or getattr(error, "reason", None)
        raise InputError(f"{place}: this is not YAML ({problem}). Write one `setting: value` a line.") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings. Write one `setting: value` a line.")

    settings: dict[str, Any] = {}
    # These come first, since a newer format or another class may have keys that are not known here.
    for key, node in sorted(root.value, key=lambda entry: entry[0].value not in ("format_version", "model_class")):
        try:
            name = key.value if isinstance(key, yaml.ScalarNode) else "that"
            if name in settings:
                raise InputError(f"{name} is set twice. Keep one.")
            settings[name] = _value(name, node, model_class)
        except InputError as error:
            raise InputError(f"{path}, line {key.start_mark.line + 1}: {error}") from None
    settings = lacking_in(settings.pop("format_version", RECIPE_FORMAT)) | settings
    return {name: value for name, value in settings.items() if value is not None}


def _value(name: str, node: yaml.Node, model_class: str | None) -> Any:
    if name == "format_version":
        if node.value not in map(str, range(1, RECIPE_FORMAT + 1)):
            raise InputError(
                f"format_version must be from 1 to {RECIPE_FORMAT}. Upgrade hf-rnnsearch to read a later one."
            )
        return int(node.value)
    if name == CHOSEN:
        return [str(item.value) for item in node.value] if isinstance(node, yaml.SequenceNode) else []
    if name == "recipe":
        raise InputError("A recipe cannot name another. Copy that one's lines instead.")
    if name in ("push_to_hub", "hub_token"):
        raise InputError(f"Recipes get passed around, so {name} is taken only as a flag. Remove it.")
    if name == "model_class" and model_class is None:
        raise InputError(f"Recipes get passed around, so one runs no code by itself. Give --model_class {node.value}.")
    row = find_setting(name, model_class)
    if node.tag == _NULL:
        return None
    if isinstance(node, yaml.MappingNode) and name.endswith(("_kwargs", "_config")):
        try:
            table = yaml.safe_load(yaml.serialize(node))
            return json.dumps({key: float(v) if _EXPONENT.fullmatch(str(v)) else v for key, v in table.items()})
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(f"{name} can hold only numbers, text and lists.") from None
    items = node.value if row.is_list and isinstance(node, yaml.SequenceNode) else [node]
    if not items:
        raise InputError(f"{name} is an empty list. Fill it in, or remove it.")
    if name.endswith("_file") and any(isinstance(item, yaml.SequenceNode) for item in items):  # several corpora
        return [_value(name, item, model_class) for item in items]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        raise InputError(f"{name} takes one value, not a list or a table.")
    row.validate(value := row.parse([item.value for item in items]))
    return value


def recipe_text(settings: Mapping[str, Any]) -> str:
    """What `read_recipe` reads back as `settings`."""
    plain = {name: value.value if isinstance(value, Enum) else value for name, value in settings.items()}
    plain = json.loads(json.dumps({"format_version": RECIPE_FORMAT} | plain, default=str))
    readable = "\x85" not in json.dumps(plain, ensure_ascii=False)  # unescaped, YAML reads it back as a line break
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=readable, width=10**6)
