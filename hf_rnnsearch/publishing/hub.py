"""Uploads a model to the Hugging Face Hub."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from ..alignment.table import TABLE_FILE
from ..engines.folder import OTHER_FILES, REQUIRED_FILES
from ..engines.loading import load_model
from ..engines.shortlist import SHORTLIST_FILE
from ..runtime.errors import InputError, summary
from ..runtime.files import naming_errors
from .card import is_owed_credit, model_card, usage_line
from .privacy import RECIPE_FILE, for_readers

# What a push may have uploaded, apart from code.
_MODEL_FILES = (
    *(*REQUIRED_FILES, *OTHER_FILES, TABLE_FILE, RECIPE_FILE),
    *("model.safetensors.index.json", "model-?????-of-?????.safetensors"),
)
_CLASS_IN_CONFIG = re.compile(r'"(\w+)\.\w+"')  # as in "modeling_rnnsearch.RNNSearchForConditionalGeneration"
_RELATIVE_IMPORT = re.compile(r"(?m)^\s*from \.(\w+) import")


@contextmanager
def _hub_errors(repo_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's transport errors differ between its versions
        reason = summary(error).rstrip(".")
        raise InputError(f"Cannot push to {repo_id}: {reason}. Check the name, the network and the token.") from error


def require_token(token: str | None) -> str:
    """The token given, or else the one that is logged in."""
    if token := token or get_token():
        return token
    raise InputError("Pushing to the Hub needs a token with write access. Run `hf auth login`, or set HF_TOKEN.")


def open_repository(repo_id: str, private: bool | None, token: str | None) -> str:
    """Create the repository unless it exists, and return its full id."""
    api = HfApi(token=require_token(token))
    with _hub_errors(repo_id):
        full_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        try:  # `create_repo` is content with a repository that exists and that the token can only read
            api.auth_check(full_id, write=True)
        except HfHubHTTPError as error:
            if error.response.status_code in (401, 403):
                raise
    return full_id


def _public_recipe(path: Path, config: Any) -> str:
    try:
        settings = for_readers(yaml.safe_load(path.read_bytes()))
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is not a recipe: {summary(error)}. Mend it, or remove it.") from error
    # Written by hand, the language `no` reads as false.
    settings |= {name: getattr(config, name) for name in ("source_lang", "target_lang") if name in settings}
    return yaml.safe_dump(settings, sort_keys=False, width=10**6)


def _earlier_code(api: HfApi, repo_id: str) -> set[str]:
    """The Python files of the model that the repository holds now: those its configs name, and all that they import.

    Their names differ between versions of this package, and `*.py` would take the owner's scripts too.
    """
    present = set(api.list_repo_files(repo_id))
    with tempfile.TemporaryDirectory() as folder:

        def read(name: str) -> str:
            if name not in present:
                return ""
            return Path(api.hf_hub_download(repo_id, name, local_dir=folder)).read_text("utf-8", "replace")

        if '"rnnsearch"' not in (config := read("config.json")):
            return set()
        modules, found = _CLASS_IN_CONFIG.findall(config + read("tokenizer_config.json")), set()
        while modules:
            if (name := f"{modules.pop()}.py") not in found:
                found.add(name)
                modules += _RELATIVE_IMPORT.findall(read(name))
    return found


def push_model(
    folder: str | os.PathLike[str], repo_id: str, *, private: bool | None = None, token: str | None = None
) -> str:
    """Upload a model with its tokenizer, code, shortlist, link counts, recipe and card, and return its full id.

    Checkpoints and anything else in the folder stay behind. A folder with no `README.md` gets a generated card.
    The files of an earlier model are removed from the repository, and any others stay.
    """
    token = require_token(token)
    if not Path(folder).is_dir():
        raise InputError(f"There is no model folder {folder}.")
    model, tokenizer = load_model(folder)
    recipe = Path(folder, RECIPE_FILE).exists() and _public_recipe(Path(folder, RECIPE_FILE), model.config)
    repo_id = open_repository(repo_id, private, token)
    readme = Path(folder, "README.md")
    if readme.exists():
        card = readme.read_text(encoding="utf-8")
    else:
        card = model_card(model, repo_id, credit=is_owed_credit(folder))
    card = re.sub(r'(?m)^translator = pipeline\("translation", model=.*$', lambda _: usage_line(repo_id), card)
    with tempfile.TemporaryDirectory() as staging, naming_errors(staging):
        model.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        for path in filter(Path.exists, (Path(folder, TABLE_FILE), Path(folder, SHORTLIST_FILE))):
            shutil.copy(path, staging)
        if recipe:
            Path(staging, RECIPE_FILE).write_text(recipe, encoding="utf-8")
        Path(staging, "README.md").write_text(card, encoding="utf-8")
        with _hub_errors(repo_id):
            api = HfApi(token=token)
            earlier = [*_MODEL_FILES, *_earlier_code(api, repo_id)]
            api.upload_folder(
                repo_id=repo_id, folder_path=staging, delete_patterns=earlier, commit_message="Upload the model"
            )
    return repo_id
