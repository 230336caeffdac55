"""The files in which apps keep their messages by key. Each syntax is read into the same tree of `Member`s."""

import codecs
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ...runtime.text_files import extension, read_bytes

if TYPE_CHECKING:
    from .members import Syntax

# Each format's module and class. They are imported on first use, so that no other format's parser is loaded.
APP_FORMATS = {
    "json": "in_json.Json",
    "android": "in_xml.Android",
    "strings": "in_lines.Strings",
    "xcstrings": "in_json.StringCatalog",
    "properties": "in_lines.Properties",
    "yaml": "in_yaml.Yaml",
    "fluent": "in_fluent.Fluent",
    "qt": "in_xml.Qt",
}
APP_EXTENSIONS = {f".{name}": name for name in ("json", "strings", "xcstrings", "properties", "yaml")}
APP_EXTENSIONS |= {".arb": "json", ".yml": "yaml", ".ftl": "fluent"}
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-16))([\w.-]+)""")
_RECORDS = re.compile(r"\A[\s\ufeff]*\[|\}\s*\n\s*\{")  # JSON that lists pairs, in an array or one on each line
_BY_ROOT = {
    ".xml": ("android", r"<resources[\s>/]"),
    ".ts": ("qt", r"(?m)(^|>)\s*<TS[\s>]"),
}  # other files use these too


def _start(path: Path) -> str:
    with read_bytes(path) as stream:
        return stream.read(2**16).decode("utf-8-sig", "ignore").replace("\0", "")


def app_format(path: Path) -> str | None:
    if extension(path) not in _BY_ROOT or not path.is_file():
        return APP_EXTENSIONS.get(extension(path))
    format, root = _BY_ROOT[extension(path)]
    return format if re.search(root, _start(path)) else None


def holds_app_pairs(paths: Sequence[Path]) -> bool:
    """Whether they are a source file and its translation, or one file of a format that holds both."""
    formats = {app_format(path) if path.is_file() else None for path in paths}
    if len(paths) == 1:
        return formats <= {"qt", "xcstrings"}
    if formats == {"json"} and any(_RECORDS.search(_start(path)) for path in paths):
        return False
    return len(paths) == 2 and len(formats) == 1 and None not in formats


def file_encoding(content: bytes, format: str, encoding: str) -> str:
    """The one that a byte order mark or an XML declaration names. Java reads Latin-1 where UTF-8 fails."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if encoding == "utf-8" and format != "html" and (declared := _XML_ENCODING.match(content)):
        return declared[1].decode()
    is_latin_1 = format == "properties" and content.decode("utf-8", "ignore").encode() != content
    return "latin-1" if encoding == "utf-8" and is_latin_1 else encoding


def syntax_of(format: str) -> "Syntax":
    module, name = APP_FORMATS[format].split(".")
    return getattr(import_module(f".{module}", __package__), name)()
