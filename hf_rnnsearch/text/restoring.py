"""Puts a sentence's spans into one output of the network: each exactly once, and nothing like them besides."""

from collections import Counter
from collections.abc import Collection, Iterator

import regex

from .marks import ALL_SLOTS, apply_marks, cased_characters, readable
from .masking import Masked
from .numerals import CURRENCY_NAMES, IN_WORDS
from .pairs import find_brackets, is_quote, is_single_quote, pair_up
from .placing import Attention, Fragment, best_place, best_stretch, insert, remove, stripped, substitute, text_of
from .rules import TextRules
from .signs import MAY_HAVE_SIGN, find_signs
from .spacing import spaced
from .spans import IN_WORD, SPELLED_KINDS, Span, blanked, find_copy

_SLOTS = frozenset(ALL_SLOTS)
_LIST = regex.compile(r"\0++(?:[,;]\s\0++)*+(?:,?\s\p{L}{1,3}\s\0++)?")
_ITEM, _DATE = regex.compile(r"\d\S*"), regex.compile(r"\d\d?, \d{4}\b")


class Output:
    """One candidate on its way to text. `check` finds what the network got wrong, and `repair` mends it."""

    def __init__(self, masked: Masked, texts: list[str], rules: TextRules) -> None:
        """`texts` are those of its tokens."""
        self.masked, self.rules, self._texts = masked, rules, texts
        self._as_written: str | None = apply_marks("".join(texts)).strip()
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
            self.dropped = list(Counter(symbols) - Counter(self.text))
        if not (self.masked.spans or bracketed or MAY_HAVE_SIGN.search(self.text)):
            return
        self._claim()
        self.lost = [span for span in self.missing if self.masked.shown[span] and not self.masked.has_stand_in(span)]
        self.faults += [span.text for span in self.lost]
        self._replace_numbers()
        self._remove_strays()
        self._put_in_order()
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
            elif (shown != span.text or not self._claim_copy(span)) and not span.is_apostrophe:
                self.missing.append(span)
        unused = [place for place, fragment in enumerate(fragments) if fragment.text in _SLOTS and not fragment.span]
        for place in reversed(unused):
            slot = fragments[place].text
            self.faults.append(next((span.text for span in masked.spans if masked.shown[span] == slot), readable(slot)))
            remove(fragments, place, place + 1)
        for span in masked.spans:
            # A short name may be a word of the other language too.
            alone = span.kind in SPELLED_KINDS and len(span.text) > 3 and masked.text.count(span.text) == 1
            while alone and (copy := self._find_copy(span)):
                self.faults.append(span.text)
                remove(fragments, *copy)

    def _check_contents(self) -> None:
        """A pair is placed anew if it has lost its other half or all of its words, or holds other spans than it did."""
        if not (openings := [span for span in self.masked.spans if span.role == "open"]):
            return
        fragments = self.fragments
        places = {fragment.span: place for place, fragment in enumerate(fragments) if fragment.span}
        for first in openings:
            assert first.partner is not None
            if first in places and first.partner in places and _holds_the_same(first, places):
                inside = fragments[places[first] : places[first.partner]]
                if any(fragment.is_word for fragment in inside) or not self.masked.words_within(first):
                    continue
            self.missing += (halves := [span for span in (first, first.partner) if span in places])
            self.faults += [span.text for span in halves]
        fragments[:] = [fragment for fragment in fragments if not (fragment.span and fragment.span in self.missing)]

    def _find_copy(self, span: Span) -> tuple[int, int] | None:
        return find_copy(span, self._unclaimed(), span.kind != "term" and span.touches_word(self.masked.text))

    def _claim_copy(self, span: Span) -> bool:
        if copy := self._find_copy(span):
            written = self.fragments[slice(*copy)]
            # Where the convention is unknown, the network's separators stand, unless it has left one out.
            is_alike = span.kind == "number" and not span.translation and len(written) >= len(span.text)
            self.fragments[slice(*copy)] = [
                Fragment(text_of(written) if is_alike else span.written, written[0].step, span)
            ]
        return copy is not None

    def _replace_numbers(self) -> None:
        """A number that was copied wrongly shows where the right one belongs."""
        lost = [span for span in self.lost if span.kind == "number"]
        signs = find_signs(self._unclaimed(), self.rules.kept) if lost else []
        wrong = [sign.span() for sign in signs if sign.lastgroup == "number"]
        for span, (start, end) in reversed(list(zip(lost, wrong, strict=False))):
            self.fragments[start:end] = [Fragment(span.written, self.fragments[start].step, span)]
            self.missing.remove(span)
            self.lost.remove(span)

    def _is_allowed(self, stray: regex.Match[str]) -> bool:
        """A corpus may write "seven" as 7. The escapes of tokenised text are only text, and `<unk>` is no tag."""
        source, spans = self.masked.text, self.masked.spans
        if any(span.text == stray[0] for span in spans):
            return False
        if stray.lastgroup != "number":
            return stray[0] in ("&apos;", "&quot;", "<unk>") or stray[0] in blanked(source, spans)
        may_add = self.rules.adds_numbers or IN_WORDS.search(source) is not None
        return may_add and not self.faults and not (self.missing and any(map(str.isdigit, source)))

    def _remove_strays(self) -> None:
        """Take out what looks like a span in the network's own text."""
        while True:
            signs = find_signs(self._unclaimed(), self.rules.kept)
            if not (strays := [sign for sign in signs if not self._is_allowed(sign)]):
                break
            for stray in reversed(strays):
                self.faults.append(stray[0].replace("\0", ""))
                remove(self.fragments, *stray.span())
        if self.rules.adds_numbers and not self.rules.from_training and any(map(str.isdigit, self.masked.text)):
            self.added = [sign[0] for sign in signs if sign.lastgroup == "number"]

    def _check_brackets(self) -> None:
        """If the network's brackets or quotation marks do not pair, or are gone, the source's replace them."""
        source, text = self.masked.text, self._unclaimed("X")
        theirs = [span for span in find_brackets(text) if not is_single_quote(span)]
        pair_up(theirs, text)
        for quotes in (False, True):
            written, given = ([s for s in side if is_quote(s) == quotes] for side in (theirs, self.masked.brackets))
            # Brackets within a word, as in "file(s)", need not come back.
            opening = [span for span in given if span.role == "open" and not IN_WORD.match(source[: span.start][-1:])]
            if all(span.partner for span in written) and (written or not opening):
                continue
            self.faults += [span.text for span in given or written]
            self.missing += [span for first in opening for span in (first, first.partner) if span]
            for span in written:
                self.fragments[span.start].text = ""
        for place in reversed([place for place, fragment in enumerate(self.fragments) if not fragment.text]):
            remove(self.fragments, place, place + 1)

    def _put_in_order(self) -> None:
        """Deal the spans, in the source's order, to the places that the network chose."""
        placed = {fragment.span: fragment for fragment in self.fragments if fragment.span}
        if len(placed) < 2:
            return
        nesting = [span for span in placed if _nests(span)]
        groups = [[] if _nests_as_in_source(nesting) else nesting, [span for span in placed if span.unnumbered]]
        for spans in (*groups, *_number_lists(self.masked, placed)):
            for span, due in zip(spans, sorted(spans, key=lambda span: span.start), strict=True):
                if span is not due:
                    placed[span].text, placed[span].span = due.written, due
                    self.faults.append(span.text)

    def repair(self, attention: Attention, by_characters: bool) -> None:
        """Place the `missing` spans by attention: first the words, and then the pairs around them."""
        source, fragments = self.masked.text, self.fragments
        for span in sorted(self.missing, key=lambda span: (span.partner is not None, span.start)):
            is_translated = span.kind == "term" or self.masked.has_stand_in(span)
            if is_translated and self.masked.is_spelled(span) and substitute(fragments, span, attention):
                continue
            if span.partner is None:
                within_words = by_characters and span.touches_word(source)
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
            placed = {fragment.span: fragment for fragment in self._fragments if fragment.span}
            for span in self._unnamed:
                placed[span].text = span.currency + placed[span].text
            self._fragments = stripped(spaced(self._fragments, self.masked.text) if placed else self._fragments)


def _nests(span: Span) -> bool:
    return span.kind == "bracket" or (span.kind == "tag" and span.side != "void")


def _nests_as_in_source(spans: list[Span]) -> bool:
    """Whether each pair is whole, and holds just the tags and brackets that it did. Then pairs may change places."""
    places = {span: place for place, span in enumerate(spans)}
    return all(span.partner in places for span in spans) and all(
        _holds_the_same(span, places) for span in spans if span.role == "open"
    )


def _holds_the_same(pair: Span, places: dict[Span, int]) -> bool:
    start, end = places[pair], places[pair.partner or pair]
    return start < end and all(pair.holds(span) == (start < place < end) for span, place in places.items())


def _number_lists(masked: Masked, placed: Collection[Span]) -> Iterator[list[Span]]:
    """Each run of three numbers or more, such as "1, 2 and 3". Two may be a date, whose order may change."""
    if sum(span.kind == "number" for span in placed) < 2:
        return
    outline = blanked(masked.text, masked.spans, lambda span: "\0" if span.kind == "number" else "\1")
    for start, end in (match.span() for match in _LIST.finditer(outline)):
        items = masked.text[start:end]
        if ", " in items and len(_ITEM.findall(items)) > 2 and not _DATE.match(items):
            yield [span for span in placed if start <= span.start < end]
