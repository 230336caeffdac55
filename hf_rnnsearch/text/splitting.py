"""Cuts a line into the stretches that the network translates. What lies between them is layout, and is copied."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence

import regex

from .characters import INVISIBLE, LINE_BREAKS
from .marks import AS_BREAK
from .markup import BLOCK_TAGS, STATEMENT
from .pairs import is_single_quote
from .spans import Span, blanked

try:
    from sentencex import segment
except ImportError:  # a saved model must run with Transformers alone
    segment = None

# In a line's outline, each character of a span is one of these.
_WORD, _OPEN, _CLOSE, _MARK = "X", "\ufde9", "\ufdea", "\ufdeb"
_BREAK = rf"(?:[\t{LINE_BREAKS}]|[ ]{{4}})\s*+"
_LINE_BREAK = regex.compile(rf"[{LINE_BREAKS}]\s*+")
_BREAKING_TAGS = BLOCK_TAGS | {STATEMENT}
_WRITTEN_BREAKS = (r"\n", r"\r", r"\t", r"\N", "|")
# Most lines are one sentence, with nothing around it.
_ONE_SENTENCE = re.compile(r"[A-Za-zÀ-ɏ](?:[A-Za-zÀ-ɏ0-9,;:'’-]++| (?=[^ ]))*+[.!?]*+")
_HAS_BREAK = regex.compile(_BREAK).search
_STOPS = r"\p{Sentence_Terminal}…\u037e"
_END = regex.compile(
    rf"(?<![{_STOPS}])(?<stop>[{_STOPS}]++)(?<close>(?:\s?+[{_CLOSE}{_MARK}]|['’{INVISIBLE}])*+)(?<space>\s*+)"
    rf"|{_BREAK}"
)
_BULLETS = regex.compile(
    rf"(?:[\s{INVISIBLE}]*+(?:[•‣◦▪●·]|(?:[-*+–—>#]++|\[[ xX]\]|\(?[a-z]\)|\(?\d{{1,3}}(?:\.\d+)*[.)])(?=\s)))++"
)
_LAST_WORD = regex.compile(r"(?r)[\p{L}\p{M}\p{N}.]{0,30}\s?")
_NEXT_WORD = regex.compile(r"\W{0,9}(\w{0,30})")
_ABBREVIATION = regex.compile(r"(?i)\p{L}|.*\..*|[b-df-hj-np-tv-xz]+|\d{1,2}")
_OPEN_END = regex.compile(r"[\p{L}\p{M}\p{N}%]")


def _filler(span: Span) -> str:
    if span.name in _BREAKING_TAGS or span.text in _WRITTEN_BREAKS or span.text.startswith(AS_BREAK):
        return "\n"
    if span.kind == "bracket" and not span.partner and is_single_quote(span):
        return span.text
    return {"open": _OPEN, "close": _CLOSE, "mark": _MARK}.get(span.role, _WORD)


def _ends_sentence(before: str, stop: str, after: str, language: str) -> bool:
    """Asks about two words alone, since `sentencex` keeps a quotation whole, and fails on some odd spaces."""
    if segment is None:
        return stop != "." or not _ABBREVIATION.fullmatch(before)
    return len(segment(language, f"{before.strip()}{' ' if before[-1:].isspace() else ''}{stop} {after}")) > 1


def _cuts(line: str, outline: str, language: str) -> Iterator[int]:
    for match in _END.finditer(outline):
        stop, following = match["stop"], _NEXT_WORD.match(line, match.end())[1]
        if stop is None or unicodedata.east_asian_width(stop[-1]) in "WF" or _HAS_BREAK(match["space"]):
            yield match.end()
        elif match["space"] and following and not (_CLOSE in match["close"] and following[0].islower()):
            before = _LAST_WORD.match(line, 0, match.start())[0]
            if _ends_sentence(before, stop, following, language):
                yield match.end()


def is_open_ended(text: str, spans: Sequence[Span]) -> bool:
    """Whether a sentence has no final punctuation. A bracket or a tag that closes it does not count."""
    if text[-1:] in (".", "?", "!") and not spans:
        return False
    end = len(text)
    for span in reversed(spans):
        if span.end != end:
            break
        if span.role != "close":
            return span.role != "mark"
        end = span.start
    return bool(_OPEN_END.match(text[end - 1 : end]))


class Splitter:
    """Finds the sentences of one line. `spans` are in order, and hold its brackets too."""

    def __init__(self, line: str, spans: Sequence[Span]) -> None:
        self.line, self.outline = line, blanked(line, spans, _filler)
        if stops := {span.end - 1 for span in spans if span.kind == "term" and span.text[-1] in ".!?"}:
            # A term's own stop may end a sentence.
            self.outline = "".join(line[place] if place in stops else each for place, each in enumerate(self.outline))
        self._starting = {span.start: span for span in spans}
        self._ending = {span.end: span for span in spans}

    def sentences(self, language: str | None, split: bool, bullets: bool, whole: bool) -> Iterator[tuple[int, int]]:
        """Where each lies, without its bullet and what `trim` takes off.

        Unless it is to `split`, only a line break ends a sentence. If it is read `whole`, nothing does.
        """
        if _ONE_SENTENCE.fullmatch(self.outline):
            yield 0, len(self.line)
            return
        cuts, start = [len(self.line)], 0
        if split and not whole:
            cuts[:0] = _cuts(self.line, self.outline, (language or "en").replace("_", "-").partition("-")[0].lower())
        elif not whole:
            breaks = _LINE_BREAK.finditer(self.line)
            cuts[:0] = (match.end() for match in breaks if self.outline[match.start()].isspace())
        # A quotation of several sentences is parted from the words that lead into it, or follow it.
        parting = [
            span.start if span.role == "open" else span.end
            for span in self._starting.values()
            if span.kind == "bracket"
            and bisect_right(cuts, span.start) != bisect_right(cuts, (span.partner or span).start)
        ]
        for cut in sorted({*cuts, *parting}):
            if cut <= start:
                continue
            if bullets and (bullet := _BULLETS.match(self.line, start)) and self._is_edge(bullet.end()):
                start = bullet.end()
            if start < cut:
                yield self.trim(start, cut)
                start = cut

    def _is_edge(self, place: int) -> bool:
        return place in self._ending or self.outline[place - 1] != _WORD

    def trim(self, start: int, end: int) -> tuple[int, int]:
        """Without the white space and the marks at its ends, and the tags and brackets that do not pair within it."""
        while start < end:
            first, last = self._starting.get(start), self._ending.get(end)
            if self.outline[start].isspace() or self.line[start] in INVISIBLE:
                start += 1
            elif self.outline[end - 1].isspace() or self.line[end - 1] in INVISIBLE:
                end -= 1
            elif first and self._is_outside(first, start, end, last):
                start = first.end
            elif last and self._is_outside(last, start, end, first):
                end = last.start
            else:
                break
        return start, max(start, end)

    def _is_outside(self, span: Span, start: int, end: int, other_end: Span | None) -> bool:
        if span.partner:
            return span.partner is other_end or not start <= span.partner.start < end
        after_letter = self.outline[span.start - 1 : span.start].isalpha()
        return span.role == "mark" and not (is_single_quote(span) and after_letter)


def cut_points(text: str, starts: Sequence[int], limit: int) -> Iterator[int]:
    """Cuts that leave about `limit` tokens in each part, after punctuation or else at a space if the text has one."""

    def merit(token: int) -> tuple[bool, bool, int]:
        place = starts[token]
        at_space = text[place - 1 : place].isspace() or text[place : place + 1].isspace()
        return at_space, unicodedata.category(text[place - 1]).startswith("P"), token

    first = 0
    while len(starts) - first > limit:
        # In the second half of the allowed span; the latest of the best kind wins.
        first = max(range(first + (limit + 1) // 2, first + limit + 1), key=merit)
        yield starts[first]


def is_unspaced(text: str) -> bool:
    """Whether `text` ends in a script that is written without spaces, and has not been given any."""
    end = text[-8:].rstrip("”’\"'…)")
    return bool(end) and unicodedata.east_asian_width(end[-1]) in ("W", "F") and " " not in text[-8:]
