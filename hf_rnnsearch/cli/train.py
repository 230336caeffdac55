"""Train a model on your own pairs, or resume its training."""

import json
import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..training.checks import check_required, check_value
from ..training.folder import SINCE_FORMAT_2
from .declared import Field, declared_fields
from .parser import Parser


def _groups() -> dict[str, list[Field]]:
    spec, package = find_spec("transformers"), Path(__file__).parents[1]
    assert spec is not None and spec.origin is not None
    stock = Path(spec.origin).parent
    config = declared_fields(package / "model" / "configuration_rnnsearch.py", "RNNSearchConfig")
    trainer = [
        *declared_fields(stock / "training_args.py", "TrainingArguments"),
        *declared_fields(stock / "training_args_seq2seq.py", "Seq2SeqTrainingArguments"),
    ]
    return {
        "recipe, data, vocabulary and budget": [
            *declared_fields(package / "training" / "arguments.py", "RunArguments")
        ],
        "model": [field for field in config if field.help],
        "Trainer (a default given here yields to the recipe's: see docs/training.md)": trainer,
    }


def add_arguments(parser: ArgumentParser) -> None:
    """Flags for the help and for a first check. `run` reads the arguments again, with Transformers' own parser."""
    parser.usage = "%(prog)s --train_file CORPUS --source_lang XX --target_lang YY --output_dir FOLDER [options]"
    parser.conflict_handler = "resolve"
    for title, fields in _groups().items():
        group = parser.add_argument_group(title, argument_default=SUPPRESS)
        for name, kind, choices, text in fields:
            options: dict[str, Any] = {"type": {"int": int, "float": float}.get(kind), "choices": choices}
            options["nargs"] = "?" if "bool" in kind else "+" if "list" in kind or "dict" in kind else None
            spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
            group.add_argument(*spellings, help=(text or "").replace("%%", "%").replace("%", "%%"), **options)
            if "bool" in kind:
                negated = dict.fromkeys([f"--no_{name}", f"--no-{name.replace('_', '-')}"])
                shown = "The opposite." if name in SINCE_FORMAT_2 or name == "tuned" else SUPPRESS
                group.add_argument(*negated, dest=name, action="store_const", const=None, help=shown)


def run(arguments: Namespace) -> None:
    given = vars(arguments)
    for name, value in given.items():
        if isinstance(value, int | float) or name.endswith("_lang"):
            check_value(name, value)
    if "recipe" not in given:
        check_required(given)

    import torch

    from ..training.arguments import add_flags
    from ..training.run import train

    add_flags(parser := Parser(prog="rnnsearch train"))
    result = train(**vars(parser.parse_args(given["argv"][1:])), started=given.get("started"))
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(result))
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
