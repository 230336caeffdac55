"""Fills a folder so that it never looks whole before it is."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.files import naming_errors

_STAGING = ".final"


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(path.name != _STAGING for path in folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Choose another --output_dir.")


@contextmanager
def staged(folder: Path, mark: str = "config.json") -> Iterator[Path]:
    """Give a folder to save in, then move its files to `folder`. The `mark` of a whole folder goes last."""
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        with naming_errors(folder):
            yield staging
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)  # it may be what filled the disk
        raise
    for path in sorted(staging.iterdir(), key=lambda path: path.name == mark):
        path.replace(folder / path.name)
    staging.rmdir()
