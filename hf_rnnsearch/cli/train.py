"""Train a model on your own pairs, or resume its training."""

import json
import os
import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ..runtime.errors import InputError
from ..training.settings.setting import Setting
from ..training.settings.table import GROUPS, TABLE, check_required

_REPEATED = ("train_file", "validation_file")  # once for each corpus


class _Parse(Action):
    """Reads and checks a flag's words by its `Setting`. That is in `const`, which argparse also gives for no words."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, words: Any, flag: str | None = None) -> None:
        row: Setting = self.const[0]
        before: Any = getattr(namespace, self.dest, None)
        try:
            value: Any = True if words is self.const else row.parse(words if row.is_list else [words])
        except InputError as error:
            parser.error(f"--{error}".rstrip("."))
        if before and self.dest in _REPEATED:
            value = [*(before if isinstance(before[0], list) else [before]), value]
        elif before and self.dest in ("corpus_weights", "tags"):
            value = [*before, *value]
        elif self.dest in ("test_file", "dataset_name") and before not in (None, value):
            parser.error(f"{flag} is given twice. Join the files into one; two parallel files follow one {flag}")
        setattr(namespace, self.dest, value)


def _add_flag(group: Any, row: Setting) -> None:
    shows_default = row.default is not None and not row.is_switch and not row.fitted
    text = f"{row.help} (default: {row.default})" if shows_default else row.help
    options = {"dest": row.name, "default": SUPPRESS}
    nargs = "+" if row.is_list else "?" if row.is_switch else None
    metavar = "|".join(row.choices) or ("BOOL" if row.is_switch else "VALUE")
    shown = text if row.help else SUPPRESS
    group.add_argument(f"--{row.name}", action=_Parse, const=[row], nargs=nargs, metavar=metavar, help=shown, **options)
    if row.is_switch:
        shown = "the opposite" if row.help and (row.since > 1 or row.default) else SUPPRESS
        group.add_argument(f"--no_{row.name}", action="store_false", help=shown, **options)


def _other_settings(words: list[str]) -> Iterator[Setting]:
    """Those among the given flags that the table lacks. Looking them up imports Transformers."""
    names = {match[1] for word in words if (match := re.match(r"--(?:no_)?(\w+)(=|$)", word))}
    model_class = re.search(r"--model_class[= ](\S+)", " ".join(words))
    for name in sorted(names - TABLE.keys() - {"help"}):
        from ..training.settings.lookup import find_setting

        yield find_setting(name, model_class[1] if model_class else None, dashes="--")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s --train_file CORPUS --source_lang XX --target_lang YY --output_dir FOLDER [options]"
    parser.epilog = "A recipe's values replace the defaults shown, and flags replace both. See docs/training.md."
    words = parser.get_default("argv")
    # As in Transformers' own scripts, --max-steps is --max_steps.
    words[:] = [re.sub(r"(?<=^--)[\w-]+(?==|$)", lambda name: name[0].replace("-", "_"), word) for word in words]
    groups = {name: parser.add_argument_group(rows.__doc__) for name, rows in GROUPS.items()}
    try:
        for row in (*TABLE.values(), *_other_settings(words)):
            _add_flag(groups[row.group], row)
    except InputError as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


def run(arguments: Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if name != "argv"}
    for name in sorted(flags.keys() & TABLE.keys()):  # before torch is imported
        TABLE[name].validate(flags[name])
    if "recipe" not in flags:
        check_required(flags)

    import torch

    from ..training.run import train

    result = train(**flags)
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(result))
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
