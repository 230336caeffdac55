"""Translates a document: its adapter finds the segments, and the text layer translates each."""

import codecs
import io
import logging
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..runtime.errors import InputError, list_lines, whole_text
from ..runtime.files import replacing
from ..runtime.text_files import decode_lines, open_file, read_bytes
from ..text.marks import INLINE_TAG
from ..translation.translator import Translator
from .document import Context, Document, Segment
from .formats import FORMATS, format_of

logger = logging.getLogger(__name__)

_BOM = "\ufeff"
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-16))([\w.-]+)""")


def _adapter(format: str, encoding: str) -> Callable[[str, Context], Document]:
    """Only the parser that is needed is imported."""
    if format not in FORMATS[1:]:
        raise InputError(f"format must be one of {', '.join(FORMATS[1:])}; got {format!r}. For lines, use translate.")
    name = "subtitles" if format in ("srt", "vtt") else format
    options: dict[str, Any] = {"vtt": True} if format == "vtt" else {"encoding": encoding} if format == "po" else {}
    return partial(getattr(import_module(f".{name}", __package__), f"read_{name}"), **options)


def read_document(translator: Translator, text: str, format: str, name: str, encoding: str = "utf-8") -> Document:
    layer = translator.text_layer
    context = Context(
        name,
        translator.languages,
        lambda word: layer.masker.lexicon.usual(word) is not None,
        lambda text: bool(layer.memory and layer.memory.answer(text)),
    )
    try:
        return _adapter(format, encoding)(text, context)
    except RecursionError:
        raise InputError(f"{name}: its elements lie hundreds deep in one another. Close those that are open.") from None


def wordy_segments(document: Document) -> list[Segment]:
    """Those that hold any text. The others are their own translation."""
    for segment in document.segments:
        segment.translation = segment.text
    return [segment for segment in document.segments if INLINE_TAG.sub("", segment.text).strip()]


def as_line(text: str) -> str:
    """The text layer takes a line's ending off, so a text's own must not come last."""
    return f"{text}\r\n"


def fill(document: Document, segments: Sequence[Segment], translations: Sequence[str]) -> str:
    """The document's text, with these translations."""
    for segment, translation in zip(segments, translations, strict=True):
        segment.translation = translation
        if not translation.strip() or not segment.has_its_markup(translation):
            segment.translation = None
            document.leave(
                segment.line, "its markup could not be kept" if translation.strip() else "the model wrote nothing"
            )
    return document.written()


def _translate(translator: Translator, text: str, format: str, name: str, encoding: str) -> str:
    document = read_document(translator, text.removeprefix(_BOM), format, name, encoding)
    segments = wordy_segments(document)
    lines = {segment.text: segment.line for segment in reversed(segments)}  # a text that repeats is translated once
    texts = sorted(lines, key=lines.__getitem__)
    found = dict(
        zip(texts, translator.translate(map(as_line, texts), line_numbers=sorted(lines.values())), strict=True)
    )
    written = fill(document, segments, [found[segment.text] for segment in segments])
    for reason, left in document.left.items():
        logger.warning(f"Not translated, since {reason}: {list_lines(sorted(set(left)))}.")
    if not segments:
        logger.warning(f"{name} has nothing to translate, and is copied.")
    return _BOM * (text.startswith(_BOM) and format != "po") + written  # msgfmt refuses a byte order mark


def translate_document(translator: Translator, text: str, format: str) -> str:
    """The same document, with its text translated.

    Args:
        translator: The model, with any glossary and memory.
        text: The whole document.
        format: `"wrapped"`, `"po"`, `"xliff"`, `"html"`, `"markdown"`, `"srt"` or `"vtt"`.
    """
    return _translate(translator, whole_text(text, "The document"), format, "The document", "utf-8")


def translate_bytes(translator: Translator, content: bytes, format: str, name: str, encoding: str) -> bytes:
    """HTML and XLIFF name their own encoding, and keep it. Any other document comes out as UTF-8."""
    if format == "po" and encoding == "utf-8":
        from ..data.po import declared_encoding

        encoding = declared_encoding(content) or encoding
    elif format == "xliff" and content.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    ):  # XML's way to declare it
        encoding = "utf-16"
    elif format == "xliff" and encoding == "utf-8" and (declared := _XML_ENCODING.match(content)):
        encoding = declared[1].decode()
    text = "".join(decode_lines(io.BytesIO(content), name, encoding, longest=len(content)))
    written = _translate(translator, _BOM * content.startswith(_BOM.encode()) + text, format, name, encoding)
    encoding = encoding.removesuffix("-sig") if format in ("html", "xliff") else "utf-8"
    return written.encode(encoding, "xmlcharrefreplace")


def write_bytes(content: bytes, output: str | os.PathLike[str]) -> None:
    with replacing(output) as new, open_file(new, "wb") as stream:
        stream.write(content)


def translate_file(
    translator: Translator,
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    format: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """As `translate_document`, from one file to another. The `format` is by default that of the input's extension."""
    if (format := format or format_of(Path(input))) == "text":
        raise InputError(f"The extension of {input} names no format. Give one of {', '.join(FORMATS[1:])}.")
    with read_bytes(Path(input)) as stream:
        content = stream.read()
    write_bytes(translate_bytes(translator, content, format, str(input), encoding), output)
