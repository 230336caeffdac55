"""What a command must know when `accelerate launch` or `torchrun` has started it."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ..runtime.cores import available_cores
from ..started import IMPORT_BEGAN

_LAUNCHERS = {"accelerate", "accelerate-launch", "torchrun", "accelerate.commands.launch", "torch.distributed.run"}
_LAUNCHER_SECONDS = 15


def take_over_from_launcher() -> float:
    """Undo a launcher's limit of one thread, unless the user set it. This must come before torch is imported.

    Returns when the user's command began, by `time.monotonic`: a time budget covers the imports and the launcher too.
    """
    with suppress(psutil.Error):
        parent = psutil.Process().parent()
        words = parent.cmdline() if parent else []
        if parent and {name for word in words[:3] for name in (word, Path(word).stem)} & _LAUNCHERS:
            is_given = "OMP_NUM_THREADS" in parent.environ() or "cpu_threads_per_process" in " ".join(words).replace(
                "-", "_"
            )
            if not is_given:
                processes = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
                os.environ["OMP_NUM_THREADS"] = str(max(1, available_cores() // processes))
            # A process keeps its age through `exec`, so a launcher may seem far older than it is.
            return max(time.monotonic() - (time.time() - parent.create_time()), IMPORT_BEGAN - _LAUNCHER_SECONDS)
    return IMPORT_BEGAN
