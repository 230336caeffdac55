"""Where a run trains: its device, and its processes."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate.utils import broadcast_object_list
from transformers import Seq2SeqTrainingArguments
from transformers.integrations import get_reporting_integration_callbacks

from ...runtime.cores import quota
from ...runtime.errors import InputError, summary
from ..folder import RunFolder
from ..settings.resolving import LEARNING_RATES, Settings
from .budget import stock_schedule

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_FILE_SECONDS = 90  # a network file system may hide a new file from other machines for a minute


def training_arguments(settings: Settings) -> Seq2SeqTrainingArguments:
    """For the Trainer. Choosing the best checkpoint and pushing it are done after it has finished."""
    chosen: dict[str, Any] = settings.trainer | {"load_best_model_at_end": False, "push_to_hub": False}
    if chosen.get("optim") in LEARNING_RATES:  # these are not the Trainer's
        del chosen["optim"]
    try:
        if chosen["use_cpu"]:
            _join_cpu_processes(chosen.get("ddp_backend"), chosen["ddp_timeout"])
        args = Seq2SeqTrainingArguments(**chosen)
        stock_schedule(args, 100)
        for callback in get_reporting_integration_callbacks(args.report_to):
            callback()  # fails now, and not after preparing, if its library is missing
    except (ValueError, TypeError, RuntimeError, ImportError) as error:
        raise InputError(summary(error)) from error
    if (count := args.n_gpu) > 1:  # the Trainer would copy the model to each at every step, by `DataParallel`
        args._n_gpu = 1
        logger.info(f"Using one of {count} GPUs. For all: accelerate launch --multi_gpu scripts/train.py ARGS")
    return args


def _join_cpu_processes(backend: str | None, seconds: int) -> None:
    """The Trainer would join them without its `ddp_timeout`."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ and not torch.distributed.is_initialized():
        torch.distributed.init_process_group(backend or "gloo", timeout=timedelta(seconds=seconds))


def describe(args: Any) -> str:
    each = f"{min(torch.get_num_threads(), quota())} CPU thread(s)" if args.device.type == "cpu" else args.device.type
    return each if args.world_size == 1 else f"{args.world_size} processes with {each} each"


def largest_of_all(values: list[float], args: Any) -> list[float]:
    """Each value's maximum over the processes, so that all of them decide alike."""
    if args.world_size == 1:
        return values
    shared = torch.tensor(values, dtype=torch.float64, device=args.device)
    torch.distributed.all_reduce(shared, torch.distributed.ReduceOp.MAX)
    return shared.tolist()


def on_first_process(work: Callable[[], Result], args: Any) -> Result:
    """The other processes wait, and get its result. If it fails in any way, they stop too."""
    result, failure = None, None
    try:
        result = work() if args.process_index == 0 else None
    except BaseException as error:
        failure = str(error) if isinstance(error, InputError) else f"The first process failed: {summary(error)}"
        raise
    finally:
        result, failure = broadcast_object_list([result, failure])
    if failure:
        raise InputError(failure)
    return result


def wait_for_files(folder: RunFolder, paths: Sequence[Path], args: Any) -> None:
    """Until every process sees what the first has written. If one never does, all of them stop."""
    deadline = time.monotonic() + _FILE_SECONDS
    while not (seen := all(path.exists() for path in paths)) and time.monotonic() < deadline:
        time.sleep(0.5)
    if largest_of_all([not seen], args)[0]:
        raise InputError(f"Not every machine can see {folder.path}. Put --output_dir on storage that all share.")
