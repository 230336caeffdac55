"""Plain text whose paragraphs are wrapped over several lines."""

from collections.abc import Iterator
from functools import partial

import regex

from .document import Context, Document, Segment
from .wrapping import joint, width, wrap

_LINE = regex.compile(r"(?<margin>[\s>]*+)(?<bullet>(?:[-*+•]|\d{1,3}[.)])\s++)?(?<text>.*)", regex.DOTALL)
_NARROWEST = 20  # a paragraph's lines are taken to have had this much room


def _paragraphs(lines: list[regex.Match[str]]) -> Iterator[range]:
    """A blank line, a rule, a bullet or a change of margin ends one. Its first line may have a margin of its own."""
    start = None
    for index, line in enumerate(lines):
        has_words = any(map(str.isalnum, line["text"]))
        if start is not None:
            margin, before = line["margin"], lines[index - 1]["margin"]
            alike = margin == before or (index == start + 1 and margin.count(">") == before.count(">"))
            if has_words and alike and not line["bullet"]:
                continue
            yield range(start, index)
        start = index if has_words else None
    if start is not None:
        yield range(start, len(lines))


def _columns(text: str) -> int:
    return width(text.expandtabs())


def _written(segment: Segment, lines: list[regex.Match[str]], room: int | None, newline: str) -> str | None:
    if not segment.is_changed:
        return None
    if room is None:
        return segment.written(str)
    first = lines[0].string[: lines[0].start("text")]
    margin = lines[1]["margin"] if lines[1:] else lines[0]["margin"] + " " * len(lines[0]["bullet"] or "")
    rooms = room - _columns(first), room - _columns(margin)
    wrapped = wrap(segment.written(str), *rooms, lambda start: not _LINE.fullmatch(start).start("text"))
    return (newline + margin).join(wrapped)


def read_wrapped(text: str, context: Context) -> Document:
    document = Document(text)
    lines = [_LINE.fullmatch(line.rstrip()) for line in document.lines]
    widths = {own: max(_columns(document.lines[index].rstrip()) for index in own) for own in _paragraphs(lines)}
    # A paragraph of one line takes the width of the others, if there are any that wrap.
    widest = max((columns for own, columns in widths.items() if len(own) > 1), default=None)
    for own, columns in widths.items():
        segment = document.segment(own.start + 1)
        for index in own:
            segment.add(joint(segment.text, lines[index]["text"]) + lines[index]["text"])
        room = widest and max(columns, _NARROWEST, widest if len(own) == 1 else 0)
        start = document.line_starts[own[0]] + lines[own[0]].start("text")
        end = document.line_starts[own[-1]] + lines[own[-1]].end("text")
        document.edit(start, end, partial(_written, segment, lines[own.start : own.stop], room, document.newline))
    return document
