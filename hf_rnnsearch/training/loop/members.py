"""Trains a run's members one after another: the same network, from other first weights and in another order."""

import logging
from dataclasses import replace
from functools import partial

from ...model.tokenization_rnnsearch import RNNSearchTokenizer
from ..folder import FIRST_MODEL, RunFolder
from ..merging import can_merge
from ..prepare.building import save_new_model
from ..prepare.prepared import ENCODED_PAIRS, Prepared
from ..prepare.resuming import last_whole_checkpoint
from ..settings.resolving import Settings
from .processes import on_first_process, training_arguments, wait_for_files
from .running import Trained, run_loop

logger = logging.getLogger(__name__)

_ENOUGH_TIME = 0.7  # of the time that each member has had so far. With less, another would lower the mean


def train_members(
    settings: Settings, prepared: Prepared, folder: RunFolder, checkpoint: str | None, started: float
) -> list[Trained]:
    """The first trains in the run's folder, from its `checkpoint` if it has one. `started` is when the command was."""
    args, members = training_arguments(settings), list[Trained]()
    for index in range(settings.run.members):
        place = RunFolder(folder.prepared / f"member-{index + 1}") if index else folder
        start_from = place.path / checkpoint if checkpoint else folder.prepared / FIRST_MODEL
        member_settings = _of_member(settings, index, place) if index else settings
        if index:
            set_up = partial(_start_of_member, member_settings, folder, place, members, args.world_size)
            if (name := on_first_process(set_up, args)) is None:
                break
            start_from = place.path / name
            logger.info(f"Member {index + 1}")
        wait_for_files(folder, [start_from / "config.json", folder.prepared / ENCODED_PAIRS], args)
        # A checkpoint knows the time that the whole run had spent. A new member goes on with the last one's clock.
        clock = members[-1].budget.started if members and start_from.name == FIRST_MODEL else started
        pairs = folder.prepared / ENCODED_PAIRS
        members.append(run_loop(member_settings, prepared, pairs, start_from, clock, index))
    return members


def _of_member(settings: Settings, index: int, place: RunFolder) -> Settings:
    """Its seeds are far from the first's, so that runs with the seeds 1, 2 and 3 have no member in common."""
    seeds = {"seed": settings.trainer["seed"], "data_seed": settings.data_seed}
    seeds = {name: (seed + 1_000_003 * index) % 2**32 for name, seed in seeds.items()}
    return replace(settings, trainer=settings.trainer | seeds | {"output_dir": str(place.path), "report_to": "none"})


def _start_of_member(
    settings: Settings, folder: RunFolder, place: RunFolder, done: list[Trained], processes: int
) -> str | None:
    """The name of its last checkpoint or of its first model, within `place`. None if there is no time for it."""
    if place.path.exists() and (last := last_whole_checkpoint(place, processes)):
        return last.name
    budget = done[-1].budget
    if budget.seconds and settings.run.max_epochs and budget.left < _ENOUGH_TIME * budget.spent / len(done):
        logger.info(f"There was time for {len(done)} of {settings.run.members} members")
        return None
    if not can_merge(done[0].model):
        logger.warning("Several of this network cannot be joined, so --members has no effect.")
        return None
    tokenizer = RNNSearchTokenizer.from_pretrained(folder.prepared / FIRST_MODEL)
    save_new_model(settings, tokenizer, folder.prepared / ENCODED_PAIRS, place.path / FIRST_MODEL)
    return FIRST_MODEL
