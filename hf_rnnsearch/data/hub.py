"""Opens a `datasets` name or folder as corpora."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import datasets

from ..runtime.errors import InputError, summary
from ..runtime.text_files import extension
from .corpus import READERS, Corpus, read_corpus
from .layout import Layout, Row
from .records import read_records

datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # or each load is reported to a counter, even that of a local folder

_SPLITS = {"train": ("train",), "validation": ("validation", "valid", "dev", "val")}


def read_dataset(name: str, config: str | None, layout: Layout, cache_dir: str | None) -> dict[str, Corpus]:
    """The `train` split and, if there is one, the `validation` split."""
    folder = Path(name)
    if config is None and "train" in (files := _table_files(folder)):
        return {role: read_corpus(path, **vars(layout)) for role, path in files.items()}
    try:
        saved = any((folder / marker).exists() for marker in ("dataset_dict.json", "state.json"))
        splits = datasets.load_from_disk(name) if saved else datasets.load_dataset(name, config, cache_dir=cache_dir)
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise InputError(f"Cannot load the data set {name}: {summary(error)}") from error
    splits = splits if isinstance(splits, dict) else {"train": splits}
    if "train" not in splits:
        raise InputError(f"The data set {name} has no train split, only {', '.join(splits)}.")
    if not saved and splits["train"].info.builder_name == "csv":
        raise InputError(
            f"{name} is stored as CSV, in which `datasets` changes words such as NA and 007. "
            "Give its file as --train_file instead."
        )
    found = {role: split for role, names in _SPLITS.items() for split in names[::-1] if split in splits}
    places = {role: f"{name} ({split})" for role, split in found.items()}
    return {
        role: Corpus(places[role], partial(_rows, splits[found[role]], layout, places[role]), layout) for role in found
    }


def _table_files(folder: Path) -> dict[str, Path]:
    """A folder's `train.csv` or `train.tsv` and its like, which our own reader takes as typed."""
    files = sorted(path for path in folder.glob("*") if extension(path) in READERS)
    found = {
        role: [path for path in files if re.match(rf"({'|'.join(names)})[-_. \d]", path.name.casefold())]
        for role, names in _SPLITS.items()
    }
    if not any(extension(path) in (".csv", ".tsv") for path in found["train"]):
        return {}
    for paths in found.values():
        if len(paths) > 1:
            raise InputError(f"{folder} holds both {paths[0].name} and {paths[1].name}. Join them into one file.")
    return {role: paths[0] for role, paths in found.items() if paths}


def _rows(split: Any, layout: Layout, place: str) -> Iterator[Row]:
    return read_records(enumerate(split, 1), layout, place)
