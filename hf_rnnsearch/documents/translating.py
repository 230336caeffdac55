"""Translates a document: its adapter finds the segments, and the text layer translates each."""

import codecs
import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..data.apps import APP_FORMATS, file_encoding
from ..data.drafts import UNTRANSLATED, Record, read_record, record_path, stamp, standing
from ..data.po import declared_encoding, without_byte_escapes
from ..runtime.errors import InputError, check_confidence, doubt, list_lines, whole_text
from ..runtime.files import check_output, replacing
from ..runtime.line_translator import Wanted
from ..runtime.text_files import decode_lines, open_file, read_bytes
from ..text.marks import INLINE_TAG
from ..text.notices import quoted
from ..translation.translator import Translator
from .document import LINE_END, Context, Document, Earlier
from .folders import check_language, files_of, variety
from .formats import FORMATS, KEYED, check_same_format, format_of
from .reading_back import fill
from .remembering import remembered
from .segment import Segment

logger = logging.getLogger(__name__)

_BOM = "\ufeff"
_NAME = "The document"
_KEEP_ENCODING = "html", "xliff", *APP_FORMATS  # any other output is UTF-8
_HAVE_ESCAPES = "html", "xliff", "android", "qt", "properties"  # for characters that an encoding lacks
_HTML_ENCODING = re.compile(rb"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w.-]+)""")
_LATIN_1 = re.compile(rb"(?i)iso-?8859-1|latin-?1|(us-)?ascii")  # which browsers read as Windows-1252


def _read_lines(text: str, context: Context) -> Document:
    document = Document(text, structure=LINE_END.findall)
    for number, (start, line) in enumerate(zip(document.line_starts, document.lines, strict=True), 1):
        document.edit(start, start + len(line), partial(document.segment(number, line).written, str))
    return document


def _adapter(format: str) -> Callable[[str, Context], Document]:
    """The function that reads this format. It is imported here, so that no other format's parser is loaded."""
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r}.")
    if format == "text":
        return _read_lines
    if format in APP_FORMATS:
        return partial(import_module(".keyed", __package__).read_keyed, format)
    module = "subtitles" if format in ("srt", "vtt") else format
    return getattr(import_module(f".{module}", __package__), f"read_{format}")


def read_document(translator: Translator, text: str, format: str, name: str, **known: Any) -> Document:
    """`known` has any further fields of the adapter's `Context`."""
    layer = translator.text_layer
    if layer.raw and format != "text":
        raise InputError(f"raw keeps no markup, so it cannot translate {format}. Leave it out, or give plain text.")
    context = Context(
        name,
        translator.languages,
        lambda word: layer.masker.known_words.usual(word) is not None,
        lambda text: bool(layer.memory and layer.memory.answer(text)),
    )
    try:
        return _adapter(format)(text, context._replace(**known))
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


def _translate(translator: Translator, document: Document, name: str, min_confidence: float) -> str:
    segments, memory = wordy_segments(document), translator.text_layer.memory
    answers = {each: answer for each in segments if memory and (answer := remembered(memory, each))}
    lines: dict[str, int] = {}  # a text that repeats is translated once
    for segment in (segment for segment in segments if segment not in answers):
        lines.setdefault(segment.text, segment.line)
    texts = sorted(lines, key=lines.__getitem__)
    translations = translator.translations(map(as_line, texts), sorted(lines.values()), True, Wanted())
    found, doubtful = {text: best for text, (best,) in zip(texts, translations, strict=True)}, {}
    for segment in (segment for segment in segments if segment not in answers):
        translation = found[segment.text]
        segment.confidence, segment.notices = translation.confidence, translation.notices
        if translation.confidence >= min_confidence:
            answers[segment] = translation.text
        else:
            segment.translation = None
            doubtful[segment.line, segment.written(str, segment.text)] = translation.confidence
    written = fill(document, list(answers), list(answers.values()))
    doubts = [doubt(f"{name}, line {line}", text, confidence) for (line, text), confidence in sorted(doubtful.items())]
    for warning in document.warnings + doubts:
        logger.warning(warning)
    for reason, left in document.left.items():
        logger.warning(f"Not translated, since {reason}: {list_lines(sorted(set(left)), None)}.")
    if not segments and not document.has_messages:
        logger.warning(f"{name} has nothing to translate, and is copied.")
    return written


def translate_document(translator: Translator, text: str, format: str, *, min_confidence: float = 0.0) -> str:
    """The same document, with its text translated.

    Args:
        translator: The model, with any glossary and memory.
        text: The whole document.
        format: Such as `"html"`, `"markdown"`, `"po"`, `"json"` or `"android"`.
        min_confidence: A segment whose translation has a lower confidence is left untranslated, with a warning.
    """
    check_confidence(min_confidence)
    document = read_document(translator, whole_text(text, _NAME).removeprefix(_BOM), format, _NAME)
    written = _translate(translator, document, _NAME, min_confidence)
    return _BOM + written if text.startswith(_BOM) and format != "po" else written  # msgfmt refuses a byte order mark


def _decoded(content: bytes, format: str, name: str, encoding: str) -> tuple[str, str]:
    """The text and its encoding, which is the one that the document declares unless the caller names one."""
    if format in _KEEP_ENCODING:
        encoding = file_encoding(content, format, encoding)
    if format == "html" and encoding == "utf-8" and (declared := _HTML_ENCODING.search(content, 0, 4096)):
        if content.decode("utf-8", "ignore").encode() != content:  # many pages in UTF-8 still declare something else
            encoding = "cp1252" if _LATIN_1.fullmatch(declared[1]) else declared[1].decode()
    elif format == "po" and encoding == "utf-8":
        encoding = declared_encoding(content) or encoding
    text = "".join(decode_lines(io.BytesIO(content), name, encoding, longest=len(content)))
    if format == "po" and not codecs.lookup(encoding).name.startswith("utf-8"):
        text = without_byte_escapes(text, encoding)
    return text, encoding


def _content(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with read_bytes(path) as stream:
        return stream.read()


def _as_json(record: Record) -> bytes:
    return f"{json.dumps({key: each for key, each in record.items() if each}, ensure_ascii=False, indent=2)}\n".encode()


class _File:
    """A document that has been read, with any earlier output. Nothing is translated or written yet."""

    def __init__(
        self,
        translator: Translator,
        content: bytes,
        format: str,
        name: str,
        encoding: str,
        output: Path | None,
        redraft: bool,
    ) -> None:
        self.translator, self.name, self.format, self.output = translator, name, format, output
        self.before = _content(output) if output else b""
        text, self.encoding = _decoded(content, format, name, encoding)
        self.has_bom, known = content.startswith(codecs.BOM_UTF8), dict[str, Any](redraft=redraft)
        if output and format in KEYED:
            earlier, earlier_encoding = _decoded(self.before, format, str(output), "utf-8")
            known["earlier"] = Earlier(str(output), earlier) if earlier.strip() else None
            if format in APP_FORMATS:
                known["record"] = read_record(output)
                known["languages"] = translator.languages[0], variety(output, translator.languages[1])
                if earlier.strip():
                    if format not in ("xcstrings", "qt"):  # these say what they hold
                        check_language(output, translator.languages)
                    self.encoding, self.has_bom = earlier_encoding, self.before.startswith(codecs.BOM_UTF8)
        self.document = read_document(translator, text, format, name, **known)

    def translated(self, min_confidence: float) -> bytes:
        text = _translate(self.translator, self.document, self.name, min_confidence)
        encoding = self.encoding.removesuffix("-sig") if self.format in _KEEP_ENCODING else "utf-8"
        if self.format not in _HAVE_ESCAPES and not codecs.lookup(encoding).name.startswith("utf"):
            encoding = "utf-8"
        text = _BOM + text if self.has_bom and self.format != "po" else text
        return text.encode(encoding, "backslashreplace" if self.format == "properties" else "xmlcharrefreplace")

    def outputs(self, min_confidence: float) -> dict[Path, bytes]:
        """The record comes first: if only that were written, no translation would be lost."""
        assert self.output
        content, record = self.translated(min_confidence), self.document.record
        if not record or (self.output.exists() and not self.output.is_file()):  # a device has none
            return {self.output: content}
        return {record_path(self.output): _as_json(record()), self.output: content}


def _write(contents: dict[Path, bytes], files: Sequence[_File]) -> None:
    """No file is replaced until all are whole."""
    for file in files:
        if file.output and _content(file.output) != file.before:
            problem = f"{file.output} was changed while {file.name} was being translated"
            raise InputError(f"{problem}, and is left as it is. Run again.")
    with ExitStack() as stack:
        for path, content in reversed(contents.items()):
            if not content or content != _content(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with open_file(stack.enter_context(replacing(path)), "wb") as stream:
                    stream.write(content)


def translate_bytes(
    translator: Translator,
    content: bytes,
    format: str,
    name: str,
    encoding: str,
    output: Path | None,
    min_confidence: float = 0.0,
    redraft: bool = False,
) -> None:
    """Write a document's translation to `output`, or else to standard output."""
    if output:
        check_output(output)
        check_same_format(format, output)
    file = _File(translator, content, format, name, encoding, output, redraft)
    if output:
        _write(file.outputs(min_confidence), [file])
    else:
        sys.stdout.buffer.write(file.translated(min_confidence))


def _translate_folder(
    translator: Translator,
    input: Path,
    output: Path,
    only: str | None,
    encoding: str,
    min_confidence: float,
    redraft: bool,
) -> None:
    """Every file is read before any is translated. A document without keys is drafted, or left, as a whole."""
    if output.exists() and not output.is_dir():
        raise InputError(f"{input} is a folder, so --output must be one too; {output} is a file.")
    record, files, sources = read_record(recorded := output / "documents"), dict[Path, _File](), dict[Path, str]()
    found = list(files_of(input, output, only, translator.languages))
    if not any(format for *_, format in found):
        raise InputError(
            f"{input} holds no file of {f'the format {only}' if only else 'a known format'}. Check the path."
        )
    if others := [path.relative_to(input).as_posix() for path, _, format in found if not format]:
        logger.warning(f"{len(others):,} other file(s) are not translated or copied: {quoted(others)}.")
    for path, new, format in found:
        if not format:
            continue
        if new in files:
            raise InputError(f"Both {files[new].name} and {path} would become {new}. Translate them one at a time.")
        if new.exists():
            check_output(new, [] if format == "xcstrings" else [path])
        content = _content(path)
        if format not in KEYED:
            sources[new], note = content.hex(), record.get(new.relative_to(output).as_posix(), {}).get("draft", "")
            state = standing(note, sources[new], _content(new).hex()) if new.exists() else "old draft"
            if state == "stale" or (state == "person" and not note):
                logger.warning(f"{new} is a person's work, and may be out of date. To draft it anew, delete it.")
            if state != "old draft" and not (state == "draft" and redraft):
                continue
        file = _File(translator, content, format, str(path), encoding, new, redraft)
        if format not in APP_FORMATS or file.document.has_messages:
            files[new] = file
    contents: dict[Path, bytes] = {}
    for new, file in files.items():
        if file.document.segments:
            logger.info(f"Translating {file.name}")
        contents |= file.outputs(min_confidence)
        if new in sources:
            left = f", {UNTRANSLATED}" if any(s.confidence < min_confidence for s in file.document.segments) else ""
            record[new.relative_to(output).as_posix()] = {"draft": stamp(sources[new], contents[new].hex()) + left}
    _write(contents | ({record_path(recorded): _as_json(record)} if record else {}), list(files.values()))


def translate_file(
    translator: Translator,
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    format: str | None = None,
    encoding: str = "utf-8",
    *,
    min_confidence: float = 0.0,
    redraft: bool = False,
) -> None:
    """As `translate_document`, from one file or folder to another. The `format` is by default told by the extension.

    An `output` of PO, XLIFF or an app's messages is brought up to date, and keeps people's translations.
    With `redraft`, the machine's own drafts in it are made again, unless someone has edited them.
    """
    check_confidence(min_confidence)
    if (input := Path(input)).is_dir():
        _translate_folder(translator, input, Path(output), format, encoding, min_confidence, redraft)
        return
    format = format or format_of(input)
    check_output(Path(output), [] if format == "xcstrings" else [input])  # which holds every language
    with read_bytes(input) as stream:
        content = stream.read()
    translate_bytes(translator, content, format, str(input), encoding, Path(output), min_confidence, redraft)
