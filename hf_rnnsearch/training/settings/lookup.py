"""Finds a setting by its name: in the table, or else among the fields of the config and of the Trainer's arguments."""

import difflib
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cache
from typing import Any, get_type_hints

from transformers import PreTrainedConfig, Seq2SeqTrainingArguments

from ...engines.loading import import_model_class
from ...runtime.errors import InputError
from .setting import Setting
from .table import TABLE

_NO_FLAGS = ("format_version", "probe", "is_encoder_decoder")


@cache
def _all_settings(config_class: Any) -> dict[str, Setting]:
    inherited = {each.name for each in fields(PreTrainedConfig)}.union(_NO_FLAGS)
    options = [each for each in fields(config_class) if each.name not in inherited and "token_id" not in each.name]
    found = {each.name: Setting(each.name, "model", each.type) for each in options}
    types = get_type_hints(Seq2SeqTrainingArguments)
    arguments = [each.name for each in fields(Seq2SeqTrainingArguments) if each.init]
    found |= {name: Setting(name, "trainer", types[name]) for name in arguments}
    # The config knows its own choices, a subclass's new ones too.
    chosen = {
        name: replace(TABLE[name], annotation=found[name].annotation) for name in config_class.choices() & TABLE.keys()
    }
    return found | TABLE | chosen


def suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {other}?" for other in difflib.get_close_matches(name, list(known), 1))


def find_setting(name: str, model_class: str | None = None, dashes: str = "") -> Setting:
    if name not in (known := _all_settings(import_model_class(model_class).config_class)):
        hint = suggestion(dashes + name, (dashes + other for other in known))
        raise InputError(f"There is no setting called {dashes}{name}.{hint}")
    return known[name]
