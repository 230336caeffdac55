"""Adds the text layer to a saved model's code. Transformers copies only files that lie in this folder."""

import shutil
from pathlib import Path

from transformers.dynamic_module_utils import get_relative_import_files

_BRIDGE = "text_layer.py"


def carry_text_layer(folder: Path) -> None:
    """Where Transformers has just copied `text_layer.py`, put the files that it stands for."""
    here = Path(__file__).parent
    # A model that runs by its saved code has those files beside it already.
    if __package__ != "hf_rnnsearch.model" or not (folder / _BRIDGE).exists():
        return
    if (folder / _BRIDGE).read_bytes() == (here / _BRIDGE).read_bytes():
        files = [here.parent / "text" / "__init__.py"]
        files += map(Path, get_relative_import_files(files[0]))
        for path in files:
            shutil.copyfile(path, folder / (_BRIDGE if path.name == "__init__.py" else path.name))
