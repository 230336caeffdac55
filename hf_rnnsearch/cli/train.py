"""Train a model on your own pairs, or resume its training."""

import copy
import json
import os
from argparse import SUPPRESS, Namespace
from dataclasses import fields
from typing import Any, get_type_hints

import torch
from transformers import Seq2SeqTrainingArguments

from ..training.arguments import ModelArguments, RunArguments
from ..training.run import train

_GROUPS = {
    "data, vocabulary and budget": RunArguments,
    "model": ModelArguments,
    "Trainer (where this command has its own default, docs/training.md gives it)": Seq2SeqTrainingArguments,
}


def add_arguments(parser: Any) -> None:
    parser.usage = "%(prog)s --train_file CORPUS --source_lang XX --target_lang YY --output_dir FOLDER [options]"
    for title, arguments in _GROUPS.items():
        group, types = parser.add_argument_group(title), get_type_hints(arguments)
        for field in (copy.copy(each) for each in fields(arguments) if each.init):
            field.type = types[field.name]
            parser._parse_dataclass_field(group, field)
    # Only the flags that are given reach `train`, which has the defaults.
    for action in parser._actions:
        action.default, action.required = SUPPRESS, False


def run(arguments: Namespace) -> None:
    result = train(**vars(arguments))
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(result))
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
