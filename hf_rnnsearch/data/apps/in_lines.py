"""Java's `.properties` and Apple's `.strings`, which list keys and values."""

import io

import javaproperties
import regex

from ...runtime.errors import whole_text
from .in_json import PRINTF
from .members import AppFile, Member, Syntax, malformed

_BEFORE_VALUE = regex.compile(r"(?s)([ \t\f]*)(?:\\\n[ \t\f]*|\\.|[^\s:=\\])*(?:[ \t\f]|\\\n)*[:=]?[ \t\f]*")
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|[\w$./:-]++)"""
_GAP = r"(?:\s|/\*.*?\*/|//[^\n]*+)*+"
_PAIR = regex.compile(rf"(?s){_GAP}(?:(?<key>{_STRING}){_GAP}(?:={_GAP}(?<value>{_STRING}){_GAP})?;)?")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _flat(text: str, members: list[Member]) -> AppFile:
    start = 0 if members else len(text.rstrip())
    return AppFile(text, Member("", 0, start, start, len(text), "group", children=members))


def escaped(text: str, quotes: str = "") -> str:
    return text.translate(str.maketrans(_ESCAPES | {quote: f"\\{quote}" for quote in quotes}))


def unescaped(text: str) -> str:
    """Android and Apple write the escapes that Java does, and Apple may write `\\U` for `\\u`."""
    as_java = regex.sub(
        r"(?s)\\(?:[uU]([\da-fA-F]{4})|([uU])|.)", lambda m: f"\\u{m[1]}" if m[1] else m[2] or m[0], text
    )
    return javaproperties.unescape(as_java)


def _property(text: str) -> str:
    """In ASCII, which reads the same whether the app takes its files for Latin-1 or for UTF-8."""
    return regex.sub(r"^[ =:]|[^ -~]", lambda match: javaproperties.escape(match[0]), escaped(text))


class Properties(Syntax):
    comment, has_accelerators = "# {}", True

    def directives(self, text: str) -> list[str]:
        if regex.search(r"\{\s*\w+\s*,\s*(?:plural|select)", text):
            return ["icu"]
        return ["java"] if regex.search(r"\{\d", text) else ["java-printf"] if PRINTF.search(text) else []

    def parse(self, text: str, name: str) -> AppFile:
        members, place = [], 0
        try:
            for element in javaproperties.parse(io.StringIO(text, newline="")):
                if isinstance(element, javaproperties.KeyValue):
                    head, end = _BEFORE_VALUE.match(element.source), place + len(element.source.removesuffix("\n"))
                    value = whole_text(element.value, name)
                    members.append(Member(element.key, place + head.end(1), place + head.end(), end, end, text=value))
                    members[-1].write = _property
                place += len(element.source)
        except javaproperties.InvalidUEscapeError as error:
            raise malformed(name, text, place, f"{error.escape} needs four hexadecimal digits") from None
        return _flat(text, members)


class Strings(Syntax):
    """Where a translation lacks a key, the app shows the key and not the source. So every key is needed."""

    comment, trailing = "/* {} */", r"//.*|/\*(?:(?!\*/).)*\*/"
    markup = r"%(?:\d+\$)?#@\w+@|\$\{\w+\}|\$\(\w+\)"

    def directives(self, text: str) -> list[str]:
        return ["objc"] if PRINTF.search(text) else []

    def parse(self, text: str, name: str) -> AppFile:
        members, place = [], 0
        while (pair := _PAIR.match(text, place))["key"]:
            key, value = (
                unescaped((pair[side] or "").removeprefix('"').removesuffix('"')) for side in ("key", "value")
            )
            member = Member(
                key, pair.start("key"), pair.start("value"), pair.end("value"), place := pair.end(), is_needed=True
            )
            member.text, member.write = whole_text(value, name), lambda text: '"{}"'.format(escaped(text, '"'))
            if not pair["value"]:  # the key is its own text
                member.kind, member.text = "copied", None
            members.append(member)
        if pair.end() < len(text):
            raise malformed(name, text, pair.end(), 'expected a line such as "key" = "text";')
        return _flat(text, members)
