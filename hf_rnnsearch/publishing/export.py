"""Writes a folder that translates with no torch and without this package."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..engines.folder import Name, local_folder
from ..runtime.onnx_engine import OnnxEngine
from ..text.rules import RULES_FILE, TextRules
from ..translation.translator import Translator
from .staging import require_empty, staged

_PACKAGE, _TEMPLATES = Path(__file__).parents[1], Path(__file__).with_name("exported")
_COMPILED = shutil.ignore_patterns("__pycache__")


def export_model(model: Name, output_dir: Name, **options: Any) -> None:
    """Write the graphs, vocabularies, text layer and `translate.py` of a saved model or a Hub id.

    `options` are those of `Translator`, and are fixed in the folder. The precision is `"auto"` by default.
    """
    require_empty(Path(output_dir))
    translator = Translator.from_pretrained(model, **{"precision": "auto", **options, "engine": "onnx"})
    with staged(Path(output_dir), "translate.py") as staging:
        _write(translator, local_folder(model, "README.md"), staging)


def _write(translator: Translator, source: Path, folder: Path) -> None:
    engine, layer = translator.backend, translator.text_layer
    assert isinstance(engine, OnnxEngine)
    for package in ("runtime", "text"):
        shutil.copytree(_PACKAGE / package, folder / "rnnsearch_runtime" / package, ignore=_COMPILED)
    shutil.copyfile(_TEMPLATES / "translate.py.txt", folder / "translate.py")
    shutil.copyfile(_TEMPLATES / "requirements.txt", folder / "requirements.txt")
    for name, graph in engine.graphs.items():
        (folder / f"{name}.onnx").write_bytes(graph())
    layer.source.tokenizer.save(str(folder / "source_tokenizer.json"))
    layer.target.tokenizer.save(str(folder / "tokenizer.json"))
    if (source / RULES_FILE).exists():  # saved anew, since an older file lists rare words
        TextRules.load(source / RULES_FILE).save(folder / RULES_FILE, layer.source.tokenizer)
    if (source / "README.md").exists():  # the card has the credit that the model's data asks for
        shutil.copyfile(source / "README.md", folder / "MODEL_CARD.md")
    settings = {
        "source_lang": translator.languages[0],
        "target_lang": translator.languages[1],
        "has_rules": (source / RULES_FILE).exists(),
        "text": translator.choices.text(layer.longest),
        "search": asdict(engine.info),
        "batch_size": translator.batch_size,
    }
    (folder / "settings.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
