"""Reads gettext's PO files."""

import gettext
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from translate.storage import pypo

from ..runtime.errors import InputError
from ..runtime.text_files import read_bytes, read_lines
from .languages import is_reversed
from .layout import Layout, Row

_CHARSET = re.compile(rb'(?i)("Content-Type:[^\\]{0,80}?charset *= *)(?!CHARSET)([\w.:-]+)')
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|(.))")
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def _unescape(match: re.Match[str]) -> str:
    octal, hexadecimal, letter = match.groups()
    if letter:
        return _LETTERS.get(letter, letter if letter in "\\\"'?" else match[0])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256]).decode("ascii", "surrogateescape")


def declared_encoding(content: bytes) -> str | None:
    return declared[2].decode() if (declared := _CHARSET.search(content, 0, 2**16)) else None


class Catalogue:
    """A parsed file, whose `text` was read in this `encoding`."""

    def __init__(self, text: str, name: str, encoding: str) -> None:
        self._name, self._encoding = name, encoding
        # The parser misreads other character sets and mixed line endings, so it is given UTF-8 and line feeds.
        text = re.sub("\r+\n", "\n", text.removesuffix("\n") + "\n")
        self._content = _CHARSET.sub(rb"\1UTF-8", text.encode(), count=1)
        try:
            self._parsed = pypo.pofile.parsestring(self._content)
            rule = (self._parsed.getheaderplural()[1] or "EXPRESSION").replace("EXPRESSION", "n != 1")
            self.form = gettext.c2py(rule.rstrip("; "))
        except (ValueError, LookupError) as error:
            raise InputError(f"Cannot read {name} as PO: {error}. Check it with msgfmt.") from error
        self.header: dict[str, str] = self._parsed.parseheader()

    def units(self) -> Iterator[tuple[int, Any]]:
        """Each with the line of its `msgid`. The parser keeps no line numbers, but keeps the order."""
        starts = re.compile(rb'\s*(#~\s*)?msgid\s*"')
        lines = (number for number, line in enumerate(self._content.split(b"\n"), 1) if starts.match(line))
        return ((next(lines, 0), unit) for unit in self._parsed.units if unit.msgid)

    def text(self, quoted: list[str], line: int) -> str:
        """Strings as `msgfmt` reads them: a numbered escape is a byte in the file's encoding. The parser knows none."""
        text = "".join(_ESCAPE.sub(_unescape, part.strip()[1:-1]) for part in quoted).partition("\0")[0]
        try:
            stray = _STRAY_BYTE.search(text)
            return text.encode(self._encoding, "surrogateescape").decode(self._encoding) if stray else text
        except UnicodeError as error:
            problem = f"the escapes do not spell {self._encoding} text. Write the characters instead."
            raise InputError(f"{self._name}, line {line}: {problem}") from error


def read_po(path: Path, layout: Layout) -> Iterator[Row]:
    with read_bytes(path) as stream:
        encoding = declared_encoding(stream.read(2**16)) or layout.encoding
    catalogue = Catalogue("".join(read_lines(path, encoding)), str(path), encoding)
    reverse = is_reversed((None, catalogue.header.get("Language")), layout.languages, str(path))
    for line, unit in catalogue.units():
        if unit.isheader():
            continue
        problem = "obsolete" if unit.isobsolete() else "fuzzy" if unit.isfuzzy() else None
        forms = unit.msgstr if isinstance(unit.msgstr, dict) else {0: unit.msgstr}
        pairs = [(unit.msgid, forms.get(0, []))]
        if unit.hasplural():  # the forms that the language uses for one thing and for five
            one, five = (forms.get(catalogue.form(number), []) for number in (1, 5))
            pairs = [(unit.msgid, one), (unit.msgid_plural, five)]
        for pair in pairs:
            source, target = (catalogue.text(side, line) for side in pair)
            yield Row(line, source, target, problem).oriented(reverse)
