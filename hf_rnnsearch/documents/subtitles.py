"""SRT and WebVTT: a sentence is translated whole, and shared out again among the lines and cues that held it."""

import html
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import regex

from ..text.marks import INLINE_TAG
from .document import Context, Document, Segment, open_tags
from .wrapping import breaks, joint, width

_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)[,.](\d{1,3})"
_TIMING = regex.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_NO_CUE = regex.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_TAG = regex.compile(r"<(?<closes>/?)(?<name>(?i:[biucv]|font|lang|ruby|rt))(?:[\s.][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")
_SPEAKER = r"\p{Lu}[\p{Lu}\d .'-]{1,20}:(?=\s)"
_LEAD = regex.compile(rf"(?:\s|[-–—♪]|>>|&gt;|{_SPEAKER}|{_TAG.pattern})*")
_TRAIL = regex.compile(rf"(?r)(?:\s|♪|{_TAG.pattern})*")
_ENDED = regex.compile(r"(?r)(?:(?<!\b(?:Mrs?|Ms|Dr|St))[\p{Sentence_Terminal}…][\p{Pf}\"'\s]*|[\])])")
_NEW_VOICE = regex.compile(rf"[-–—♪]|>>|&gt;|<v[\s.]|{_SPEAKER}")
_LONGEST_PAUSE = 2.0  # seconds, within a sentence
_MOST_LINES = 10  # of one sentence, where there is no punctuation to end it
_PUNCTUATION_GAIN = 5  # characters that a cut may move to come after punctuation


@dataclass
class _Line:
    """Its words lie from `start` to `end`, without the styling and dashes around them."""

    index: int
    raw: str
    start: int
    end: int
    cue: tuple[float, float, int]  # its times, and their line

    @property
    def words(self) -> str:
        return _TAG.sub("", self.raw[self.start : self.end])


def _line(index: int, raw: str, cue: tuple[float, float, int]) -> _Line:
    start = _LEAD.match(raw).end()
    end = _TRAIL.match(raw, start).start()
    # A tag whose partner is among the words moves with them.
    waiting: list[regex.Match[str]] = []
    for tag in (tag for tag in _TAG.finditer(raw) if tag["name"]):
        if not tag["closes"]:
            waiting.append(tag)
        elif waiting and waiting[-1]["name"] == tag["name"]:
            first = waiting.pop()
            if start <= first.start() < end or start <= tag.start() < end:
                start, end = min(start, first.start()), max(end, tag.end())
    return _Line(index, raw, start, end, cue)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _lines(document: Document, context: Context, vtt: bool) -> Iterator[_Line]:
    lines = document.lines
    if vtt and not regex.match(r"WEBVTT(\s|$)", lines[0]):
        raise context.refuse(1, "WebVTT begins with the word WEBVTT. Add it, or check --format.")

    def is_filled(index: int) -> bool:
        """WebVTT lets a cue begin with a line of white space."""
        return bool(lines[index].strip() or (vtt and lines[index] and "-->" in lines[index - 1]))

    for filled, group in itertools.groupby(range(len(lines)), is_filled):
        block, cue = list(group), None
        if not filled or (vtt and _NO_CUE.match(lines[block[0]])):
            continue
        for index in block:
            is_timing_next = index < block[-1] and "-->" in lines[index + 1]
            if timing := _TIMING.fullmatch(lines[index]):
                cue = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:]), index
            elif "-->" in lines[index] and (vtt or not cue or regex.match(r"\s*\d", lines[index])):
                raise context.refuse(index + 1, f"these times cannot be read. Write them as {_example(vtt)}.")
            elif is_timing_next and (not cue or lines[index].strip().isdecimal()):
                continue  # the cue's number or name
            elif cue:
                yield _line(index, lines[index], cue)
            elif not (vtt and block[0] == 0):
                line = index + 1 + (index < block[-1] and lines[index].strip().isdecimal())
                raise context.refuse(
                    line, f"a cue needs its times, as in {_example(vtt)}, and no blank line within it."
                )


def _example(vtt: bool) -> str:
    return "00:01:02,500 --> 00:01:04,000".replace(",", "." if vtt else ",")


def _continues(before: _Line, line: _Line) -> bool:
    if _ENDED.match(before.words) or "♪" in before.raw[before.end :] or line.words[0] in "[(":
        return False
    if _NEW_VOICE.search(line.raw, 0, line.start) or line.cue[0] - before.cue[1] > _LONGEST_PAUSE:
        return False
    # Titles and credits have no stop either, but end and begin with capitals.
    titles = before.words.split()[-1].istitle() and before.words[-1].isalnum() and line.words[0].isupper()
    return line.cue == before.cue or not titles


def _sentences(lines: Iterator[_Line]) -> list[list[_Line]]:
    groups: list[list[_Line]] = []
    for line in (line for line in lines if line.words.strip()):
        if groups and len(groups[-1]) < _MOST_LINES and _continues(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _shares(text: str, weights: list[int]) -> list[str]:
    """`text` in parts of about these sizes, or in fewer if it has too few words. A cut closes and reopens any style."""
    places, parts, start, reopened = breaks(text), [], 0, ""
    styles = [tag[0] for tag in INLINE_TAG.finditer(text)]
    for number, reached in enumerate(itertools.accumulate(weights[:-1]), 1):
        if not places:
            break
        wanted = len(text) * reached / sum(weights)
        end, following = min(
            places[: max(1, len(places) - (len(weights) - 1 - number))],
            key=lambda place: abs(place[0] - wanted) - _PUNCTUATION_GAIN * (text[place[0] - 1] in ",;:.!?，。"),
        )
        tags = open_tags([tag[0] for tag in INLINE_TAG.finditer(text, 0, end)])
        tags = [tag for tag in tags if f"</{tag[1:]}" in styles]
        parts.append(reopened + text[start:end] + "".join(f"</{tag[1:]}" for tag in reversed(tags)))
        places, start, reopened = places[places.index((end, following)) + 1 :], following, "".join(tags)
    return [*parts, reopened + text[start:]]


def _read_sentence(document: Document, lines: list[_Line], vtt: bool) -> None:
    segment = document.segment(lines[0].index + 1)
    read: Callable[[str], str] = html.unescape if vtt else str
    for before, line in zip([None, *lines], lines, strict=False):
        segment.add(joint(before.words if before else "", line.words))
        place = line.start
        for tag in _TAG.finditer(line.raw, line.start, line.end):
            segment.add(read(line.raw[place : tag.start()]))
            place = tag.end()
            if tag["name"]:
                (segment.close if tag["closes"] else segment.open)(tag["name"].lower(), tag[0])
            else:
                segment.keep(tag[0], "mark")
        segment.add(read(line.raw[place : line.end]))

    shares = cache(
        lambda: _shares(" ".join(str(segment.translation).splitlines()), [width(each.words) for each in lines])
    )
    for number, line in enumerate(lines):
        # From the end of the line before, if that is in the same cue: a blank line would end the cue.
        joined = number > 0 and lines[number - 1].cue == line.cue and lines[number - 1].index == line.index - 1
        first = document.line_starts[line.index]
        start = document.line_starts[line.index - 1] + len(lines[number - 1].raw) if joined else first
        write = partial(_written, segment, shares, number, document.text[start:first], line.raw[: line.start], vtt)
        document.edit(start, first + line.end, write)


def _as_srt_text(text: str) -> str:
    """SRT has no escapes, so what would read as styling or as times is changed to what looks like it."""
    return _TAG.sub(lambda tag: tag[0].translate(str.maketrans("<>{}", "‹›()")), text).replace("-->", "→")


def _written(
    segment: Segment, shares: Callable[[], list[str]], number: int, newline: str, lead: str, vtt: bool
) -> str | None:
    """With too few words to go round, a later line is left out, and a later cue shows the last ones again."""
    if not segment.is_changed:
        return None
    if number >= len(shares()) and newline:
        return lead.strip()
    escape: Callable[[str], str] = partial(html.escape, quote=False) if vtt else _as_srt_text
    return newline + lead + segment.written(escape, shares()[min(number, len(shares()) - 1)])


def _read(text: str, context: Context, vtt: bool) -> Document:
    document = Document(text)
    for lines in _sentences(_lines(document, context, vtt)):
        _read_sentence(document, lines, vtt)
    return document


read_srt, read_vtt = partial(_read, vtt=False), partial(_read, vtt=True)
