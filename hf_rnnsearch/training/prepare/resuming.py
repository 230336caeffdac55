"""Sets aside the checkpoints that a run could not resume from."""

import logging
import shutil
import zipfile
from pathlib import Path

import torch

from ...engines.loading import load_model
from ...runtime.errors import InputError
from ..folder import BUDGET_FILE, RunFolder, read_json

logger = logging.getLogger(__name__)


def _opens(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (OSError, EOFError, zipfile.BadZipFile):
        return False


def _damage(checkpoint: Path, processes: int) -> str | None:
    random_states = ["rng_state.pth"] if processes == 1 else [f"rng_state_{rank}.pth" for rank in range(processes)]
    for path in (*checkpoint.glob("*.pt"), *(checkpoint / name for name in random_states)):
        if not _opens(path):
            return path.name
    if not read_json(checkpoint / BUDGET_FILE):
        return BUDGET_FILE
    try:
        with torch.random.fork_rng([]):
            load_model(checkpoint)
    except InputError:
        return "model"
    return None


def last_whole_checkpoint(folder: RunFolder, processes: int) -> Path | None:
    """The newest that opens. Later ones are renamed and not deleted, since their weights may still be of use."""
    folder.discard_partial_checkpoints()
    for checkpoint in reversed(folder.checkpoints()):
        if not (part := _damage(checkpoint, processes)):
            return checkpoint
        aside = checkpoint.with_name(f"damaged-{checkpoint.name}")
        shutil.rmtree(aside, ignore_errors=True)
        checkpoint.rename(aside)
        logger.warning(f"The {part} of {checkpoint} does not open, so it is passed over, and now {aside.name}.")
    return None
