"""The pieces of the network as `scripts/export_parts.py` exported them from the plain modules."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

PARTS_FILE = Path(__file__).with_name("parts.json")

Part = dict[str, Any]  # its `constants`, `nodes` and `outputs`


@cache
def _all_parts() -> list[Part]:
    return json.loads(PARTS_FILE.read_text(encoding="utf-8"))


def exported_options() -> set[str]:
    """The config's fields that choose among the parts."""
    return {name for part in _all_parts() for name in part["options"]}


def parts_for(config: Mapping[str, Any]) -> dict[str, Part]:
    """The parts `read`, `start` and `step`, as far as they were exported for this config's options."""
    return {part["part"]: part for part in _all_parts() if part["options"].items() <= config.items()}
