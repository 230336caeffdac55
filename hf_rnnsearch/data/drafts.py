"""Tells the machine's untouched drafts from people's translations.

A draft's note begins with checksums of its source and of itself, so any change to either is seen.
"""

import json
import re
import zlib
from pathlib import Path
from typing import Any, Literal

from ..runtime.errors import InputError

NOTE = re.compile(r"rnnsearch draft (\w{8})-(\w{8})")
UNTRANSLATED = "left untranslated"  # ends the note on a copy of the source, where a message cannot be left out

Record = dict[str, dict[str, Any]]  # what is known of each message of an output, or each file of a folder


def checksum(content: object) -> str:
    return f"{zlib.crc32(json.dumps(content, sort_keys=True).encode()):08x}"


def stamp(source: object, draft: object) -> str:
    return f"rnnsearch draft {checksum(source)}-{checksum(draft)}"


def standing(note: str, source: object, translation: object) -> Literal["draft", "old draft", "stale", "person"]:
    """Whose a translation is, by the `note` beside it.

    It is an `old draft` if the source has changed since, and `stale` if a person has edited it too.
    """
    if not (found := NOTE.search(note)):
        return "person"
    if found[2] != checksum(translation):
        return "person" if found[1] == checksum(source) else "stale"
    return "draft" if found[1] == checksum(source) and f"{found[0]}, {UNTRANSLATED}" not in note else "old draft"


def record_path(output: Path) -> Path:
    """It is hidden and has no known extension, so that the app's build does not take it for a resource."""
    return output.with_name(f".{output.name}.rnnsearch")


def read_record(output: Path) -> Record:
    if not (path := record_path(output)).is_file():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if all(isinstance(each.get("source", {}), dict) for each in record.values()):
            return record
    except (ValueError, AttributeError):
        pass
    raise InputError(f"{path} is damaged. Restore it, or delete it and lose what it records about {output.name}.")
