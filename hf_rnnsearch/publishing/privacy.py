"""Takes out of a run's settings what would only tell readers about the author's machine."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..engines.folder import could_be_hub_id

RECIPE_FILE = "recipe.yaml"
# Where a run happens and where its results go. A recipe that is saved with a model leaves these out.
LOCAL = re.compile(
    r"recipe|output_dir|cache_\w+|push_to_hub|hub_\w+|ddp_\w+|local_rank|run_name|disable_tqdm|accelerator_config"
)
_PATHS = ("train_file", "validation_file", "test_file", "dataset_name", "model_name_or_path")


def corpus_files(value: Any) -> list[list[str]]:
    """The files of each corpus. A setting such as `train_file` holds one corpus's files, or a list of such lists."""
    return [] if not value else value if isinstance(value[0], list) else [value]


def distinct_names(corpora: list[list[str]]) -> list[list[str]]:
    """Each corpus's files, with as few of their folders as tell its first file from the others' first."""
    paths = [[Path(path).absolute().parts for path in files] for files in corpora]
    for depth in range(1, max(len(files[0]) for files in paths) + 1):
        if len({files[0][-depth:] for files in paths}) == len({files[0] for files in paths}):
            break
    return [["/".join(parts[-depth:]) for parts in files] for files in paths]


def public_name(value: str | list[Any]) -> Any:
    """The names of files, or of one folder, but a Hub id whole."""
    if isinstance(value, list):
        return distinct_names(value) if isinstance(value[0], list) else [Path(path).absolute().name for path in value]
    return value if could_be_hub_id(value) else Path(value).resolve().name


def for_readers(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without local settings, and without the folders of each path."""
    shown = {name: value for name, value in settings.items() if value is not None and not LOCAL.fullmatch(name)}
    listed = {name: [value] for name, value in shown.items() if name.endswith("_file") and isinstance(value, str)}
    return {name: public_name(value) if name in _PATHS else value for name, value in (shown | listed).items()}
