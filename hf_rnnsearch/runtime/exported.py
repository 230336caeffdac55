"""Opens and runs a folder that `rnnsearch export` wrote."""

import json
import os
import sys
from pathlib import Path

from tokenizers import Tokenizer

from ..text import RULES_FILE, TextLayer, TextRules
from .errors import InputError
from .line_translator import LineTranslator
from .onnx_engine import GraphInfo, OnnxEngine
from .streams import ArrivingLines, write_lines


def open_exported(folder: Path) -> LineTranslator:
    settings = json.loads((folder / "settings.json").read_bytes())
    source, target = (Tokenizer.from_file(str(folder / name)) for name in ("source_tokenizer.json", "tokenizer.json"))
    rules = TextRules.load(folder / RULES_FILE) if settings["has_rules"] else None
    layer = TextLayer(source, target, rules, settings["source_lang"], settings["target_lang"], **settings["text"])
    info, batch_size = GraphInfo(**settings["search"]), settings["batch_size"]
    engine = OnnxEngine((folder / "search.onnx").read_bytes, (folder / "score.onnx").read_bytes, info, batch_size)
    return LineTranslator(layer, engine, info.beams, batch_size)


def main(translator: LineTranslator) -> None:
    """Translate standard input to standard output."""
    if sys.argv[1:]:
        sys.exit("translate.py takes no arguments. Run: python translate.py < input.txt > output.txt")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        write_lines(translator.stream(ArrivingLines("utf-8", "Save it as UTF-8.")), None)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except InputError as error:
        sys.exit(f"translate.py: error: {error}")
