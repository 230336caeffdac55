"""The network's parts, as `scripts/export_parts.py` exported them from the plain modules."""

import json
import sys
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

PARTS_FILE = Path(__file__).with_name("parts.json")
_MODEL = Path(__file__).parents[1] / "model"
_NETWORK_FILES = ("configuration_rnnsearch", "cells", "encoder", "decoder", "modeling_rnnsearch")

Part = dict[str, Any]  # its `constants`, `nodes` and `outputs`


@cache
def exported() -> dict[str, Any]:
    """The `parts`, the config's `defaults`, the inputs of the `probe`, and the `checksum` of their code."""
    return json.loads(PARTS_FILE.read_text(encoding="utf-8"))


def code_checksum() -> int:
    return zlib.crc32("".join((_MODEL / f"{name}.py").read_text(encoding="utf-8") for name in _NETWORK_FILES).encode())


def may_be_edited() -> bool:
    """Whether the plain network may no longer be what was exported. Once it is imported, a program can patch it."""
    return "hf_rnnsearch.model.modeling_rnnsearch" in sys.modules or code_checksum() != exported()["checksum"]


def parts_for(config: Mapping[str, Any]) -> dict[str, Part]:
    """The parts `cell`, `encode`, `start` and `step`, as far as they were exported for this config's options."""
    return {part["part"]: part for part in exported()["parts"] if part["options"].items() <= config.items()}
