"""Where a run trains, and in which precision."""

import logging
import os
from datetime import timedelta
from typing import Any

import torch

logger = logging.getLogger(__name__)


def defaults_to_cpu() -> bool:
    """Also on Apple Silicon, whose GPU has never trained this model and lacks an operation of the tuned dropout."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator is None or accelerator.type == "mps"


def asks_for_fp16(fp16: bool | None, bf16: bool | None) -> bool:
    """By a flag, or through `accelerate launch`, which leaves the Trainer's `fp16` false."""
    return bool(fp16 or (not bf16 and os.environ.get("ACCELERATE_MIXED_PRECISION") == "fp16"))


def join_cpu_processes(backend: str | None, seconds: int) -> None:
    """The Trainer would join them without its `ddp_timeout`."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ and not torch.distributed.is_initialized():
        torch.distributed.init_process_group(backend or "gloo", timeout=timedelta(seconds=seconds))


def use_one_gpu(args: Any) -> None:
    """With several in sight, the Trainer would copy the model to each at every step, by `DataParallel`."""
    if (count := args.n_gpu) > 1:
        args._n_gpu = 1
        logger.info(f"Using one of {count} GPUs. For all: accelerate launch --multi_gpu scripts/train.py ARGS")


def describe(args: Any) -> str:
    each = f"{torch.get_num_threads()} CPU thread(s)" if args.device.type == "cpu" else args.device.type
    return each if args.world_size == 1 else f"{args.world_size} processes with {each} each"
