"""The entry point: picks the command, and turns errors into short messages.

Each command imports what it works with inside its `run`, so that the help and argument errors come at once.
"""

import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from wrapt import register_post_import_hook

from ..hardware import tune_process
from ..runtime.errors import InputError
from .parser import Parser

_NAMES = "train translate serve evaluate compare score inspect clean synthesize align explain demo average export push"
_COMMANDS = {name: import_module(f".{name}", __package__) for name in _NAMES.split()}


class _Notices(logging.Handler):
    """Writes to standard error, around any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        write = sys.modules["tqdm"].tqdm.write if "tqdm" in sys.modules else print
        write(f"Warning: {record.getMessage()}" if warning else record.getMessage(), file=sys.stderr)


def _quieten(_: object) -> None:
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()


def set_up_process() -> None:
    tune_process()
    for stream, errors in ((sys.stdout, "strict"), (sys.stderr, "backslashreplace")):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors=errors)
    register_post_import_hook(_quieten, "transformers")
    logger = logging.getLogger("hf_rnnsearch")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)


def main(argv: Sequence[str] | None = None) -> int:
    """Run `rnnsearch` with the given arguments, and return its exit status."""
    words = sys.argv[1:] if argv is None else list(argv)
    started = None
    if argv is None and words[:1] in (["train"], ["align"]):  # before the flags are listed, which may import torch
        from .launcher import take_over_from_launcher

        started = take_over_from_launcher()
    parser = Parser(prog="rnnsearch", description="Train and use Bahdanau's attention translator.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        subparser = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        if name in words[:1]:
            subparser.set_defaults(argv=words)
            module.add_arguments(subparser)
    arguments = parser.parse_args(words)
    command = vars(arguments).pop("command")
    if started is not None:
        arguments.started = started
    set_up_process()
    try:
        if command != "train" and (model_class := vars(arguments).pop("model_class", None)):
            from ..engines.loading import import_model_class

            import_model_class(model_class)  # a saved model then finds its class by name
        _COMMANDS[command].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has gone, as `head` does; Python must not flush to it again on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"rnnsearch {command}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(f"Interrupted. {stop}".strip(), file=sys.stderr)
        return 128 + getattr(stop, "number", 2)
    return 0
