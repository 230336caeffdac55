"""Reads gettext's PO files."""

import gettext
import re
from collections.abc import Iterator
from pathlib import Path

from translate.storage import pypo

from ..errors import InputError
from .languages import is_reversed
from .layout import Layout, Row
from .text import read_bytes, read_lines

_CHARSET = re.compile(rb'(?i)("Content-Type:[^\\]{0,80}?charset *= *)(?!CHARSET)([\w.:-]+)')
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|(.))")
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def _unescape(match: re.Match[str]) -> str:
    octal, hexadecimal, letter = match.groups()
    if letter:
        return _LETTERS.get(letter, letter if letter in "\\\"'?" else match[0])
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256]).decode("ascii", "surrogateescape")


def _text(quoted: list[str], encoding: str, place: str) -> str:
    """Strings as `msgfmt` reads them: a numbered escape is a byte in the file's encoding. The parser knows none."""
    text = "".join(_ESCAPE.sub(_unescape, part.strip()[1:-1]) for part in quoted).partition("\0")[0]
    try:
        return text.encode(encoding, "surrogateescape").decode(encoding) if _STRAY_BYTE.search(text) else text
    except UnicodeError as error:
        raise InputError(f"{place}: the escapes do not spell {encoding} text. Write the characters instead.") from error


def read_po(path: Path, layout: Layout) -> Iterator[Row]:
    with read_bytes(path) as stream:
        declared = _CHARSET.search(stream.read(2**16))
    encoding = declared[2].decode() if declared else layout.encoding
    # The parser misreads other character sets and mixed line endings, so it is given UTF-8 and line feeds.
    text = "".join(line.rstrip("\r\n") + "\n" for line in read_lines(path, encoding))
    content = _CHARSET.sub(rb"\1UTF-8", text.encode(), count=1)
    try:
        catalogue = pypo.pofile.parsestring(content)
        form = gettext.c2py(
            (catalogue.getheaderplural()[1] or "EXPRESSION").replace("EXPRESSION", "n != 1").rstrip("; ")
        )
    except (ValueError, LookupError) as error:
        raise InputError(f"Cannot read {path} as PO: {error}. Check it with msgfmt.") from error
    reverse = is_reversed((None, catalogue.parseheader().get("Language")), layout.languages, str(path))
    # The parser keeps no line numbers, but its units come in the order of their `msgid` lines.
    starts = re.compile(rb'\s*(#~\s*)?msgid\s*"')
    lines = (number for number, line in enumerate(content.splitlines(), 1) if starts.match(line))
    for unit in catalogue.units:
        line = next(lines, 0) if unit.msgid else 0
        if unit.isheader() or not unit.msgid:
            continue
        problem = "obsolete" if unit.isobsolete() else "fuzzy" if unit.isfuzzy() else None
        forms = unit.msgstr if isinstance(unit.msgstr, dict) else {0: unit.msgstr}
        pairs = [(unit.msgid, forms.get(0, []))]
        if unit.hasplural():  # the forms that the language uses for one thing and for five
            pairs = [(unit.msgid, forms.get(form(1), [])), (unit.msgid_plural, forms.get(form(5), []))]
        for pair in pairs:
            source, target = (_text(side, encoding, f"{path}, line {line}") for side in pair)
            yield Row(line, source, target, problem).oriented(reverse)
