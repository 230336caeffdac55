"""Keeps what was made of the last few large corpora, so that a run that resumes or repeats need not read them again."""

import hashlib
import json
import logging
import math
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub.constants import HF_HOME

from ...publishing.privacy import corpus_files
from ..folder import read_json, write_json
from ..settings.resolving import Settings
from ..settings.table import having
from .corpora import Corpora, Summary, survey

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[2]
_CODE = ("text/*.py", "data/*.py", "alignment/*.py", "training/prepare/*.py")  # that decides what is made
_MIN_WORDS = 1_000_000  # a smaller corpus is prepared in seconds
_COUNTING_SHARE = 0.1  # of `max_minutes`
_SIZES = "sizes.json"  # of an entry's other files
_KEPT = 4  # entries: the summary and the encoded pairs of two corpora


def _key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sizes(entry: Path) -> dict[str, int]:
    files = (path for path in entry.rglob("*") if path.is_file() and path.name != _SIZES)
    return {path.relative_to(entry).as_posix(): path.stat().st_size for path in files}


class CachedCorpora:
    """A run's corpora, which are read only if the cache lacks what is asked for."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._root = settings, Path(settings.run.cache_dir or HF_HOME, "rnnsearch", "prepared")

    @cached_property
    def parts(self) -> Corpora:
        return survey(self._settings)

    @cached_property
    def _corpus_key(self) -> str | None:
        """Of the files, how they are read, and this code. None if nothing is to be cached."""
        settings, run = self._settings, self._settings.run
        roles = run.train_file, run.validation_file, run.test_file
        paths = [path for role in roles for files in corpus_files(role) for path in files]
        if not run.cache_corpus or run.dataset_name or not all(map(os.path.isfile, paths)):
            return None
        code = sorted(path for pattern in _CODE for path in _PACKAGE.glob(pattern))
        reading = {name: getattr(run, name) for name in having("of_corpus") - {"data_notes", "corpus_weights"}}
        held_out = None if run.validation_file else (settings.data_seed, settings.trainer["eval_strategy"] == "no")
        others = (
            run.max_train_samples,
            run.max_eval_samples,
            settings.model["source_lang"],
            settings.model["target_lang"],
        )
        return _key(list(map(_digest, [*map(Path, paths), *code])), reading, held_out, others)

    @cached_property
    def summary(self) -> Summary:
        if entry := self._find(self._corpus_key):
            return Summary(**read_json(entry / "summary.json"))
        summary = Summary.of(self.parts, self._settings.run.tags or ())
        if self._corpus_key and _is_large(summary):
            self._store(self._corpus_key, lambda entry: write_json(entry / "summary.json", asdict(summary)))
        return summary

    def _prepared_key(self, settings: Settings) -> str | None:
        """What a fine-tuned model makes of a corpus depends on that model too, and is not kept."""
        if not (self._corpus_key and _is_large(self.summary)) or settings.run.model_name_or_path:
            return None
        skipped = having("free") | having("after_preparing")
        run = {name: value for name, value in vars(settings.run).items() if name not in skipped}
        sizes = [settings.model[name] for name in ("source_vocab_size", "vocab_size", "shared_vocabulary")]
        return _key(
            self._corpus_key, run, sizes, counting_seconds(settings) if settings.model.get("guided_alignment") else None
        )

    def restore(self, settings: Settings, folder: Path) -> bool:
        """Fill `folder` with what `store` kept for these settings, if it did."""
        if not (entry := self._find(self._prepared_key(settings))):
            return False
        logger.info(f"Using the vocabularies and encoded pairs that are cached in {entry}")
        shutil.copytree(entry, folder, dirs_exist_ok=True)
        return True

    def store(self, settings: Settings, folder: Path) -> None:
        if key := self._prepared_key(settings):
            no_weights = shutil.ignore_patterns("*.safetensors")
            self._store(key, lambda entry: shutil.copytree(folder, entry, dirs_exist_ok=True, ignore=no_weights))

    def _find(self, key: str | None) -> Path | None:
        if not key or not os.path.isdir(entry := self._root / key):
            return None
        if read_json(entry / _SIZES) != _sizes(entry):  # a cleaner has deleted or cut a file
            shutil.rmtree(entry, ignore_errors=True)
            return None
        with suppress(OSError):
            entry.touch()  # the least recently used are the ones that go
        return entry

    def _store(self, key: str, fill: Callable[[Path], Any]) -> None:
        """An entry appears only when it is whole, and only its owner can read it. The run goes on without one."""
        try:
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._root, prefix=".") as scratch:
                (entry := Path(scratch, key)).mkdir()
                fill(entry)
                write_json(entry / _SIZES, _sizes(entry))
                entry.touch()
                entry.rename(self._root / key)
            for old in sorted(self._root.glob("[!.]*"), key=os.path.getmtime)[:-_KEPT]:
                shutil.rmtree(old, ignore_errors=True)
            logger.info(f"Cached in {self._root / key}, for the next run. --no_cache_corpus keeps no copy.")
        except OSError as error:
            logger.info(f"The prepared corpus is not cached: {error}")


def _is_large(summary: Summary) -> bool:
    return sum(max(words) for _, *words in summary.sizes) >= _MIN_WORDS


def counting_seconds(settings: Settings) -> float:
    """The most time for counting links. A run of half an hour or more is given all that it needs."""
    minutes = settings.run.max_minutes or math.inf
    return 60 * _COUNTING_SHARE * minutes if minutes < 30 else math.inf
