"""A run's output folder: whose it is, which checkpoints are whole, and the final model."""

import errno
import gc
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..runtime.errors import InputError, summary
from ..runtime.files import MODEL_FILES, replacing
from .settings.table import RECIPE_FORMAT, is_free, lacking_in

# The Trainer writes this file after everything else in a checkpoint.
STATE_FILE = "trainer_state.json"
BUDGET_FILE = "budget.json"
# In `prepared/`: the model before the first step, and what a fine-tuning run began with, before its vocabularies grew.
FIRST_MODEL, ORIGINAL_MODEL = "model", "original"


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """The content of a file that a run wrote, or None if it is absent or half written."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_text(encoding="utf-8"))
    return None


class RunFolder:
    """`run.json` names the run. `prepared/` holds its encoded corpus and first model until it has finished."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.prepared = self.path / "prepared"
        self._record = self.path / "run.json"

    @property
    def record(self) -> dict[str, Any]:
        record = read_json(self._record)
        match record:
            case {"format_version": int(), "identity": dict()}:
                return record
        return {}  # absent, or another program's

    def update(self, **entries: Any) -> None:
        write_json(self._record, self.record | entries)

    def refuse_if_foreign(self) -> None:
        """Refuse a folder in which a run would overwrite something that no run wrote."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder as --output_dir.")
        if self.record.get("format_version", 0) > RECIPE_FORMAT:
            raise InputError(f"{self.path} holds a run from a newer hf-rnnsearch. Upgrade to go on with it.")
        patterns = (*MODEL_FILES, "checkpoint-*", "prepared", "learning_curves.png", "attention")
        if not self.record and (found := [path for pattern in patterns for path in self.path.glob(pattern)]):
            raise InputError(f"{self.path} already holds {found[0].name}. Choose another --output_dir.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second command out while this one runs."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", timeout=0).acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {self.path}. Wait for it, or choose another folder.") from None
        with lock:
            yield

    def claim(self, given: dict[str, Any], data: dict[str, Any], parts: Sequence["RunFolder"] = ()) -> None:
        """Take the folder for this run, unless it, or a run that is one of its `parts`, holds the work of another."""
        settings = {name: value for name, value in given.items() if not is_free(name)}
        identity, record = json.loads(json.dumps(settings | data, default=str)), self.record
        before = record.get("identity", {})
        absent = lacking_in(record.get("format_version", RECIPE_FORMAT))
        if absent | before == absent | identity:
            return
        if any(run.has_work() for run in (self, *parts)):
            name = min(name for name in identity | before if identity.get(name) != before.get(name))
            change = f"the {name} changed" if name in data else f"--{name} was {before.get(name, 'not given')}"
            raise InputError(
                f"{self.path} holds a different run ({change}). Repeat that run's command to resume it, "
                "or choose another --output_dir."
            )
        self.discard_prepared()
        write_json(self._record, {"format_version": RECIPE_FORMAT, "identity": identity})

    def has_work(self) -> bool:
        return self.path.exists() and ("result" in self.record or bool(self.checkpoints()))

    def discard_prepared(self) -> None:
        gc.collect()  # the Trainer's cycles keep the corpus mapped, and Windows cannot delete a mapped file
        shutil.rmtree(self.prepared, ignore_errors=True)

    def checkpoint(self, step: int) -> Path:
        return self.path / f"checkpoint-{step}"

    def _steps(self) -> list[int]:
        matches = (re.fullmatch(r"checkpoint-(\d+)", path.name) for path in self.path.iterdir())
        return sorted(int(match[1]) for match in matches if match)

    def checkpoints(self) -> list[Path]:
        """The whole checkpoints, oldest first."""
        needed = "model.safetensors", "optimizer.pt", "scheduler.pt"
        paths = map(self.checkpoint, self._steps())
        return [path for path in paths if read_json(path / STATE_FILE) and all((path / n).exists() for n in needed)]

    def discard_partial_checkpoints(self) -> None:
        for path in set(map(self.checkpoint, self._steps())) - set(self.checkpoints()):
            shutil.rmtree(path)


@contextmanager
def explained_write_errors(folder: RunFolder) -> Iterator[None]:
    """Each library reports a failed write its own way: `torch` as a RuntimeError, `tokenizers` as an Exception."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        text = str(error)
        if not (isinstance(error, OSError) or "os error" in text or "inline_container" in text):
            raise
        if folder.record:
            folder.discard_partial_checkpoints()
        full = "Is the disk full? Free some space" if getattr(error, "errno", None) != errno.EACCES else "Allow it"
        raise InputError(
            f"Cannot write to {folder.path}: {summary(error)}. {full}, then run the same command to resume from "
            "the last whole checkpoint."
        ) from error
