"""Puts a sentence's spans into one output of the network: each exactly once, and nothing like them besides."""

from functools import cached_property

import regex

from .marks import ALL_SLOTS, apply_case_marks, cased_characters, readable
from .masking import Masked
from .pairs import find_brackets, is_quote, is_single_quote, nested_alike, pair_up
from .placing import (
    Attention,
    Fragment,
    best_place,
    best_stretch,
    insert,
    owners,
    remove,
    stripped,
    substitute,
    text_of,
)
from .rules import TextRules
from .spans import LETTER, Span, find_spans, is_suspect
from .terms import pattern_of

_IN_WORD = regex.compile(rf"{LETTER}|\p{{N}}", regex.V1)
_SPELLED = ("name", "code", "unknown")  # the kinds that no pattern finds in an output
_SLOT = regex.compile(f"[{ALL_SLOTS}]")


def _pattern(span: Span) -> str:
    """What counts as the network's own copy of a span. It may write a number's separators in its language's way."""
    if span.kind == "term":
        return pattern_of(span.written)
    if span.kind != "number":
        return regex.escape(span.text)
    sign, *parts, unit = regex.split(r"(\p{N}+)", span.text)
    pattern = parts[0]
    for separator, digits in zip(parts[1::2], parts[2::2], strict=True):
        if separator in ".,'’" or separator.isspace():
            pattern += r"[.,'’\s]" if len(digits) == 3 else r"[.,]" if separator in ".," else r"\s"
        else:
            pattern += r"\s?" + {":": "[:h]", "-": "[-–]", "–": "[-–]"}.get(separator, separator) + r"\s?"
        pattern += digits
    before, after = r"(?<!\p{N}[.,:]?|\p{Sc}|(?<!\S)[-−])", r"(?![.,:]?\p{N}|\s\d{3}(?!\d))"
    return rf"{before}{regex.escape(sign)}{pattern}{after}" + (rf"\s?{regex.escape(unit[-1])}" if unit else "")


class Output:
    """One candidate on its way to text. `faults` says what the network got wrong, and `repair` mends it."""

    def __init__(
        self, masked: Masked, texts: list[str], rules: TextRules, bracketed: bool, given: bool = False
    ) -> None:
        """`texts` are those of its tokens, or else a text that is `given` by the user, and needs no check."""
        self.masked, self.rules, self._texts, self._kinds = masked, rules, texts, rules.found_in_outputs
        self._as_written: str | None = apply_case_marks("".join(texts)).strip()
        self.faults: list[str] = []  # the text of each span that was lost, moved or made up
        self.missing: list[Span] = []
        self.added: list[str] = []  # numbers that the network wrote beside the source's own
        self.lost: list[Span] = []  # those of the missing that the network was shown
        if not given and (masked.spans or bracketed or is_suspect(self._as_written)):
            self._check(bracketed)

    @cached_property
    def fragments(self) -> list[Fragment]:
        """Most outputs need no change, and so no fragments."""
        self._as_written = None
        steps = (step for step, text in enumerate(self._texts) for _ in text)
        characters = zip(cased_characters("".join(self._texts)), steps, strict=True)
        return stripped([Fragment(character, step) for cased, step in characters for character in cased])

    @property
    def text(self) -> str:
        return text_of(self.fragments) if self._as_written is None else self._as_written

    @property
    def has_words(self) -> bool:
        """Whether the network wrote anything but spans."""
        return bool(self._as_written) or any(fragment.text.strip() for fragment in self.fragments if not fragment.span)

    def _check(self, bracketed: bool) -> None:
        self._claim()
        self._check_contents()
        self.lost = [span for span in self.missing if self.masked.shown[span]]
        self.faults += [span.text for span in self.lost]
        self._replace_numbers()
        self._remove_strays()
        if bracketed and "bracket" in self.rules.kept:
            self._check_brackets()
        self._put_in_order()

    def _claim(self) -> None:
        """Find the spans among the fragments: by their slots, or as the network copied them."""
        masked, fragments = self.masked, self.fragments
        waiting: dict[str, list[Fragment]] = {}
        for fragment in fragments if masked.spans else ():
            if _SLOT.match(fragment.text):
                waiting.setdefault(fragment.text, []).append(fragment)
        # A term that is sought in the text may be part of a longer one.
        for span in sorted(masked.spans, key=lambda span: len(span.translation) * -(masked.shown[span] == span.text)):
            shown = masked.shown[span]
            if shown != span.text and waiting.get(shown):
                fragment = waiting[shown].pop(0)
                fragment.text, fragment.span = span.written, span
            elif shown != span.text or not self._claim_copy(span):
                self.missing.append(span)
        for place in reversed(
            [place for place, fragment in enumerate(fragments) if not fragment.span and _SLOT.match(fragment.text)]
        ):
            slot = fragments[place].text
            self.faults.append(next((span.text for span in masked.spans if masked.shown[span] == slot), readable(slot)))
            remove(fragments, place, place + 1)
        for span in masked.spans:
            # A short name may be a word of the other language too.
            alone = span.kind in _SPELLED and len(span.text) > 3 and masked.text.count(span.text) == 1
            while alone and (copy := self._find_copy(span)):
                self.faults.append(span.text)
                remove(fragments, *copy.span())

    def _check_contents(self) -> None:
        """A pair is placed anew if it has lost its other half or all of its words, or holds other spans than it did."""
        fragments = self.fragments
        places = {fragment.span: place for place, fragment in enumerate(fragments) if fragment.span}
        loose = [span for span in places if not span.partner]
        for first in (span for span in self.masked.spans if span.role == "open"):
            assert first.partner is not None
            start, end = places.get(first), places.get(first.partner)
            if start is not None and end is not None:
                had_words = _IN_WORD.search(self.masked.text, first.end, first.partner.start) and not any(
                    span.start == first.end and span.end == first.partner.start for span in self.missing
                )
                has_words = any(
                    fragment.span or _IN_WORD.match(fragment.text) for fragment in fragments[start + 1 : end]
                )
                same = all((first.start < s.start < first.partner.start) == (start < places[s] < end) for s in loose)
                if same and (has_words or not had_words):
                    continue
            self.missing += [span for span in (first, first.partner) if span in places]
        fragments[:] = [fragment for fragment in fragments if not (fragment.span and fragment.span in self.missing)]

    def _find_copy(self, span: Span) -> regex.Match[str] | None:
        pattern = _pattern(span)
        if span.kind in _SPELLED and not self._touches(span):
            pattern = rf"(?<!{LETTER}){pattern}(?!{LETTER})"
        return regex.search(
            pattern, "".join("\0" if fragment.span else fragment.text for fragment in self.fragments), regex.V1
        )

    def _claim_copy(self, span: Span) -> bool:
        if match := self._find_copy(span):
            self.fragments[match.start() : match.end()] = [
                Fragment(span.translation or match[0], self.fragments[match.start()].step, span)
            ]
        return bool(match)

    def _touches(self, span: Span) -> bool:
        text = self.masked.text
        return bool(_IN_WORD.match(text[span.start - 1 : span.start]) or _IN_WORD.match(text, span.end))

    def _strays(self) -> list[Span]:
        """What looks like a span in the network's own text, by fragment."""
        return find_spans("".join("\0" if fragment.span else fragment.text for fragment in self.fragments), self._kinds)

    def _replace_numbers(self) -> None:
        """A number that was copied wrongly shows where the right one belongs."""
        lost = [span for span in self.lost if span.kind == "number"]
        wrong = [span for span in self._strays() if span.kind == "number"] if lost else []
        for span, stray in reversed(list(zip(lost, wrong, strict=False))):
            self.fragments[stray.start : stray.end] = [Fragment(span.text, self.fragments[stray.start].step, span)]
            self.missing.remove(span)
        self.lost = [span for span in self.lost if span in self.missing]

    def _is_allowed(self, stray: Span) -> bool:
        """A corpus may write "seven" as 7, or "May" as 05. The escapes of tokenised text are only text,
        and the unknown token is no tag."""
        if stray.kind != "number":
            return stray.text in ("&apos;", "&quot;", "<unk>") and not any(
                s.text == stray.text for s in self.masked.spans
            )
        return self.rules.adds_numbers and not self.faults and not (self.missing and self._has_number())

    def _has_number(self) -> bool:
        return any(map(str.isdigit, self.masked.text))

    def _remove_strays(self) -> None:
        own = {span.text for span in self.masked.spans}
        while strays := [s for s in self._strays() if s.text in own or not self._is_allowed(s)]:
            for stray in reversed(strays):
                self.faults.append(stray.text.replace("\0", ""))
                remove(self.fragments, stray.start, stray.end)
        if self.rules.adds_numbers and not self.rules.from_training and self._has_number():
            self.added = [stray.text for stray in self._strays() if stray.kind == "number"]

    def _check_brackets(self) -> None:
        """If the network's brackets or quotation marks do not pair, or are gone, the source's replace them."""
        text = "".join("X" if fragment.span else fragment.text for fragment in self.fragments)
        theirs = [span for span in find_brackets(text) if not is_single_quote(span)]
        pair_up(theirs, text)
        for quotes in (False, True):
            own, given = ([s for s in side if is_quote(s) == quotes] for side in (theirs, self.masked.brackets))
            # Brackets within a word, as in "file(s)", need not come back.
            opening = [span for span in given if span.role == "open" and not self._follows_letter(span)]
            if all(span.partner for span in own) and (own or not opening):
                continue
            self.faults += [span.text for span in given or own]
            self.missing += [span for first in opening for span in (first, first.partner) if span]
            for span in own:
                self.fragments[span.start].text = ""
        for place in reversed([place for place, fragment in enumerate(self.fragments) if not fragment.text]):
            remove(self.fragments, place, place + 1)

    def _follows_letter(self, span: Span) -> bool:
        return bool(_IN_WORD.match(self.masked.text[span.start - 1 : span.start]))

    def _put_in_order(self) -> None:
        """Keep the places that the network chose, and deal the spans to them in the source's order."""
        placed = [fragment for fragment in self.fragments if fragment.span]
        if len(placed) < 2:
            return
        nesting = [fragment for fragment in placed if fragment.span and _nests(fragment.span)]
        unnumbered = [fragment for fragment in placed if fragment.span and fragment.span.unnumbered]
        for fragments in (nesting, unnumbered):
            spans = [fragment.span for fragment in fragments if fragment.span]
            ordered = sorted(spans, key=lambda span: span.start)
            if spans != ordered and not (fragments is nesting and nested_alike(ordered, spans)):
                self.faults += [span.text for span, other in zip(spans, ordered, strict=True) if span is not other]
                for fragment, span in zip(fragments, ordered, strict=True):
                    fragment.text, fragment.span = span.text, span

    def repair(self, attention: Attention, by_characters: bool) -> None:
        """Place the `missing` spans by attention: first the words, and then the pairs around them."""
        source, fragments = self.masked.text, self.fragments
        for span in sorted(self.missing, key=lambda span: (span.partner is not None, span.start)):
            if (
                span.kind == "term"
                and self.masked.shown[span] == span.text
                and substitute(fragments, span, source, attention)
            ):
                continue
            if span.partner is None:
                within_words = by_characters and self._touches(span)
                insert(fragments, best_place(fragments, span, source, attention, within_words), span, source)
            elif span.role == "open":
                start, end = best_stretch(fragments, span.end, span.partner.start, source, attention, span)
                insert(fragments, end, span.partner, source)
                insert(fragments, min(start, end - 1) if end else 0, span, source)
        self._put_in_order()

    def finish(self) -> None:
        """Space the spans so that each still reads as itself."""
        if self._as_written is not None:
            return
        if any(fragment.span for fragment in self.fragments):
            self._space()
            while self._separate():
                pass
        self.fragments[:] = stripped(self.fragments)

    def _space(self) -> None:
        """A pair hugs what it hugged in the source, and no span runs into a word that it did not touch."""
        source, spaced = self.masked.text, list[Fragment]()
        for fragment in self.fragments:
            last = spaced[-1] if spaced else Fragment(" ")
            left, right = last.span, fragment.span
            after_left = source[left.end : left.end + 1] if left else ""
            before_right = source[right.start - 1 : right.start] if right else ""
            hugs = left and left.role == "open" and not after_left.isspace()
            if fragment.text.isspace() and (hugs or last.text == fragment.text):
                continue
            if right and right.role == "close" and spaced and last.text.isspace() and not before_right.isspace():
                spaced.insert(-1, fragment)
                continue
            if (left or right) and not last.text.isspace() and not fragment.text.isspace():
                meet = _wordlike(last, -1) and _wordlike(fragment, 0)
                touched = left.end == right.start if left and right else _IN_WORD.match(after_left or before_right)
                apart = (right and right.role == "close" and before_right.isspace()) or (meet and not touched)
                spaced += [Fragment(" ")] * bool(apart)
            spaced.append(fragment)
        self.fragments[:] = spaced

    def _separate(self) -> bool:
        """Part one span from text that makes it read as another, such as "12" before ".5". False if there is none."""
        fragments, text = self.fragments, text_of(self.fragments)
        fragment_at = owners(fragments)
        for found in find_spans(text, self._kinds):
            first, last = fragment_at[found.start], fragment_at[found.end - 1]
            run = fragments[first : last + 1]
            spans = [fragment.span for fragment in run if fragment.span]
            if len(run) == 1 or not spans or found.text in self.masked.text:
                continue
            for place in range(last, first, -1):
                if any(fragment.span for fragment in fragments[place - 1 : place + 1]) and not any(
                    fragment.text.isspace() for fragment in fragments[place - 1 : place + 1]
                ):
                    fragments.insert(place, Fragment(" "))
                    return True
            if any(not fragment.span and not fragment.text.isspace() for fragment in run):
                fragments[first : last + 1] = [fragment for fragment in run if fragment.span or fragment.text.isspace()]
                return True
        return False


def _nests(span: Span) -> bool:
    return span.kind == "bracket" or (span.kind == "tag" and span.tag()[1] != "void")


def _wordlike(fragment: Fragment, edge: int) -> bool:
    return (
        fragment.span.role in ("word", "number", "time") if fragment.span else bool(_IN_WORD.match(fragment.text[edge]))
    )
