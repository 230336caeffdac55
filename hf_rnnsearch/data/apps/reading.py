"""Reads an app's files as text, and a source file beside its translation as pairs."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...runtime.errors import InputError
from ...runtime.text_files import decode_lines, read_bytes
from ..drafts import checksum, read_record, standing
from ..languages import is_reversed
from ..layout import Layout, Row
from . import app_format, file_encoding, syntax_of
from .members import AppFile, Keys, Member, texts


def record_key(keys: Keys) -> str:
    return ".".join(key.replace("\\", "\\\\").replace(".", "\\.") if keys[1:] else key for key in keys if key)


def note_of(file: AppFile, unit: list[Member], recorded: dict[str, object]) -> str:
    """Where the note on a draft is, if it is one: among its comments, or in the record if the format has none."""
    return file.lead(unit[0]) + str(recorded.get("draft", ""))


def is_outdated(recorded: dict[str, Any], source: dict[str, str], translation: dict[str, str]) -> bool:
    """Whether the source has changed since the last run, and nobody has changed its translation to match."""
    if "source" not in recorded or recorded.get("translation") not in (None, checksum(translation)):
        return False
    old = recorded["source"]  # whose plural forms may be those of another language
    has_moved = any(old.get(name) != source.get(name) for name in old | source if "[" not in name)
    return has_moved or not {*old.values()} <= {*source.values()}


def _text(path: Path, format: str, encoding: str) -> str:
    with read_bytes(path) as stream:
        content = stream.read()
    lines = decode_lines(io.BytesIO(content), str(path), file_encoding(content, format, encoding), longest=len(content))
    return "".join(lines).replace("\r\n", "\n")


def read_app_files(source_path: Path, target_path: Path, layout: Layout) -> Iterator[Row]:
    """Texts are paired by their keys. In a bilingual format the two paths are the same."""
    format, names = str(app_format(source_path)), (str(source_path), str(target_path))
    syntax, record = syntax_of(format), read_record(target_path)
    source_text, target_text = (_text(path, format, layout.encoding) for path in (source_path, target_path))
    source = syntax.read(syntax.sources(source_text, names[0], (None, None)), names[0])
    target_text = syntax.translations(target_text, names[1], layout.target_lang)
    if not syntax.is_bilingual:
        target_text = syntax.sources(target_text, names[1], (None, None))
    target, lines = syntax.read(target_text, names[1]), syntax.lines(source_text, names[0])
    declared = syntax.source_language(source_text, names[0]), target.language
    reverse = is_reversed(declared, layout.languages, " and ".join(dict.fromkeys(names)))
    if reverse and not syntax.is_bilingual:
        raise InputError(f"{names[0]} and {names[1]} are in the wrong order. Give the {layout.source_lang} file first.")
    for keys, unit in source.units.items():
        if unit[-1].kind != "message":
            continue
        sources, translated, recorded = texts(unit), target.units.get(keys, []), record.get(record_key(keys), {})
        targets, problem = texts(translated), None
        is_draft = (
            standing(note_of(target, translated, recorded), sources, targets).endswith("draft") if targets else False
        )
        if targets and not translated[-1].is_reviewed and (syntax.is_bilingual or is_draft):
            problem = "fuzzy"
        elif is_outdated(recorded, sources, targets):
            problem = "made from an older source"
        for name, text in sources.items():
            yield Row(lines.get(keys, 1), text, targets.get(name, ""), problem, context=record_key(keys)).oriented(
                reverse
            )
