"""PO and POT: each empty `msgstr` is filled in, and its entry marked fuzzy."""

import gettext
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import regex
from translate.lang.data import languages
from translate.storage.pypo import quoteforpo

from ..data.languages import primary
from ..data.po import Catalogue, declared_encoding
from .accelerators import Accelerator, put_accelerator, take_accelerator
from .document import Context, Document, Edit, Segment

_KEYWORD = regex.compile(r"\s*(msg[a-z_]+)(?:\s*\[\s*(\d+)\s*\])?")
_FORMAT = regex.compile(r"(?<![\w-])(?!no-)([\w+-]+)-format")
_PRINTF = r"%(?:<\w+>|(?:\d+\$|\([^)]*\))?[-+ #0'I]*[\d*$]*(?:\.[\d*$]*)?(?:<\w+>|(?:hh|ll|[hlLqjzZt])?(?s:.?)))"
# What a program reads as its own, by the entry's flag. Any other format is taken for printf's.
_DIRECTIVES = {
    **dict.fromkeys(["python-brace", "csharp", "java", "perl-brace", "c++", "rust"], r"\{\{|\}\}|\{[^{}]*\}|[{}]"),
    **dict.fromkeys(["qt", "kde", "kde-kuit", "qt-plural", "smalltalk"], r"%L?(?:\d+|n)"),
    **dict.fromkeys(["lisp", "scheme"], r"~[\d,:@]*."),
    "sh": r"\$\{?\w+\}?",
}
_PLACED_BY_NAME = regex.compile(r"%(?:\d+\$|\(|L?\d+$|%)|\{\w|\{\{|\}\}|\$")
_SELDOM = 5  # numbers up to 1,000. A form for more of them must keep the plural's placeholders


def _directives(text: str, kind: str) -> tuple[list[str], Counter[str]]:
    """Those that are filled in order, and the others."""
    found = regex.findall(_DIRECTIVES.get(kind, _PRINTF), text)
    return [each for each in found if not _PLACED_BY_NAME.match(each)], Counter(filter(_PLACED_BY_NAME.match, found))


@dataclass
class _Message:
    segment: Segment
    accelerator: Accelerator | None

    def translation(self, kinds: list[str]) -> str | None:
        """None if `msgfmt` would refuse it."""
        if self.segment.translation is None:
            return None
        source, text = self.segment.written(str, self.segment.text), self.segment.written(str)
        if any(_directives(source, kind) != _directives(text, kind) for kind in kinds):
            return None
        return put_accelerator(text, self.accelerator) if self.accelerator else text


class _Reader:
    def __init__(self, text: str, context: Context, encoding: str) -> None:
        self.document, self.context = Document(text), context
        self.catalogue = Catalogue(text, context.name, encoding)
        # As gettext counts them, where a carriage return alone ends none.
        self.lines = text.split("\n")
        self.starts = [0, *(match.end() for match in regex.finditer("\n", text)), len(text)]
        self.header = {name: value for name, value in self.catalogue.header.items() if value.strip()}
        self.missing: dict[str, str] = {}  # what the header must be given

    def _plural_rule(self, line: int) -> tuple[int, Callable[[int], int]]:
        rule = self.header.get("Plural-Forms", "")
        if not regex.search(r"nplurals\s*=\s*\d", rule):
            code = (self.header.get("Language") or self.context.languages[1] or "").replace("-", "_")
            if not (known := languages.get(code) or languages.get(primary(code))):
                raise self.context.refuse(line, "a plural, but no Plural-Forms in the header. Add it.")
            rule = self.missing["Plural-Forms"] = f"nplurals={known[1]}; plural={known[2]};"
        count, expression = regex.search(r"nplurals\s*=\s*(\d+)", rule)[1], regex.search(r"plural\s*=([^;]+)", rule)
        if not (expression and 0 < int(count) < 100):
            raise self.context.refuse(line, f"the header's Plural-Forms, {rule!r}, is not whole. Correct it.")
        return int(count), gettext.c2py(expression[1].strip())

    def _strings(self, line: int) -> dict[int, tuple[int, int]]:
        """Where each `msgstr` of the entry whose `msgid` is on this line lies."""
        found, form = dict[int, tuple[int, int]](), None
        for index in range(line, len(self.lines)):
            text, keyword = self.lines[index].strip(), _KEYWORD.match(self.lines[index])
            if keyword and keyword[1] == "msgstr":
                form = int(keyword[2] or 0)
            elif text and text[0] != '"' and not (keyword and keyword[1] == "msgid_plural"):
                break
            if text and form is not None:
                start = found.get(form, [self.starts[index]])[0]
                found[form] = start, self.starts[index] + len(self.lines[index].rstrip("\r"))
        if not found:
            raise self.context.refuse(line, "this msgid has no msgstr. Check the file with msgfmt.")
        return found

    def _flag_edit(self, line: int) -> tuple[int, str]:
        """Where the flag `fuzzy` goes, and as what."""
        place = index = line - 1
        while index and (before := self.lines[index - 1].strip()).startswith(("#", '"', "msgctxt")):
            index -= 1
            if before.startswith("#,"):
                return self.starts[index] + self.lines[index].index("#,") + 2, " fuzzy,"
            place = index if before.startswith(("#|", "msgctxt")) else place
        return self.starts[place], f"#, fuzzy{self.document.newline}"

    def _message(self, line: int, text: str) -> _Message:
        label, accelerator = (
            (text, None) if self.context.is_remembered(text) else take_accelerator(text, self.context.is_word)
        )
        return _Message(self.document.segment(line, label), accelerator)

    def read(self, line: int, unit: Any) -> None:
        text, places = partial(self.catalogue.text, line=line), self._strings(line)
        given = unit.msgstr if isinstance(unit.msgstr, dict) else {0: unit.msgstr}
        kinds, sources = _FORMAT.findall("".join(unit.typecomments)), [text(unit.msgid)]
        if unit.hasplural():
            (count, form), (singular, plural) = self._plural_rule(line), (sources[0], text(unit.msgid_plural))
            alike = all(_directives(singular, kind) == _directives(plural, kind) for kind in kinds or ["c"])
            is_own = count > 1 and (alike or sum(form(n) == form(1) for n in range(1001)) <= _SELDOM)
            sources = [singular if is_own and number == form(1) else plural for number in range(count)]
        if not (empty := {n: source for n, source in enumerate(sources) if source and not text(given.get(n, []))}):
            return
        messages = {source: self._message(line, source) for source in dict.fromkeys(empty.values())}

        def translations() -> dict[int, str] | None:
            found = {number: messages[source].translation(kinds) for number, source in empty.items()}
            return None if None in found.values() else {number: str(each) for number, each in found.items()}

        def strings() -> str | None:
            if not (new := translations()):
                self.document.leave(line, "the translation would change its format's directives")
                return None
            forms = {number: self.document.text[slice(*place)] for number, place in places.items()}
            forms = {n: old for n, old in forms.items() if n < len(sources) or text(given.get(n, []))}
            forms |= {n: self._quoted(f"msgstr[{n}]" if unit.hasplural() else "msgstr", new[n]) for n in new}
            return self.document.newline.join(forms[number] for number in sorted(forms))

        self.document.edit(min(places.values())[0], max(places.values())[1], strings)
        if not unit.isfuzzy():
            place, flag = self._flag_edit(line)
            self.document.edit(place, place, lambda: translations() and flag)

    def _quoted(self, keyword: str, text: str) -> str:
        return f"{keyword} {self.document.newline.join(quoteforpo(text))}"

    def mend_header(self, line: int | None) -> None:
        """A template lacks what a translation needs. The output is UTF-8, whatever the input was."""
        fields, newline = dict(self.missing), self.document.newline
        if not regex.fullmatch("(?i)utf-?8", declared_encoding(self.document.text[: 2**16].encode()) or ""):
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if "Language" not in self.header and self.context.languages[1]:
            fields["Language"] = self.context.languages[1].replace("-", "_")
        if not fields:
            return
        header = "".join(f"{name}: {value}\n" for name, value in (self.catalogue.header | fields).items())
        if line:
            self.document.edit(*self._strings(line)[0], lambda: self._quoted("msgstr", header))
        else:
            self.document.edits.insert(
                0, Edit(0, 0, lambda: f'msgid ""{newline}{self._quoted("msgstr", header)}{newline * 2}')
            )


def read_po(text: str, context: Context, encoding: str = "utf-8") -> Document:
    reader, header = _Reader(text, context, encoding), None
    for line, unit in reader.catalogue.units():
        if unit.isheader() and not unit.isobsolete():
            header = header or line
            if fault := context.mismatch((None, reader.header.get("Language"))):
                raise context.refuse(line, fault)
        elif not unit.isobsolete():
            reader.read(line, unit)
    if reader.document.segments or not regex.match("(?i)utf-?8", encoding):
        reader.mend_header(header)
    return reader.document
