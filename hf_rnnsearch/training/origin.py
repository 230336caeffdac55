"""Lets the recipes and runs that name the bundled model of 0.1.0 go on without it."""

import logging
from pathlib import Path
from typing import Any

from ..bundled import bundled_model
from .folder import FIRST_MODEL, ORIGINAL_MODEL, RunFolder

logger = logging.getLogger(__name__)

_KEY = "model_name_or_path"
_RETIRED = "tatoeba-en-fr"


def _is_retired(name: Any) -> bool:
    path = Path(name or "")
    return (path.parts[-2:] == ("bundled", _RETIRED) or name == _RETIRED) and not (path / "config.json").exists()


def migrated(given: dict[str, Any]) -> dict[str, Any]:
    """A run that began from the retired model goes on as it was. A recipe that names it starts from today's."""
    if not (_is_retired(name := given.get(_KEY)) or name == bundled_model()):
        return given
    folder = RunFolder(given.get("output_dir", ""))
    if _is_retired(before := folder.record.get("identity", {}).get(_KEY)) and folder.has_work():
        return given | {_KEY: before}
    if _is_retired(name):
        logger.warning(f"{_RETIRED} no longer comes with the package, so the run starts from the model that does.")
    return given | {_KEY: bundled_model()}


def located(name: str, folder: RunFolder) -> str | Path:
    """The retired model is found in the run's own folder, which has a copy until it has the finished model."""
    if not _is_retired(name):
        return name
    copies = folder.prepared / ORIGINAL_MODEL, folder.prepared / FIRST_MODEL, *folder.checkpoints()
    return next((copy for copy in copies if (copy / "model.safetensors").exists()), folder.path)
