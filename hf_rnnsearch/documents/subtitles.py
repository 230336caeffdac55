"""SRT and WebVTT: a sentence is translated whole, and shared out again among the lines and cues that held it."""

import html
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import regex

from ..text.marks import INLINE_TAG
from .document import Context, Document
from .segment import open_tags
from .wrapping import breaks, joint, width

_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)[,.](\d{1,3})"
_TIMING = regex.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_NO_CUE = regex.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_TAG = regex.compile(
    r"<(?<closes>/?)(?<name>(?i:[biuscv]|font|lang|ruby|rt))(?:[\s.][^<>]*)?>|\{(?:\\|/?[biu]\b|\w:)[^{}]*\}"
)
# What parts a line and keeps its place: a word's time in WebVTT, or a line break as SubStation or HTML writes it.
_SEPARATOR = regex.compile(r"(<[\d:.]+>|\\N|<br ?/?>)")
_SPEAKER = r"\p{Lu}[\p{Lu}\d .'-]{1,20}:(?=\s)"
_SIGN = r"[\p{So}--[°©®™]]|[#*¶~](?=\s|$)"  # such as the notes around a song's line
_LEAD = regex.compile(rf"(?:\s|[-–—]|{_SIGN}|\\h|>>|&gt;|{_SPEAKER}|{_TAG.pattern})*", regex.V1)
_TRAIL = regex.compile(rf"(?r)(?:\s|{_SIGN}|\\h|{_TAG.pattern})*", regex.V1)
_ENDED = regex.compile(r"(?r)(?:(?<!\b(?:Mrs?|Ms|Dr|St))[\p{Sentence_Terminal}…][\p{Pf}\"'\s]*|[\])])")
_NEW_VOICE = regex.compile(rf"[-–—]|{_SIGN}|>>|&gt;|<v[\s.]|{_SPEAKER}", regex.V1)
_BEGINS_SENTENCE = regex.compile(r"(?!I\b)\p{Lu}(?!\p{Lu})")
_MAX_PAUSE = 2.0  # seconds, within a sentence
_MAX_LINES = 10  # of one sentence, where there is no punctuation to end it
_PUNCTUATION_GAIN = 5  # characters that a cut may move to come after punctuation


@dataclass
class _Line:
    """A line of a cue, or a part of one between separators, which begins at `place` in the document.

    Its words lie from `start` to `end` of its `raw` text, without the styling and dashes around them.
    """

    index: int
    place: int
    raw: str
    start: int
    end: int
    cue: tuple[float, float, int]  # its times, and their line

    @property
    def words(self) -> str:
        return _TAG.sub("", self.raw[self.start : self.end])


def _line(index: int, place: int, raw: str, cue: tuple[float, float, int]) -> _Line:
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
    return _Line(index, place, raw, start, end, cue)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _lines(document: Document, context: Context, vtt: bool) -> Iterator[_Line]:
    lines = document.lines
    if vtt and not regex.match(r"WEBVTT(\s|$)", lines[0]):
        raise context.refuse(1, "WebVTT begins with the word WEBVTT. Add it, or check --format.")

    def is_filled(index: int) -> bool:
        """In WebVTT a line of spaces ends no cue, though some files put one before the next cue or note."""
        if not vtt or lines[index].strip() or not lines[index]:
            return bool(lines[index].strip())
        following = lines[index + 1 : index + 3]
        return not any("-->" in line for line in following) and not _NO_CUE.match("\n".join(following))

    for filled, group in itertools.groupby(range(len(lines)), is_filled):
        block, cue = list(itertools.dropwhile(lambda index: not lines[index].strip(), group)), None
        if not filled or not block or (vtt and _NO_CUE.match(lines[block[0]])):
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
                place = document.line_starts[index]
                for number, raw in enumerate(_SEPARATOR.split(lines[index])):
                    if number % 2 == 0:
                        yield _line(index, place, raw, cue)
                    place += len(raw)
            elif not (vtt and block[0] == 0):
                line = index + 1 + (index < block[-1] and lines[index].strip().isdecimal())
                raise context.refuse(
                    line, f"a cue needs its times, as in {_example(vtt)}, and no blank line within it."
                )


def _example(vtt: bool) -> str:
    return "00:01:02,500 --> 00:01:04,000".replace(",", "." if vtt else ",")


def _continues(before: _Line, line: _Line) -> bool:
    if _ENDED.match(before.words) or _NEW_VOICE.search(before.raw, before.end) or line.words[0] in "[(":
        return False
    if _NEW_VOICE.search(line.raw, 0, line.start) or line.cue[0] - before.cue[1] > _MAX_PAUSE:
        return False
    if line.cue != before.cue and line.cue[0] <= before.cue[0]:  # shown together, as a sign and speech are
        return False
    # Songs, titles and credits have no stops, but each of their cues begins with a capital.
    return line.cue == before.cue or not _BEGINS_SENTENCE.match(line.words) or before.words.endswith(".")


def _sentences(lines: Iterator[_Line]) -> list[list[_Line]]:
    groups: list[list[_Line]] = []
    for line in (line for line in lines if line.words.strip()):
        has_room = groups and len({each.index for each in (*groups[-1], line)}) <= _MAX_LINES
        if has_room and _continues(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _gain(before_cut: str) -> int:
    return _PUNCTUATION_GAIN if before_cut in ",;:.!?，。" else 0


def _shares(text: str, weights: list[int]) -> list[str]:
    """`text` in parts of about these sizes, or in fewer if it has too few words. A cut closes and reopens any style."""
    places, parts, start, reopened = breaks(text), [], 0, ""
    styles = [tag[0] for tag in INLINE_TAG.finditer(text)]
    for number, reached in enumerate(itertools.accumulate(weights[:-1]), 1):
        if not places:
            break
        wanted = width(text) * reached / sum(weights)
        end, following = min(
            places[: max(1, len(places) - (len(weights) - 1 - number))],
            key=lambda place: abs(width(text[: place[0]]) - wanted) - _gain(text[place[0] - 1]),
        )
        tags = open_tags([tag[0] for tag in INLINE_TAG.finditer(text, 0, end)])
        tags = [tag for tag in tags if f"</{tag[1:]}" in styles]
        parts.append(reopened + text[start:end] + "".join(f"</{tag[1:]}" for tag in reversed(tags)))
        places, start, reopened = places[places.index((end, following)) + 1 :], following, "".join(tags)
    return [*parts, reopened + text[start:]]


def _read_sentence(document: Document, lines: list[_Line], vtt: bool) -> None:
    segment = document.segment(lines[0].index + 1)
    read: Callable[[str], str] = html.unescape if vtt else lambda text: text.replace("\\h", "\u00a0")
    for before, line in zip([None, *lines], lines, strict=False):
        if before and not _is_one_word(document, before, line):
            segment.add(joint(before.words, line.words))
        place = line.start
        for tag in _TAG.finditer(line.raw, line.start, line.end):
            segment.add(read(line.raw[place : tag.start()]))
            place = tag.end()
            if tag["name"]:
                (segment.close if tag["closes"] else segment.open)(tag["name"].lower(), tag[0])
            else:
                segment.keep(tag[0], "mark")
        segment.add(read(line.raw[place : line.end]))

    cues = [list(group) for _, group in itertools.groupby(lines, lambda line: line.cue)]

    @cache
    def shares() -> list[list[str]]:
        """By cue and line. With too few words to go round, a later cue shows the last ones again."""
        weights = [[width(line.words) for line in cue] for cue in cues]
        parts = _shares(" ".join(str(segment.translation).splitlines()), list(map(sum, weights)))
        return [_shares(parts[min(number, len(parts) - 1)], each) for number, each in enumerate(weights)]

    def written(cue: int, number: int, lead: str) -> str | None:
        if not segment.is_changed:
            return None
        if number >= len(parts := shares()[cue]):
            return lead.strip()  # with its line break, since a blank line would end the cue
        if number and _is_one_word(document, *cues[cue][number - 1 : number + 1]):
            lead += joint(parts[number - 1], parts[number])
        return lead + segment.written(partial(html.escape, quote=False) if vtt else _as_srt_text, parts[number])

    for index, cue in enumerate(cues):
        for number, line in enumerate(cue):
            start = line.place
            if number and line.place == document.line_starts[line.index]:
                start = document.line_starts[line.index - 1] + len(document.lines[line.index - 1])
            lead = document.text[start : line.place + line.start]
            document.edit(start, line.place + line.end, partial(written, index, number, lead))


def _is_one_word(document: Document, before: _Line, line: _Line) -> bool:
    """Whether only times and tags lie between them, as between the syllables of karaoke."""
    return not regex.search(r"[\s\\]|<br", document.text[before.place + before.end : line.place + line.start])


def _as_srt_text(text: str) -> str:
    """SRT has no escapes, so what would read as styling or as times is changed to what looks like it."""
    for pattern in (_TAG, _SEPARATOR):
        text = pattern.sub(lambda tag: tag[0].translate(str.maketrans("<>{}\\", "‹›()∖")), text)
    return text.replace("-->", "→")


def _unpaired(raw: str) -> list[str]:
    tags = (f"<{tag['closes']}{tag['name'].lower()}>" for tag in _TAG.finditer(raw) if tag["name"])
    return open_tags(list(tags))


def _structure(text: str, context: Context, vtt: bool) -> object:
    """The styles that are used, and each cue's times, separators and unpaired tags, and whether it has words."""
    document = Document(text)
    lines, cues = list(_lines(document, context, vtt)), []
    for cue, group in itertools.groupby(lines, lambda line: line.cue):
        parts = list(group)
        raw = text[parts[0].place : parts[-1].place + len(parts[-1].raw)]
        cues.append((document.lines[cue[2]], _SEPARATOR.findall(raw), bool(_TAG.sub("", raw).strip()), _unpaired(raw)))
    return cues, {tag[0] for line in lines for tag in _TAG.finditer(line.raw)}


def _read(text: str, context: Context, vtt: bool) -> Document:
    document = Document(text, partial(_structure, context=context, vtt=vtt))
    for lines in _sentences(_lines(document, context, vtt)):
        _read_sentence(document, lines, vtt)
    return document


read_srt, read_vtt = partial(_read, vtt=False), partial(_read, vtt=True)
