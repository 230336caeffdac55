"""Makes the small copy of a model that goes into the package."""

import json
import shutil
from pathlib import Path

from safetensors.torch import load_file, save_file

from hf_rnnsearch.engines.in_memory import weights_of
from hf_rnnsearch.engines.loading import load_model
from hf_rnnsearch.engines.shortlist import load_shortlist
from hf_rnnsearch.publishing.privacy import RECIPE_FILE, for_readers
from hf_rnnsearch.training.settings.recipes import read_recipe, recipe_text


def bundle(trained: Path, folder: Path) -> None:
    """Its weights are stored in half precision, and open in fp32. It has no card, and no copy of the model's code."""
    model, tokenizer = load_model(trained)
    shortlist = load_shortlist(trained, weights_of(model))
    model.half().float()  # before the probe and the shortlist are stamped with these weights
    shutil.rmtree(folder, ignore_errors=True)
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    if shortlist:
        shortlist.save(folder, weights_of(model))
    weights = folder / "model.safetensors"
    halved = {name: weight.half() for name, weight in load_file(weights).items()}
    save_file(halved, weights, {"format": "pt"})
    shutil.copymode(folder / "config.json", weights)
    for code in folder.glob("*.py"):
        code.unlink()
    for path in (folder / "config.json", folder / "tokenizer_config.json"):
        entries = {name: value for name, value in json.loads(path.read_bytes()).items() if name != "auto_map"}
        path.write_text(json.dumps(entries, indent=2) + "\n", encoding="utf-8")
    (folder / RECIPE_FILE).write_text(recipe_text(for_readers(read_recipe(trained))), encoding="utf-8")
