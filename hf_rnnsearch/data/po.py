"""Reads gettext's PO files.

The entries keep their lines as they were written, so that a file can be edited in place. Babel's parser and polib's
keep no layout, and leave numbered escapes such as `\\351` unread.
"""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.text_files import read_bytes, read_lines
from .languages import is_reversed
from .layout import Layout, Row

_CHARSET = re.compile(rb'(?i)"Content-Type:[^\\]{0,80}?charset *= *(?!CHARSET)([\w.:-]+)')
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_FIELD = re.compile(
    r"\s*(?P<obsolete>#~\s*)?(?P<field>(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d+\s*\])?)?"
    rf"\s*(?P<strings>(?:{_STRING.pattern}\s*)*+)(?:#.*)?)"
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|(.))")
_BYTE_ESCAPES = re.compile(r"(?P<bytes>(?:\\[23][0-7]{2}|\\x[89a-fA-F][0-9a-fA-F])+)|\\.")
_FORMAT_FLAG = re.compile("(?!no-)(.+)-format")
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(eq=False)
class Entry:
    """A message, which lies from `start` to `end` in its file. Its keywords are `msgid`, `msgstr[0]` and so on."""

    start: int
    end: int = 0
    line: int = 0  # of its msgid
    comments: list[str] = field(default_factory=list)
    lines: dict[str, list[str]] = field(default_factory=dict)  # by keyword, without any "#~"
    texts: dict[str, str] = field(default_factory=dict)  # by keyword
    is_obsolete: bool = False

    @property
    def key(self) -> tuple[str | None, str]:
        return self.texts.get("msgctxt"), self.texts["msgid"]

    @property
    def context(self) -> str:
        return self.texts.get("msgctxt", "")

    @property
    def source(self) -> tuple[str, str | None]:
        return self.texts["msgid"], self.texts.get("msgid_plural")

    @property
    def is_header(self) -> bool:
        return self.key == (None, "") and not self.is_obsolete

    @property
    def is_message(self) -> bool:
        return not self.is_header and not self.is_obsolete

    @property
    def formats(self) -> list[str]:
        """The kinds of directive that its flags name: `c` for `c-format`."""
        return [match[1] for match in map(_FORMAT_FLAG.fullmatch, self.flags) if match]

    @property
    def flags(self) -> list[str]:
        lines = (line.strip() for line in self.comments)
        return [flag.strip() for line in lines if line.startswith("#,") for flag in line[2:].split(",") if flag.strip()]

    @property
    def forms(self) -> dict[int, str]:
        """The translations that are not empty, by the number of their plural form."""
        return {int(name[7:-1] or 0): text for name, text in self.texts.items() if name.startswith("msgstr") and text}


def _unescape(match: re.Match[str]) -> str:
    octal, hexadecimal, letter = match.groups()
    if letter:
        return _LETTERS.get(letter, letter if letter in "\\\"'?" else match[0])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256]).decode("ascii", "surrogateescape")


def declared_encoding(content: bytes) -> str | None:
    return declared[1].decode() if (declared := _CHARSET.search(content, 0, 2**16)) else None


def without_byte_escapes(text: str, encoding: str) -> str:
    """An escape such as `\\351` stands for a byte of the file's encoding, which is about to become UTF-8."""

    def spelled(match: re.Match[str]) -> str:
        if match["bytes"]:
            with suppress(UnicodeError):
                return match[0].encode().decode("unicode_escape").encode("latin1").decode(encoding)
        return match[0]

    return _BYTE_ESCAPES.sub(spelled, text)


def parse_po(text: str, name: str, encoding: str = "utf-8") -> list[Entry]:
    """The entries, as `msgfmt` reads them. A numbered escape is a byte of the `encoding` that `text` was read in."""

    def refuse(line: int, problem: str) -> InputError:
        return InputError(f"{name}, line {line}: {problem}, so it cannot be read as PO. Check the file with msgfmt.")

    entries, entry, keyword, start = [], Entry(0), "", 0
    for number, raw in enumerate(text.split("\n"), 1):
        match = _FIELD.fullmatch(line := raw.rstrip("\r"))
        if match and not (match["keyword"] or match["strings"]):
            match = None
        begins = "".join((match["keyword"] or "").split()) if match else ""
        is_comment = not match and line.lstrip().startswith("#")
        if "msgid" in entry.lines and (is_comment or begins in ("msgctxt", "msgid")):
            entries.append(entry)
            entry, keyword = Entry(start), ""
        keyword = begins or keyword
        is_in_place = keyword and begins not in entry.lines and (keyword in ("msgctxt", "msgid") or entry.line)
        if match and is_in_place:
            entry.lines.setdefault(keyword, []).append(match["field"] if match["obsolete"] else line)
            strings = (_ESCAPE.sub(_unescape, string) for string in _STRING.findall(match["strings"]))
            entry.texts[keyword] = entry.texts.get(keyword, "") + "".join(strings)
            entry.end, entry.is_obsolete = start + len(line), bool(match["obsolete"])
            entry.line = number if begins == "msgid" else entry.line
        elif line.strip() and not line.lstrip().startswith("#"):
            raise refuse(number, "this is not a keyword and its strings in their place")
        elif not entry.lines:
            entry.comments.append(line)
        start += len(raw) + 1
    if entry.line:
        entries.append(entry)
    for entry in entries:
        if not entry.is_obsolete and not any(name.startswith("msgstr") for name in entry.lines):
            raise refuse(entry.line, "this msgid has no msgstr")
        for keyword, string in entry.texts.items():
            try:
                if _STRAY_BYTE.search(string):
                    string = string.encode(encoding, "surrogateescape").decode(encoding)
            except UnicodeError:
                raise refuse(entry.line, f"the escapes do not spell {encoding} text") from None
            entry.texts[keyword] = string.partition("\0")[0]
    return entries


def header_fields(entries: list[Entry]) -> dict[str, str]:
    """The header's fields, without the empty ones."""
    header = next((entry.forms.get(0, "") for entry in entries if entry.is_header), "")
    return dict(re.findall(r"(?m)^([\w-]+):[ \t]*(\S.*?)[ \t]*$", header))


def read_po(path: Path, layout: Layout) -> Iterator[Row]:
    with read_bytes(path) as stream:
        encoding = declared_encoding(stream.read(2**16)) or layout.encoding
    entries = parse_po("".join(read_lines(path, encoding)), str(path), encoding)
    header = header_fields(entries)
    reverse = is_reversed((None, header.get("Language")), layout.languages, str(path))
    rule = re.search(r"\bplural\s*=\s*(?!EXPRESSION)([^;\s][^;]*)", header.get("Plural-Forms", ""))
    try:
        one, five = map(gettext.c2py(rule[1].strip() if rule else "n != 1"), (1, 5))
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{path}: the header's Plural-Forms cannot be used ({error}). Correct it.") from error
    for entry in (entry for entry in entries if not entry.is_header):
        problem = "obsolete" if entry.is_obsolete else "fuzzy" if "fuzzy" in entry.flags else None
        singular, plural = entry.source
        for source, form in [(singular, 0)] if plural is None else [(singular, one), (plural, five)]:
            yield Row(entry.line, source, entry.forms.get(form, ""), problem, context=entry.context).oriented(reverse)
