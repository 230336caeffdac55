"""Recipes: YAML files whose keys are the flags of `rnnsearch train`."""

import json
import os
import re
from argparse import Action, ArgumentTypeError
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import yaml

from ..publishing.privacy import RECIPE_FILE
from ..runtime.errors import InputError
from ..runtime.text_files import read_lines
from .arguments import check_name, flag_actions, suggestion
from .checks import check_value
from .folder import SINCE_FORMAT_2

RECIPE_FORMAT = 2
CHOSEN = "chosen_by_corpus"  # in a saved recipe, the names of the settings that were fitted to its corpus
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}

_NULL = "tag:yaml.org,2002:null"
_EXPONENT = re.compile(r"\d+(\.\d*)?[eE][-+]?\d+")


def read_recipe(recipe: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings of a built-in recipe, of a file, or of the recipe in a model's folder."""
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
    # The version comes first, since a newer format may have keys that this one does not know.
    for key, node in sorted(root.value, key=lambda entry: entry[0].value != "format_version"):
        try:
            name = key.value if isinstance(key, yaml.ScalarNode) else "that"
            if name in settings:
                raise InputError(f"{name} is set twice. Keep one.")
            settings[name] = _setting(name, node)
        except InputError as error:
            raise InputError(f"{path}, line {key.start_mark.line + 1}: {error}") from None
    if settings.pop("format_version", RECIPE_FORMAT) == 1:
        settings = SINCE_FORMAT_2 | settings
    return {name: value for name, value in settings.items() if value is not None}


def _setting(name: str, node: yaml.Node) -> Any:
    if name == "format_version":
        if node.value not in ("1", "2"):
            raise InputError("format_version must be 1 or 2. Upgrade hf-rnnsearch to read a later one.")
        return int(node.value)
    if name == CHOSEN:
        return [str(item.value) for item in node.value] if isinstance(node, yaml.SequenceNode) else []
    if name == "recipe":
        raise InputError("A recipe cannot name another. Copy that one's lines instead.")
    if name in ("push_to_hub", "hub_token"):
        raise InputError(f"Recipes get passed around, so {name} is taken only as a flag. Remove it.")
    check_name(name)
    if node.tag == _NULL:
        return None
    action = flag_actions()[name]
    if isinstance(node, yaml.MappingNode) and name.endswith(("_kwargs", "_config")):
        try:
            table = yaml.safe_load(yaml.serialize(node))
            return json.dumps({key: float(v) if _EXPONENT.fullmatch(str(v)) else v for key, v in table.items()})
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(f"{name} can hold only numbers, text and lists.") from None
    many = action.nargs == "+" or (name == "report_to" and isinstance(node, yaml.SequenceNode))
    items = node.value if many and isinstance(node, yaml.SequenceNode) else [node]
    if not items:
        raise InputError(f"{name} is an empty list. Fill it in, or remove it.")
    values = [
        _setting(name, item)
        if name.endswith("_file") and isinstance(item, yaml.SequenceNode)
        else _as_flag(name, action, item)
        for item in items
    ]
    check_value(name, value := values if many else values[0])
    return value


def _as_flag(name: str, action: Action, node: yaml.Node) -> Any:
    """Values are read as flags are. YAML's own rules would make text of `1e-3`, and false of the language `no`."""
    if not isinstance(node, yaml.ScalarNode):
        raise InputError(f"{name} takes one value, not a list or a table.")
    convert: Any = action.type
    try:
        value = convert(node.value)
    except (ValueError, TypeError, ArgumentTypeError):
        wanted = {int: "a whole number", float: "a number"}.get(convert, "true or false")
        raise InputError(f"{name} must be {wanted}; got {node.value!r}.") from None
    if action.choices and value not in action.choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, action.choices))}; got {node.value!r}.")
    return value


def recipe_text(settings: Mapping[str, Any]) -> str:
    """What `read_recipe` reads back as `settings`."""
    plain = {name: value.value if isinstance(value, Enum) else value for name, value in settings.items()}
    plain = json.loads(json.dumps({"format_version": RECIPE_FORMAT} | plain, default=str))
    readable = "\x85" not in json.dumps(plain, ensure_ascii=False)  # unescaped, YAML reads it back as a line break
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=readable, width=10**6)
