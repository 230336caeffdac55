"""YAML, with the language as its one top key as Rails has it, or without."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import regex
import yaml

from ...runtime.errors import InputError
from ..languages import is_locale
from ..plurals import mark_plural
from .members import AppFile, Member, Syntax, malformed

_PROPERTIES = regex.compile(r"(?:[&!]\S*\s*)*")  # an anchor or a tag
_RESOLVER = yaml.resolver.Resolver()


class _Loader(yaml.SafeLoader):
    """Also reads Ruby's symbols between brackets, as in `[:day, :month]`."""

    def check_value(self) -> bool:
        return super().check_value() and not (self.peek(1).isalpha() and self.buffer[self.pointer - 1] in "[, \n")

    def check_plain(self) -> bool:
        return super().check_plain() or self.peek() == ":"


def _write(text: str, style: str | None = '"', indent: str = "") -> str:
    """In the source's style of quoting, if the text reads back in it."""
    plain = (
        text if style is None and not regex.search(r"^:|[\[\]{},]", text) else "'{}'".format(text.replace("'", "''"))
    )
    if style in ("|", ">"):
        plain = ("|\n" if text.endswith("\n") else "|-\n") + regex.sub("(?m)^(?=.)", indent, text.removesuffix("\n"))
    with suppress(yaml.YAMLError, ValueError):
        if style != '"' and "\t" not in text and yaml.safe_load(f"key: {plain}\n") == {"key": text}:
            return plain
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()


def _member(text: str, key: str, start: int, place: int, event: Any, events: Iterator[Any]) -> Member:
    """The member whose value begins with this event. Its colon, or whatever comes before the value, ends at `place`."""
    begin, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return Member(key, start, begin, end, end, "copied", needs=f"&{event.anchor}")
    if event.anchor or event.tag:
        place = begin + len(_PROPERTIES.match(text, begin)[0].rstrip())
        begin = min(_PROPERTIES.match(text, begin).end(), end)
    member = Member(key, start, begin, end, end, is_needed=bool(event.anchor))
    if isinstance(event, yaml.ScalarEvent):
        member.end = member.inner_end = begin + len(text[begin:end].rstrip())
        kind = _RESOLVER.resolve(yaml.ScalarNode, event.value, event.implicit).rpartition(":")[2]
        if event.tag or kind not in ("str", "null") or (not event.style and event.value.startswith(":")):
            member.kind = "copied"  # the last is a symbol of Ruby's
        else:
            indent = regex.search(r"\n( +)\S|$", text, pos=begin, endpos=end)[1] or ""
            member.text = "" if kind == "null" else event.value
            member.write = partial(_write, style=event.style, indent=indent)
        return member
    is_mapping, member.inner = isinstance(event, yaml.MappingStartEvent), place
    while type(item := next(events)) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
        first, name = item.start_mark.index, str(len(member.children))
        if is_mapping:
            if type(item) in (yaml.MappingStartEvent, yaml.SequenceStartEvent, yaml.AliasEvent):
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=item.start_mark)
            name, place, item = item.value, text.find(":", item.end_mark.index) + 1, next(events)
        member.children.append(_member(text, name, first, place if is_mapping else first, item, events))
    member.kind = "group" if is_mapping and not event.flow_style else "message"
    member.end = item.end_mark.index if event.flow_style else member.children[-1].end
    member.is_needed |= any(child.is_needed for child in member.children) and member.kind == "message"
    if key == "order" and {child.text for child in member.children} == {"year", "month", "day"}:
        member.kind = "copied"  # Rails takes these for names of methods
    mark_plural(member)
    return member


class Yaml(Syntax):
    comment, trailing, empty = "# {}", "#.*", " {}"
    markup = r"%<\w+>[-+ #\d.]*[A-Za-z]"

    def directives(self, text: str) -> list[str]:
        return ["icu"] if regex.search(r"(?<![%{])\{\w", text) else []

    def parse(self, text: str, name: str) -> AppFile:
        try:
            if not (node := yaml.compose(text, _Loader)) or node.value == "":
                return AppFile(text, Member("", 0, len(text.rstrip()), len(text.rstrip()), len(text), "group"))
            events: Iterator[Any] = yaml.parse(text, _Loader)
            _, document, first = islice(events, 3)
            root = _member(text, "", 0, document.end_mark.index if document.explicit else 0, first, events)
        except yaml.MarkedYAMLError as error:
            place = error.problem_mark.index if error.problem_mark else 0
            raise malformed(name, text, place, f"this is not valid YAML ({error.problem})") from None
        except yaml.reader.ReaderError as error:
            raise malformed(name, text, error.position, "YAML cannot hold this character") from None
        if root.kind != "group":
            raise InputError(f"{name} must hold messages by key, each on a line such as `save: Save`.")
        file, top = AppFile(text, root), root.children[0]
        if len(root.children) == 1 and is_locale(top.key) and not top.text:
            end = text.index(":", top.start)
            file.locale = Member("", top.start, top.start, end, end, text=top.key, write=partial(_write, style=None))
            top.key, top.is_needed = "", True
        return file
