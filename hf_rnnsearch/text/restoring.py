"""Puts a sentence's spans into one output of the network: each exactly once, and nothing like them besides."""

from collections.abc import Iterator

import regex

from .characters import LETTER
from .marks import ALL_SLOTS, apply_case_marks, cased_characters, readable
from .masking import Masked
from .numerals import CURRENCY_NAMES, IN_WORDS, same_numbers
from .pairs import find_brackets, is_quote, is_single_quote, nested_alike, pair_up
from .placing import Attention, Fragment, best_place, best_stretch, insert, remove, stripped, substitute, text_of
from .rules import TextRules
from .signs import Sign, dropped_symbols, find_signs, may_have_signs
from .spacing import IN_WORD, spaced
from .spans import Span, blanked
from .terms import pattern_of

_SPELLED = ("name", "code", "kept", "unknown")  # the kinds that have no sign in an output
_SLOTS = frozenset(ALL_SLOTS)
_LETTER = regex.compile(LETTER, regex.V1)
_DATE = regex.compile(r"\d\d?, \d{4}\b")
_LIST_COMMA, _LIST_WORD = regex.compile(r"[,;]\s"), regex.compile(r",?\s\p{L}{1,3}\s")


class Output:
    """One candidate on its way to text. `check` finds what the network got wrong, and `repair` mends it."""

    def __init__(self, masked: Masked, texts: list[str], rules: TextRules) -> None:
        """`texts` are those of its tokens."""
        self.masked, self.rules, self._texts = masked, rules, texts
        self._as_written: str | None = apply_case_marks("".join(texts)).strip()
        self._fragments: list[Fragment] = []
        self.faults: list[str] = []  # the text of each span that was lost, moved or made up
        self.missing: list[Span] = []
        self.lost: list[Span] = []  # those of the missing that the network was shown
        self._unnamed: list[Span] = []  # amounts whose currency the network left out
        self.added: list[str] = []  # numbers that the network wrote beside the source's own
        self.dropped: list[str] = []  # symbols of the source that are in no span, and that the network left out

    @property
    def harm(self) -> int:
        """What candidates are ranked by first."""
        return len(self.faults) + len(self.dropped)

    @property
    def fragments(self) -> list[Fragment]:
        """Most outputs need no change, and so no fragments."""
        if self._as_written is not None:
            self._as_written = None
            steps = [step for step, text in enumerate(self._texts) for _ in text]
            characters = zip(cased_characters("".join(self._texts)), steps, strict=True)
            self._fragments = stripped([Fragment(character, step) for cased, step in characters for character in cased])
        return self._fragments

    @property
    def text(self) -> str:
        return text_of(self._fragments) if self._as_written is None else self._as_written

    @property
    def has_words(self) -> bool:
        """Whether the network wrote anything but spans."""
        return bool(self._as_written) or any(fragment.text.strip() for fragment in self.fragments if not fragment.span)

    def _unclaimed(self, filler: str = "\0") -> str:
        """The network's own text, with one character for each fragment."""
        if self._as_written is not None:
            return self._as_written
        return "".join([filler if fragment.span else fragment.text for fragment in self._fragments])

    def check(self, bracketed: bool, symbols: list[str]) -> None:
        """`bracketed` is whether the line has brackets, and `symbols` are those of the source that are in no span."""
        if symbols and "code" in self.rules.kept:
            self.dropped = dropped_symbols(symbols, self.text)
        if not (self.masked.spans or bracketed or may_have_signs(self.text)):
            return
        self._claim()
        self.lost = [span for span in self.missing if self.masked.shown[span] and not self.masked.has_stand_in(span)]
        self.faults += [span.text for span in self.lost]
        self._replace_numbers()
        self._remove_strays()
        self._check_contents()
        if self._put_in_order():
            self._check_contents()
        if bracketed and "bracket" in self.rules.kept:
            self._check_brackets()
        amounts = [span for span in self.masked.spans if span.currency]
        self._unnamed = [span for span in amounts if not CURRENCY_NAMES[span.currency[-1]].search(self._unclaimed())]
        self.faults += [span.currency for span in self._unnamed]

    def _claim(self) -> None:
        """Find the spans among the fragments: by their slots, or as the network copied them."""
        masked, fragments = self.masked, self.fragments
        waiting: dict[str, list[Fragment]] = {}
        for fragment in [fragment for fragment in fragments if fragment.text in _SLOTS]:
            waiting.setdefault(fragment.text, []).append(fragment)
        # A span that is sought in the text may be part of a longer one.
        for span in sorted(masked.spans, key=lambda span: -len(span.written) if masked.shown[span] == span.text else 0):
            shown = masked.shown[span]
            if shown != span.text and waiting.get(shown):
                fragment = waiting[shown].pop(0)
                fragment.text, fragment.span = span.written, span
            elif shown != span.text or not self._claim_copy(span):
                self.missing.append(span)
        unused = [place for place, fragment in enumerate(fragments) if fragment.text in _SLOTS and not fragment.span]
        for place in reversed(unused):
            slot = fragments[place].text
            self.faults.append(next((span.text for span in masked.spans if masked.shown[span] == slot), readable(slot)))
            remove(fragments, place, place + 1)
        for span in masked.spans:
            # A short name may be a word of the other language too.
            alone = span.kind in _SPELLED and len(span.text) > 3 and masked.text.count(span.text) == 1
            while alone and (copy := self._find_copy(span)):
                self.faults.append(span.text)
                remove(fragments, *copy)

    def _check_contents(self) -> None:
        """A pair is placed anew if it has lost its other half or all of its words, or holds other spans than it did."""
        if not (openings := [span for span in self.masked.spans if span.role == "open"]):
            return
        fragments = self.fragments
        places = {fragment.span: place for place, fragment in enumerate(fragments) if fragment.span}
        loose = [span for span in places if not span.partner]
        for first in openings:
            assert first.partner is not None
            start, end = places.get(first), places.get(first.partner)
            if start is not None and end is not None:
                has_words = any(fragment.is_word for fragment in fragments[start + 1 : end])
                same = all(first.holds(span) == (start < places[span] < end) for span in loose)
                if same and (has_words or not self.masked.words_within(first)):
                    continue
            self.missing += (halves := [span for span in (first, first.partner) if span in places])
            self.faults += [span.text for span in halves]
        fragments[:] = [fragment for fragment in fragments if not (fragment.span and fragment.span in self.missing)]

    def _find_copy(self, span: Span) -> tuple[int, int] | None:
        """Where the network wrote the span out. It may write a number in its language's way."""
        text = self._unclaimed()
        if span.kind == "number":
            return next(same_numbers(span.text, text, span.is_day), None)
        if span.kind == "term":
            match = regex.search(pattern_of(span.written), text, regex.V1)
            return match.span() if match else None
        start = text.find(span.text)
        while start >= 0:
            end = start + len(span.text)
            is_in_word = _LETTER.match(text[start - 1 : start]) or _LETTER.match(text, end)
            if not is_in_word or span.kind not in _SPELLED or self._touches(span):
                return start, end
            start = text.find(span.text, start + 1)
        return None

    def _claim_copy(self, span: Span) -> bool:
        if copy := self._find_copy(span):
            written = self.fragments[slice(*copy)]
            # Where the convention is unknown, the network's separators stand, unless it has left one out.
            is_alike = span.kind == "number" and not span.translation and len(written) >= len(span.text)
            self.fragments[slice(*copy)] = [
                Fragment(text_of(written) if is_alike else span.written, written[0].step, span)
            ]
        return copy is not None

    def _touches(self, span: Span) -> bool:
        text = self.masked.text
        return bool(IN_WORD.match(text[span.start - 1 : span.start]) or IN_WORD.match(text, span.end))

    def _strays(self) -> list[Sign]:
        """What looks like a span in the network's own text, by fragment."""
        return find_signs(self._unclaimed(), self.rules.kept)

    def _replace_numbers(self) -> None:
        """A number that was copied wrongly shows where the right one belongs."""
        lost = [span for span in self.lost if span.kind == "number"]
        wrong = [span for span in self._strays() if span.kind == "number"] if lost else []
        for span, stray in reversed(list(zip(lost, wrong, strict=False))):
            self.fragments[stray.start : stray.end] = [Fragment(span.written, self.fragments[stray.start].step, span)]
            self.missing.remove(span)
        self.lost = [span for span in self.lost if span in self.missing]

    def _is_allowed(self, stray: Sign) -> bool:
        """A corpus may write "seven" as 7. The escapes of tokenised text are only text, and `<unk>` is no tag."""
        if any(span.text == stray.text for span in self.masked.spans):
            return False
        if stray.kind != "number":
            return stray.text in ("&apos;", "&quot;", "<unk>") or stray.text in blanked(
                self.masked.text, self.masked.spans
            )
        may_add = self.rules.adds_numbers or IN_WORDS.search(self.masked.text) is not None
        return may_add and not self.faults and not (self.missing and self._has_number())

    def _has_number(self) -> bool:
        return any(map(str.isdigit, self.masked.text))

    def _remove_strays(self) -> None:
        while strays := [stray for stray in self._strays() if not self._is_allowed(stray)]:
            for stray in reversed(strays):
                self.faults.append(stray.text.replace("\0", ""))
                remove(self.fragments, stray.start, stray.end)
        if self.rules.adds_numbers and not self.rules.from_training and self._has_number():
            self.added = [stray.text for stray in self._strays() if stray.kind == "number"]

    def _check_brackets(self) -> None:
        """If the network's brackets or quotation marks do not pair, or are gone, the source's replace them."""
        text = self._unclaimed("X")
        theirs = [span for span in find_brackets(text) if not is_single_quote(span)]
        pair_up(theirs, text)
        for quotes in (False, True):
            written, given = ([s for s in side if is_quote(s) == quotes] for side in (theirs, self.masked.brackets))
            # Brackets within a word, as in "file(s)", need not come back.
            opening = [span for span in given if span.role == "open" and not self._follows_letter(span)]
            if all(span.partner for span in written) and (written or not opening):
                continue
            self.faults += [span.text for span in given or written]
            self.missing += [span for first in opening for span in (first, first.partner) if span]
            for span in written:
                self.fragments[span.start].text = ""
        for place in reversed([place for place, fragment in enumerate(self.fragments) if not fragment.text]):
            remove(self.fragments, place, place + 1)

    def _follows_letter(self, span: Span) -> bool:
        return bool(IN_WORD.match(self.masked.text[span.start - 1 : span.start]))

    def _put_in_order(self) -> bool:
        """Deal the spans, in the source's order, to the places that the network chose. True if any moved."""
        placed, faults = [fragment for fragment in self.fragments if fragment.span], len(self.faults)
        if len(placed) < 2:
            return False
        nesting = [fragment for fragment in placed if fragment.span and _nests(fragment.span)]
        unnumbered = [fragment for fragment in placed if fragment.span and fragment.span.unnumbered]
        lists = [[fragment for fragment in placed if fragment.span in each] for each in _number_lists(self.masked)]
        for fragments in (nesting, unnumbered, *lists):
            spans = [fragment.span for fragment in fragments if fragment.span]
            ordered = sorted(spans, key=lambda span: span.start)
            if spans != ordered and not (fragments is nesting and nested_alike(ordered, spans)):
                self.faults += [span.text for span, other in zip(spans, ordered, strict=True) if span is not other]
                for fragment, span in zip(fragments, ordered, strict=True):
                    fragment.text, fragment.span = span.written, span
        return len(self.faults) > faults

    def repair(self, attention: Attention, by_characters: bool) -> None:
        """Place the `missing` spans by attention: first the words, and then the pairs around them."""
        source, fragments = self.masked.text, self.fragments
        for span in sorted(self.missing, key=lambda span: (span.partner is not None, span.start)):
            is_translated = span.kind == "term" or self.masked.has_stand_in(span)
            if is_translated and self.masked.is_spelled(span) and substitute(fragments, span, attention):
                continue
            if span.partner is None:
                within_words = by_characters and self._touches(span)
                insert(fragments, best_place(fragments, span, source, attention, within_words), span, source)
            elif span.role == "open":
                words = self.masked.words_within(span)
                start, end = best_stretch(fragments, span.end, span.partner.start, attention, span, wordless=not words)
                if start == end and span.kind == "tag":  # an empty link would be lost, so it gets the source's words
                    fragments[start:start] = map(Fragment, words)
                    end += len(words)
                insert(fragments, end, span.partner, source)
                insert(fragments, start, span, source)
        self._put_in_order()

    def finish(self) -> None:
        if self._as_written is None:
            for fragment in self._fragments:
                if fragment.span and fragment.span in self._unnamed:
                    fragment.text = fragment.span.currency + fragment.text
            has_spans = any(fragment.span for fragment in self._fragments)
            self._fragments = stripped(spaced(self._fragments, self.masked.text) if has_spans else self._fragments)


def _nests(span: Span) -> bool:
    return span.kind == "bracket" or (span.kind == "tag" and span.side != "void")


def _number_lists(masked: Masked) -> Iterator[list[Span]]:
    """Each run of three numbers or more, such as "1, 2 and 3". Two may be a date, whose order may change."""
    runs, is_closed = list[list[Span]](), True
    for span in (span for span in masked.spans if span.kind == "number"):
        gap = masked.text[runs[-1][-1].end : span.start] if not is_closed else ""
        is_closed = bool(_LIST_WORD.fullmatch(gap))
        if is_closed or _LIST_COMMA.fullmatch(gap):
            runs[-1].append(span)
        else:
            runs.append([span])
    for run in runs:
        text = masked.text[run[0].start : run[-1].end]
        if ", " in text and (len(run) > 2 or ", " in run[0].text) and not _DATE.match(text):
            yield run
