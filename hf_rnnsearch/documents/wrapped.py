"""Plain text whose paragraphs are wrapped over several lines."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import regex

from .document import LINE_END, Context, Document
from .segment import Segment
from .wrapping import joint, width, wrap

_LINE = regex.compile(
    r"(?<margin>[\s>]*+)(?<bullet>(?:[-*+•]|\d{1,3}[.)]|\((?:\w|[ivx]+)\))\s++)?(?<text>.*)", regex.DOTALL
)
_MIN_WIDTH = 20  # a paragraph's lines are taken to have had this much room
_FENCE = regex.compile("```|~~~")
_COLUMNS = regex.compile(r"\S(?: {3,}|\s*\t\s*)\S|[|\p{Box_Drawing}]|^[-=+]{2,}[ +]+[-=]{2}")
_GAP = regex.compile(r"(?<=[^\s.?!:;\"')] {2,})\S")  # where a column may begin
_CODE = regex.compile(r"^(?:\$ |# \p{Ll}|//|[{}])|[{}]$|\w ?[-+:=!]?= ?\S|^[\w.]+\(.*\)[;:]?$")
# It begins with a capital, or ends as a sentence does.
_PROSE = regex.compile(
    r"^\W*\p{Lu}\p{Ll}*\b.* |^[\p{Lu} ]+$|^\p{Lu}\p{L}+$|[\w)\"'][\p{Sentence_Terminal};,][\"')]*$|[\p{Han}\p{Thai}]"
    r"|(?:\b\p{L}+,? ){9}"  # a long run of words
)


def _parse(text: str) -> list[regex.Match[str]]:
    return [_LINE.fullmatch(line.rstrip()) for line in LINE_END.split(text)]


def _is_layout(block: list[regex.Match[str]], min_margin: int) -> bool:
    """Whether the lines between two blank ones are a table or code, whose line breaks and spaces have a meaning."""
    texts = [line["text"] for line in block]
    gaps = Counter(gap.start() for line in block for gap in _GAP.finditer(line.string, line.start("text")))
    if max(gaps.values(), default=0) >= max(2, 0.6 * len(block)):
        return True
    if sum(bool(_COLUMNS.search(text) or _CODE.search(text)) for text in texts) > len(texts) / 2:
        return True
    margin = min(_columns(line["margin"].rpartition(">")[2]) for line in block)
    has_symbols = any(regex.search(r"[/_=<>$]|\w\(| -", text) for text in texts)
    is_indented = (margin >= 4 or (margin >= min_margin + 2 and has_symbols)) and not block[0]["bullet"]
    return is_indented and (any(map(_CODE.search, texts)) or not _PROSE.search(" ".join(texts)))


def _laid_out(lines: list[regex.Match[str]]) -> set[int]:
    """The lines of tables and of code. Either may directly follow a line that ends in a colon."""
    found, blocks, is_fenced = set(), [list[int]()], False
    for index, line in enumerate(lines):
        is_fence = bool(_FENCE.match(line["text"]))
        if is_fenced or is_fence:
            found.add(index)
        elif line["text"]:
            blocks[-1].append(index)
        is_fenced ^= is_fence
        introduces = line["text"].endswith(":") and _PROSE.search(line["text"]) and not _CODE.search(line["text"])
        if index in found or not line["text"] or introduces:
            blocks.append([])
    min_margin = min((_columns(line["margin"]) for line in lines if line["text"]), default=0)
    for block in filter(None, blocks):
        if _is_layout([lines[index] for index in block], min_margin):
            found.update(block)
    return found


def _paragraphs(lines: list[regex.Match[str]], kept: set[int]) -> Iterator[range]:
    """A blank line, a rule, a bullet or a change of margin ends one. Its first line may have a margin of its own."""
    start = None
    for index, line in enumerate(lines):
        has_words = index not in kept and any(map(str.isalnum, line["text"]))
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
    text = " ".join(segment.written(str).strip().splitlines())
    if room is None:
        return text
    first = lines[0].string[: lines[0].start("text")]
    margin = lines[1]["margin"] if lines[1:] else lines[0]["margin"] + " " * len(lines[0]["bullet"] or "")
    rooms = room - _columns(first), room - _columns(margin)
    wrapped = wrap(text, *rooms, lambda start: not _LINE.fullmatch(start).start("text"))
    return (newline + margin).join(wrapped)


def _structure(text: str) -> list[object]:
    """Where blank lines, bullets and quoting begin. How many lines a paragraph takes may change."""
    shapes = [(line["margin"].count(">"), line["bullet"], bool(line["text"])) for line in _parse(text)]
    befores = [(0, None, False), *shapes]
    return [
        now for before, now in zip(befores, shapes, strict=False) if now != (before[0], None, True) or not before[2]
    ]


def read_wrapped(text: str, context: Context) -> Document:
    document, lines = Document(text, _structure), _parse(text)
    kept = _laid_out(lines)
    for index in (index for index in kept if index - 1 not in kept):
        document.leave(index + 1, "it is laid out as a table or as code")
    widths = {rows: max(_columns(lines[index].string) for index in rows) for rows in _paragraphs(lines, kept)}
    # A paragraph of one line takes the width of the others, if there are any that wrap.
    widest = max((columns for rows, columns in widths.items() if len(rows) > 1), default=None)
    for rows, columns in widths.items():
        segment = document.segment(rows.start + 1)
        for index in rows:
            segment.add(joint(segment.text, lines[index]["text"]) + lines[index]["text"])
        room = widest and max(columns, _MIN_WIDTH, widest if len(rows) == 1 else 0)
        start = document.line_starts[rows[0]] + lines[rows[0]].start("text")
        end = document.line_starts[rows[-1]] + lines[rows[-1]].end("text")
        document.edit(start, end, partial(_written, segment, lines[rows.start : rows.stop], room, document.newline))
    return document
