"""Translates a document: its adapter finds the segments, and the text layer translates each."""

import codecs
import io
import logging
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from ..data.po import declared_encoding, without_byte_escapes
from ..runtime.errors import InputError, list_lines, whole_text
from ..runtime.files import check_output, replacing
from ..runtime.text_files import decode_lines, open_file, read_bytes
from ..text.marks import INLINE_TAG
from ..text.terms import Memory
from ..translation.translator import Translator
from .document import Context, Document, Earlier
from .formats import BILINGUAL, FORMATS, check_same_format, format_of
from .reading_back import fill
from .segment import Segment

logger = logging.getLogger(__name__)

_BOM = "\ufeff"
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-16))([\w.-]+)""")
_HTML_ENCODING = re.compile(rb"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w.-]+)""")
_LATIN_1 = re.compile(rb"(?i)iso-?8859-1|latin-?1|(us-)?ascii")  # which browsers read as Windows-1252


def _adapter(format: str) -> Callable[[str, Context], Document]:
    """The function that reads this format. It is imported here, so that no other format's parser is loaded."""
    if format not in FORMATS[1:]:
        raise InputError(f"format must be one of {', '.join(FORMATS[1:])}; got {format!r}. For lines, use translate.")
    module = "subtitles" if format in ("srt", "vtt") else format
    return getattr(import_module(f".{module}", __package__), f"read_{format}")


def read_document(
    translator: Translator, text: str, format: str, name: str, earlier: Earlier | None = None
) -> Document:
    layer = translator.text_layer
    context = Context(
        name,
        translator.languages,
        lambda word: layer.masker.known_words.usual(word) is not None,
        lambda text: bool(layer.memory and layer.memory.answer(text)),
        earlier,
    )
    try:
        return _adapter(format)(text, context)
    except RecursionError:
        raise InputError(f"{name}: its elements lie hundreds deep in one another. Close those that are open.") from None


def wordy_segments(document: Document) -> list[Segment]:
    """The segments that need translating. One that holds only markup is given itself as its translation."""
    for segment in document.segments:
        segment.translation = segment.text
    return [segment for segment in document.segments if INLINE_TAG.sub("", segment.text).strip()]


def as_line(text: str) -> str:
    """The text layer strips one line ending. Give it one to strip, so that a text keeps its final line break."""
    return f"{text}\r\n"


def _in_context(memory: Memory | None, segment: Segment) -> str | None:
    """The memory's translation of a message in its context, if it has one. The text layer does not see contexts."""
    answer = memory.answer(segment.text, segment.context) if memory and segment.context is not None else None
    return answer and segment.text.replace(segment.text.strip(), answer)


def _translate(translator: Translator, text: str, format: str, name: str, earlier: Earlier | None = None) -> str:
    document = read_document(translator, text.removeprefix(_BOM), format, name, earlier)
    segments = wordy_segments(document)
    lines = {segment.text: segment.line for segment in reversed(segments)}  # a text that repeats is translated once
    texts = sorted(lines, key=lines.__getitem__)
    found = dict(
        zip(texts, translator.translate(map(as_line, texts), line_numbers=sorted(lines.values())), strict=True)
    )
    memory = translator.text_layer.memory
    written = fill(document, segments, [_in_context(memory, each) or found[each.text] for each in segments])
    for reason, left in document.left.items():
        logger.warning(f"Not translated, since {reason}: {list_lines(sorted(set(left)))}.")
    if not segments and not earlier:
        logger.warning(f"{name} has nothing to translate, and is copied.")
    return _BOM + written if text.startswith(_BOM) and format != "po" else written  # msgfmt refuses a byte order mark


def translate_document(translator: Translator, text: str, format: str) -> str:
    """The same document, with its text translated.

    Args:
        translator: The model, with any glossary and memory.
        text: The whole document.
        format: `"wrapped"`, `"po"`, `"xliff"`, `"html"`, `"markdown"`, `"srt"` or `"vtt"`.
    """
    return _translate(translator, whole_text(text, "The document"), format, "The document")


def _decoded(content: bytes, format: str, name: str, encoding: str) -> tuple[str, str]:
    """The text and its encoding, which is the one that the document declares unless the caller names one."""
    if format in ("html", "xliff") and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif format == "xliff" and encoding == "utf-8" and (declared := _XML_ENCODING.match(content)):
        encoding = declared[1].decode()
    elif format == "html" and encoding == "utf-8" and (declared := _HTML_ENCODING.search(content, 0, 4096)):
        if content.decode("utf-8", "ignore").encode() != content:  # many pages in UTF-8 still declare something else
            encoding = "cp1252" if _LATIN_1.fullmatch(declared[1]) else declared[1].decode()
    elif format == "po" and encoding == "utf-8":
        encoding = declared_encoding(content) or encoding
    text = "".join(decode_lines(io.BytesIO(content), name, encoding, longest=len(content)))
    if format == "po" and not codecs.lookup(encoding).name.startswith("utf-8"):
        text = without_byte_escapes(text, encoding)
    return text, encoding


def _earlier(output: Path, format: str) -> Earlier | None:
    if format not in BILINGUAL or not output.is_file():
        return None
    with read_bytes(output) as stream:
        text, _ = _decoded(stream.read(), format, str(output), "utf-8")
    return Earlier(str(output), text) if text.strip() else None


def translate_bytes(
    translator: Translator, content: bytes, format: str, name: str, encoding: str, output: Path | None
) -> None:
    """Write a document's translation to `output`, or else to standard output.

    HTML and XLIFF name their own encoding, and keep it. Any other document comes out as UTF-8.
    """
    if output:
        check_output(output)
        check_same_format(format, output)
    earlier = _earlier(output, format) if output else None
    text, encoding = _decoded(content, format, name, encoding)
    text = _translate(translator, _BOM + text if content.startswith(codecs.BOM_UTF8) else text, format, name, earlier)
    content = text.encode(
        encoding.removesuffix("-sig") if format in ("html", "xliff") else "utf-8", "xmlcharrefreplace"
    )
    if not output:
        sys.stdout.buffer.write(content)
        return
    if _earlier(output, format) != earlier:
        raise InputError(f"{output} was changed while {name} was being translated, and is left as it is. Run again.")
    with replacing(output) as new, open_file(new, "wb") as stream:
        stream.write(content)


def translate_file(
    translator: Translator,
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    format: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """As `translate_document`, from one file to another. The `format` is by default that of the input's extension.

    A PO or XLIFF `output` that exists is brought up to date, and keeps its translations.
    """
    check_output(Path(output), [Path(input)])
    if (format := format or format_of(Path(input))) == "text":
        raise InputError(f"The extension of {input} names no format. Give one of {', '.join(FORMATS[1:])}.")
    with read_bytes(Path(input)) as stream:
        content = stream.read()
    translate_bytes(translator, content, format, str(input), encoding, Path(output))
