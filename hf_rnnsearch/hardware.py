"""What this processor multiplies quickly, and process-wide settings for programs that own their process."""

import ctypes
import os
import platform
from typing import Any

from wrapt import register_post_import_hook

from .runtime.cores import quota


def has_fast_bf16() -> bool:
    """Whether the processor has bf16 instructions. Without them, bf16 is slower than fp32."""
    import torch

    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def defaults_to_cpu() -> bool:
    """Also on Apple Silicon, whose GPU has never trained this model."""
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator is None or accelerator.type == "mps"


def asks_for_fp16(fp16: bool | None, bf16: bool | None) -> bool:
    """By a flag, or through `accelerate launch`, which leaves the Trainer's `fp16` false."""
    return bool(fp16 or (not bf16 and os.environ.get("ACCELERATE_MIXED_PRECISION") == "fp16"))


def _tune_torch(torch: Any) -> None:
    # Gradients of saturated gates and of unlikely words become denormal, and arithmetic on those is very slow.
    # Threads inherit the setting, so it must come before the first parallel operation.
    torch.set_flush_denormal(True)
    if quota() < torch.get_num_threads():
        torch.set_num_threads(quota())


def tune_process() -> None:
    """Set up this process for speed. The `rnnsearch` command calls this; importing the package never does."""
    register_post_import_hook(_tune_torch, "torch")
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large blocks back to the kernel, so every step would page-fault its tensors anew.
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 2**30)
        if not mallopt(mmap_threshold, 2**28):
            mallopt(mmap_threshold, 2**25)  # the most that older versions allow
