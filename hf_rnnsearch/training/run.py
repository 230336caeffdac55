"""A whole run, from top to bottom: settings, then prepare, loop and finish."""

import logging
import time
from contextlib import ExitStack
from typing import Any

from ..engines.loading import load_model
from ..publishing.hub import open_repository, push_model, require_token
from .finish.finishing import finish
from .folder import RunFolder, explained_write_errors
from .loop.members import train_members
from .loop.processes import on_first_process, training_arguments
from .prepare.building import load_start, prepare
from .prepare.cache import CachedCorpora
from .prepare.fitting import fitted_recipe
from .prepare.prepared import Prepared
from .prepare.resuming import last_whole_checkpoint
from .settings.resolving import Settings

logger = logging.getLogger(__name__)


def train(*, started: float | None = None, **settings: Any) -> dict[str, Any]:
    """Train a model, or resume its training, and leave it at the root of `output_dir`.

    Args:
        started: When `max_minutes` began to count, by `time.monotonic`. By default, now.
        **settings: The flags of `rnnsearch train`, without their dashes.

    Returns:
        What the card reports: `steps`, `epochs`, `minutes`, and the `validation` and `test` scores among others.
    """
    started = time.monotonic() if started is None else started
    token = settings.pop("hub_token", None)
    given = Settings.of(settings)
    args = training_arguments(given)
    folder, is_first = RunFolder(args.output_dir), args.process_index == 0
    repository = (args.hub_model_id or folder.path.resolve().name) if given.trainer.get("push_to_hub") else None

    with explained_write_errors(folder), ExitStack() as stack:

        def set_up() -> tuple[Settings, Prepared | None, str | None]:
            """Nothing is written until the input has proved sound."""
            if repository:
                require_token(token)
            folder.refuse_if_foreign()
            start = load_start(given, folder)
            with_languages = given.continuing(start[0].config) if start else given
            corpora = CachedCorpora(with_languages)
            for report in corpora.summary.reports:
                logger.info(report)
            if repository:
                open_repository(repository, args.hub_private_repo, token)
            stack.enter_context(folder.locked())
            folder.claim(given.given, corpora.summary.digests | {"number of processes": args.world_size})
            if "built_in_recipe" not in folder.record:
                folder.update(built_in_recipe=fitted_recipe(with_languages, corpora.summary, start))
            fitted = with_languages.over(folder.record["built_in_recipe"])
            if "result" in folder.record:
                load_model(folder.path)
                logger.info(f"This run has already finished. Its model is in {folder.path}.")
                return fitted, None, None
            last = last_whole_checkpoint(folder, args.world_size)
            return fitted, prepare(fitted, corpora, start, folder.prepared, last), last.name if last else None

        fitted, prepared, checkpoint = on_first_process(set_up, args)
        if prepared:
            # Each process has its own path to the folder, and its own rank.
            fitted = fitted.with_local_settings_of(given)
            members = train_members(fitted, prepared, folder, checkpoint, started)
            if is_first:
                folder.update(settings=fitted.used(), result=finish(fitted, prepared, members, folder))
            del members  # they keep the corpus mapped
        if (result := folder.record.get("result", {})) and is_first:
            folder.discard_prepared()
    if repository and is_first:
        logger.info(f"Pushed to {push_model(folder.path, repository, private=args.hub_private_repo, token=token)}")
    return result
