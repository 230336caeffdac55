"""Translates an uploaded file, and keeps the result until it is downloaded."""

import asyncio
import codecs
import logging
import os
import secrets
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import regex
from starlette.exceptions import HTTPException

from ..documents.formats import format_of
from ..documents.translating import translate_file
from ..runtime.errors import InputError
from ..runtime.text_files import extension
from .jobs import Job, stoppable

KEPT_SECONDS, KEPT_BYTES = 30 * 60, 2**28
_notices: ContextVar[list[str]] = ContextVar("notices")


class TranslatedFile(NamedTuple):
    name: str
    content: bytes
    notices: list[str]


def _divert(record: logging.LogRecord) -> bool:
    """A file's warnings quote its text, so they go to the caller and not to the log."""
    if (notices := _notices.get(None)) is not None:
        notices.append(record.getMessage())
    return notices is None


def translate_upload(job: Job, name: str, content: bytes) -> TranslatedFile:
    """The file is on disk only during this call, in a folder that other users cannot read."""
    name = regex.sub(r"[^\w.-]", "_", regex.split(r"[/\\]", name)[-1])[-50:].lstrip(".") or "file"
    if extension(Path(name)) != Path(name).suffix.lower():  # unpacked, it could have any size
        raise InputError(f"{name} is compressed. Unpack it first.")
    for module in list(logging.root.manager.loggerDict):
        if module.startswith("hf_rnnsearch."):
            logging.getLogger(module).addFilter(_divert)
    collecting = _notices.set(notices := list[str]())
    with TemporaryDirectory() as folder:
        try:
            (path := Path(folder, name)).write_bytes(content)
            is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text, format = content.decode("utf-16" if is_utf_16 else "utf-8-sig", "replace"), format_of(path)
            ((translator, _),) = job.models.choose(job.source, job.target, [text], format)
            output = path.with_stem(f"{path.stem}.{regex.sub(r'[^A-Za-z0-9-]', '_', job.target[:20])}")
            if translator:
                translate_file(stoppable(translator, [job]), path, output, format)
                content = output.read_bytes()
            return TranslatedFile(output.name, content, [each.replace(folder + os.sep, "") for each in notices])
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None
        finally:
            _notices.reset(collecting)


class Downloads:
    """Translated files in memory, each under a name that cannot be guessed."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[str, bytes]] = {}
        self._bytes = 0

    def add(self, file: TranslatedFile) -> str:
        key, size = f"{secrets.token_hex(16)}.{file.name}", len(file.content) + 1_000  # an empty file takes room too
        if self._bytes + size > KEPT_BYTES:
            raise HTTPException(429, "Slowdown: too many translated files are being kept", {"Retry-After": "60"})
        self._files[key], self._bytes = (file.name, file.content), self._bytes + size
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._forget, key, size)
        return key

    def _forget(self, key: str, size: int) -> None:
        del self._files[key]
        self._bytes -= size

    def get(self, key: str) -> tuple[str, bytes]:
        if key not in self._files:
            raise HTTPException(404, f"No such file. Translated files are kept for {KEPT_SECONDS // 60} minutes")
        return self._files[key]
