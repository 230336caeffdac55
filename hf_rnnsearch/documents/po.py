"""PO and POT: each empty `msgstr` is filled in, and its entry marked fuzzy."""

import gettext
from contextlib import suppress
from functools import partial
from typing import Any

import regex
from translate.lang.data import languages
from translate.storage.pypo import quoteforpo

from ..data.languages import primary
from ..data.po import Catalogue, declared_encoding
from .document import Context, Document, Edit
from .messages import Message, directives

_KEYWORD = regex.compile(r"\s*(msg[a-z_]+)(?:\s*\[\s*(\d+)\s*\])?")
_FORMAT = regex.compile(r"(?<![\w-])(?!no-)([\w+-]+)-format")
_STRING = r'"(?:[^"\\]|\\[abfnrtv\\"0-7]|\\x[0-9A-Fa-f])*+"'
_WELL_FORMED = regex.compile(rf"(?a)\s*(?:#.*|(?:msg[a-z_]+(?:\s*\[\s*\d+\s*\])?\s*)?(?:{_STRING}\s*)+(?:#.*)?)?")
_ESCAPES = regex.compile(r"(?<bytes>(?:\\[23][0-7]{2}|\\x[89a-fA-F][0-9a-fA-F])+)|\\.")
_UTF_8 = regex.compile("(?i)utf-?8(-sig)?")
_SELDOM = 5  # numbers up to 1,000. A form for more of them must keep the plural's placeholders


def _suits(singular: str, plural: str, kinds: list[str], numbers: int) -> bool:
    """Whether the form for one, which serves so many `numbers`, may have the singular's directives."""
    for kind in kinds or ["c"]:
        (own, _), (theirs, _) = both = directives(singular, kind), directives(plural, kind)
        is_start = own == theirs[: len(own)] and (kind != "python" or own == theirs) and both[0][1] <= both[1][1]
        if both[0] != both[1] and (numbers > _SELDOM or not is_start):
            return False
    return True


class _Reader:
    def __init__(self, text: str, context: Context, encoding: str) -> None:
        self.document, self.context = Document(text), context
        self.lines = text.split("\n")  # as gettext counts them, where a carriage return alone ends none
        for number, line in enumerate(self.lines, 1):  # the parser would pass over much in silence
            if not _WELL_FORMED.fullmatch(line):
                raise context.refuse(number, "this is not a keyword and its strings. Check the file with msgfmt.")
        self.starts = [0, *(match.end() for match in regex.finditer("\n", text)), len(text)]
        for number, line in enumerate(self.lines, 1):
            if (keyword := _KEYWORD.match(line)) and keyword[1] == "msgid":
                self._strings(number)
        self.catalogue = Catalogue(text, context.name, encoding)
        self.header = {name: value for name, value in self.catalogue.header.items() if value.strip()}
        self.missing: dict[str, str] = {}  # what the header must be given
        self._plurals: tuple[int, int, int] | None = None

    def _plural_rule(self, line: int) -> tuple[int, int, int]:
        """How many forms there are, which is for one, and how many numbers up to 1,000 that serves."""
        rule = self.header.get("Plural-Forms", "")
        if not regex.search(r"nplurals\s*=\s*\d", rule):
            code = (self.header.get("Language") or self.context.languages[1] or "").replace("-", "_")
            if not (known := languages.get(code) or languages.get(primary(code))):
                raise self.context.refuse(line, "a plural, but no Plural-Forms in the header. Add it.")
            rule = self.missing["Plural-Forms"] = f"nplurals={known[1]}; plural={known[2]};"
        count, expression = regex.search(r"nplurals\s*=\s*(\d+)", rule)[1], regex.search(r"plural\s*=([^;]+)", rule)
        with suppress(ValueError, ArithmeticError):
            forms = list(map(gettext.c2py(expression[1].strip() if expression else ""), range(1001)))
            if max(forms) < int(count) < 100:
                return int(count), forms[1], forms.count(forms[1])
        raise self.context.refuse(line, f"the header's Plural-Forms, {rule!r}, cannot be used. Correct it.")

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

    def read(self, line: int, unit: Any) -> None:
        text, places = partial(self.catalogue.text, line=line), self._strings(line)
        given = unit.msgstr if isinstance(unit.msgstr, dict) else {0: unit.msgstr}
        kinds, sources = _FORMAT.findall("".join(unit.typecomments)), [text(unit.msgid)]
        if unit.hasplural():
            count, one, numbers = self._plurals = self._plurals or self._plural_rule(line)
            singular, plural = sources[0], text(unit.msgid_plural)
            is_own = count > 1 and _suits(singular, plural, kinds, numbers)
            sources = [singular if is_own and number == one else plural for number in range(count)]
        if not (empty := {n: source for n, source in enumerate(sources) if source and not text(given.get(n, []))}):
            return
        messages = {
            source: Message(source, kinds, line, self.document, self.context)
            for source in dict.fromkeys(empty.values())
        }

        def translations() -> dict[int, str] | None:
            found = {number: messages[source].translation() for number, source in empty.items()}
            return None if None in found.values() else {number: str(each) for number, each in found.items()}

        def strings() -> str | None:
            if not (new := translations()):
                if all(message.segment.translation for message in messages.values()):
                    self.document.leave(line, "the translation would change its format's directives")
                return None
            forms = {number: self.document.text[slice(*place)] for number, place in places.items()}
            forms = {n: old for n, old in forms.items() if n < len(sources) or text(given.get(n, []))}
            forms |= {n: self._quoted(f"msgstr[{n}]" if unit.hasplural() else "msgstr", new[n]) for n in new}
            return self.document.newline.join(forms[number] for number in sorted(forms))

        self.document.edit(min(places.values())[0], max(places.values())[1], strings)
        if not unit.isfuzzy():
            place, flag = self._flag_edit(line)
            self.document.edit(place, place, lambda: flag if translations() else None)

    def _quoted(self, keyword: str, text: str) -> str:
        return f"{keyword} {self.document.newline.join(quoteforpo(text))}"

    def mend_header(self, line: int | None, header: str) -> None:
        """A template lacks what a translation needs. The output is UTF-8, whatever the input was."""
        fields, newline = dict(self.missing), self.document.newline
        if not _UTF_8.fullmatch(declared_encoding(self.document.text[: 2**16].encode()) or ""):
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if "Language" not in self.header and self.context.languages[1]:
            fields["Language"] = self.context.languages[1].replace("-", "_")
        if not fields:
            return
        for name, value in fields.items():
            field = f"{name}: {value}\n"
            header, found = regex.subn(f"(?m)^{name}:.*\n?", field.replace("\\", ""), header)
            header += "" if found else "\n" * bool(header and header[-1] != "\n") + field
        if line:
            self.document.edit(*self._strings(line)[0], lambda: self._quoted("msgstr", header))
        else:
            self.document.edits.insert(
                0, Edit(0, 0, lambda: f'msgid ""{newline}{self._quoted("msgstr", header)}{newline * 2}')
            )


def _without_bytes(text: str, encoding: str) -> str:
    """An escape stands for a byte of the file's encoding, which is about to change."""

    def spelled(match: regex.Match[str]) -> str:
        with suppress(UnicodeError):
            return (
                match[0].encode().decode("unicode_escape").encode("latin1").decode(encoding)
                if match["bytes"]
                else match[0]
            )
        return match[0]

    return _ESCAPES.sub(spelled, text)


def read_po(text: str, context: Context, encoding: str = "utf-8") -> Document:
    is_recoded = not _UTF_8.fullmatch(encoding)
    reader = _Reader(_without_bytes(text, encoding) if is_recoded else text, context, encoding)
    header: tuple[int | None, str] = None, ""
    seen: dict[tuple[str, ...], int] = {}
    for line, unit in (entry for entry in reader.catalogue.units() if not entry[1].isobsolete()):
        key = tuple(reader.catalogue.text(part, line) for part in (unit.msgid, unit.msgctxt) if part)
        if seen.setdefault(key, line) != line:
            raise context.refuse(line, f"this message is also on line {seen[key]}. Merge them with msguniq.")
        if key != ("",):
            reader.read(line, unit)
        elif fault := context.mismatch((None, reader.header.get("Language"))):
            raise context.refuse(line, fault)
        else:
            header = line, reader.catalogue.text(unit.msgstr, line)
    if reader.document.segments or is_recoded:
        reader.mend_header(*header)
    return reader.document
