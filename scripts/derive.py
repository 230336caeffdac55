"""Derive the bundled model's corpus from Tatoeba's English and French pairs.

Tatoeba has whole sentences, and hardly a number, a placeholder or a tag. Word links turn some of its pairs into the
text that it lacks: words, phrases, headings, and sentences with such spans.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import regex
from bundling.linking import Linked, link_words

from hf_rnnsearch import read_corpus

Pair = tuple[str, str]


def _words(text: str) -> set[str]:
    return set(text.split())


_NUMBERS = _words("two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty")
_DETERMINERS = _words("a an the my your his her our their this these those some")
_FRENCH_DETERMINERS = _words(
    "un une le la les l' mon ma mes ton ta tes votre vos son sa ses notre nos leur leurs ce cet cette ces des du"
)
_FRENCH_PLURALS = _words("les mes tes vos ses nos leurs ces des de quelques")
_PREPOSITIONS = _words("in on at with for from to of by without after before")
_COMMON_NAMES = {"Tom", "Mary", "John", "Boston", "Australia", "Japan", "Tokyo", "Paris", "London"}
_TIME = re.compile(r"\b\d{1,2}:\d\d\b")
_FRENCH_TIME = re.compile(
    r"\b\d{1,2} ?(?:h|heures?|:) ?\d\d\b|\b\w+(?:-\w+)? heures? (?:et demie|et quart|trente|quinze)\b"
)
_HOUR = re.compile(r"(?<=\b[Aa]t )(\w+)(?: o'clock)?(?=[.?]| (?:in|on|every|tomorrow|this)\b)")
_FRENCH_HOUR = re.compile(r"\b[\w-]+ heures\b")


def tidy(french: str) -> str:
    """One apostrophe, and one kind of space, where Tatoeba has several that split the model's probability."""
    text = " ".join(french.replace("’", "'").replace("\u200b", "").split())
    return re.sub(r"(?<=\w) ?([?!])", r" \1", text)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


class Deriver:
    """Makes new pairs from linked ones."""

    def __init__(self, pairs: list[Linked], seed: int) -> None:
        self.pairs, self.rng = pairs, random.Random(seed)
        self.counts = Counter(word for pair in pairs for word in pair.words[0])
        after = Counter(
            b for pair in pairs for a, b in zip(pair.words[0], pair.words[0][1:], strict=False) if a in _DETERMINERS
        )
        self.nouns = {word for word, count in after.items() if count > 0.3 * self.counts[word] and word.isalpha()}
        # How each word is written within a sentence.
        self.spellings: list[dict[str, str]] = []
        for side in (0, 1):
            within = Counter(pair.text(side, i, i + 1) for pair in pairs for i in range(1, len(pair.words[side])))
            self.spellings.append({form.lower(): form for form, _ in reversed(within.most_common())})

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def word_list(self) -> Iterator[Pair]:
        """Each word with its commonest translation, in both cases, and more often for a common word."""
        found: dict[str, Counter[str]] = {}
        for pair in self.pairs:
            for i, word in enumerate(pair.words[0]):
                if word.isalpha() and (other := pair.counterpart(i, i + 1)) and other[1] - other[0] <= 3:
                    found.setdefault(word, Counter())[self._uncapitalised(pair, 1, *other)] += 1
        for word, translations in found.items():
            ((french, count),) = translations.most_common(1)
            if (
                count >= max(2, 0.1 * self.counts[word])
                and len(word) > 1
                and regex.fullmatch(r"[\p{L}' -]+\p{L}", french)
            ):
                english = self.spellings[0].get(word, word)
                forms = [
                    (english, french if english.islower() or french.lower() in self.spellings[1] else _capital(french))
                ]
                forms += [(_capital(english), _capital(french))] * english.islower()
                yield from forms * (1 + (count >= 5) + (count >= 20))
                if word in self.nouns and not word.endswith("s") and self.chance(0.4):  # a label, such as "Page 4"
                    number = self._digits()
                    yield f"{_capital(english)} {number}", f"{_capital(french)} {number}"

    def _uncapitalised(self, pair: Linked, side: int, start: int, end: int) -> str:
        text, first = pair.text(side, start, end), pair.words[side][start]
        return text if start else self.spellings[side].get(first, first) + text[len(first) :]

    def _phrases(self, pair: Linked, most: int) -> list[tuple[int, int, int, int]]:
        """Phrases that end in a noun, and whose words link only to each other."""
        words, found = pair.words[0], []
        for start, first in enumerate(words):
            if first not in _DETERMINERS and first not in _PREPOSITIONS:
                continue
            for end in range(start + 2, min(start + most, len(words)) + 1):
                whole = words[end - 1] in self.nouns and not any(
                    following in self.nouns or following == "'s" for following in words[end : end + 1]
                )
                whole = whole and "".join(words[start:end]).isalpha()
                if (
                    whole
                    and pair.is_linked(start)
                    and pair.is_linked(end - 1)
                    and (other := pair.counterpart(start, end))
                ):
                    found.append((start, end, *other))
        return found

    def fragment(self, pair: Linked) -> Iterator[Pair]:
        """A phrase on its own, as a label or a heading."""
        if phrases := self._phrases(pair, 5):
            start, end, first, last = max(self.rng.choices(phrases, k=2), key=lambda p: p[1] - p[0])
            bare = pair.words[0][start] in _DETERMINERS and pair.words[1][first] in _FRENCH_DETERMINERS
            if end - start > 2 or self.chance(0.35):
                skip = bare and end - start > 2 and last - first > 1 and self.chance(0.4)
                sides = (
                    self._uncapitalised(pair, 0, start + skip, end),
                    self._uncapitalised(pair, 1, first + skip, last),
                )
                yield (_capital(sides[0]), _capital(sides[1])) if self.chance(0.5) else sides

    def _digits(self) -> str:
        number = self.rng.choice([self.rng.randint(2, 20), self.rng.randint(2, 99), self.rng.randint(100, 999)])
        return "%d" if self.chance(0.1) else "{count}" if self.chance(0.15) else str(number)

    def with_spans(self, pair: Linked, names: float, nouns: float) -> Pair | None:
        """With digits for its numbers and some plurals, and placeholders for some of its names and noun phrases."""
        edits, words = list[tuple[int, int, int, int, str]](), pair.words[0]
        for i, word in enumerate(words):
            other = pair.counterpart(i, i + 1)
            compound = {"-", "hundred", "thousand"} & set(words[max(0, i - 1) : i + 2])
            if other and word in _NUMBERS and not compound and re.fullmatch(r"[\w-]+", pair.text(1, *other)):
                edits.append((i, i + 1, *other, self._digits()))
            elif other and pair.text(0, i, i + 1) in _COMMON_NAMES and other[1] - other[0] == 1 and self.chance(names):
                edits.append((i, i + 1, *other, f"{{name{len(edits)}}}"))
        for start, end, first, last in self._phrases(pair, 3):
            whole = words[start] in _DETERMINERS and pair.words[1][first] in _FRENCH_DETERMINERS - {"des", "du"}
            if not all(end <= e[0] or e[1] <= start for e in edits):
                continue
            plural = pair.words[1][first] in _FRENCH_PLURALS and words[end - 1].endswith("s") and last - first > 1
            countable = plural and words[start] in _DETERMINERS and _NUMBERS.isdisjoint(words[start:end])
            if countable and self.chance(0.6 if end - start > 2 else 0.1):  # "the old books" becomes "12 old books"
                edits.append((start, start + 1, first, first + 1, self._digits()))
            # After "in", a slot is most often a town, which French does not put after "dans".
            elif whole and self.chance(nouns) and words[start - 1] != "in":
                edits.append((start, end, first, last, f"{{name{len(edits)}}}"))
        return pair.edited(edits) if edits else None

    def with_tags(self, pair: Linked) -> Pair | None:
        """With one to three pairs of tags, each around words and their translation."""
        words, taken = pair.words[0], list[tuple[int, int, int, int]]()
        for _ in range(self.rng.choice([1, 1, 2, 3, 5])):
            start = self.rng.randrange(len(words))
            end = min(start + self.rng.choice([1, 1, 1, 2, 2, 3, 4]), len(words))
            edges = (
                words[start].isalnum()
                and words[end - 1].isalnum()
                and pair.is_linked(start)
                and pair.is_linked(end - 1)
            )
            if edges and not "".join(words[end : end + 1]).startswith("'") and (other := pair.counterpart(start, end)):
                apart = all((end <= t[0] or t[1] <= start) and (other[1] <= t[2] or t[3] <= other[0]) for t in taken)
                taken += [(start, end, *other)] * apart
        edits = [
            (*place, f"<{tag}>{{}}</{tag}>") for place, tag in zip(taken, ("b", "i", "u", "em", "a"), strict=False)
        ]
        return pair.edited(edits) if edits else None

    def with_times(self, english: str, french: str) -> Iterator[Pair]:
        """A time of day is copied, where Tatoeba writes it in several French ways."""
        if len(_TIME.findall(english)) == 1 == len(_FRENCH_TIME.findall(french)):
            for _ in range(6):
                time = self._time()
                yield _TIME.sub(time, english), _FRENCH_TIME.sub(time, french)
        elif (hour := _HOUR.search(english)) and hour[1] in _NUMBERS and len(_FRENCH_HOUR.findall(french)) == 1:
            for _ in range(4):
                time = self._time()
                yield english.replace(hour[0], time), _FRENCH_HOUR.sub(time, french)

    def _time(self) -> str:
        return f"{self.rng.randint(1, 12)}:{self.rng.randrange(0, 60, 5):02}"

    def open_ended(self, english: str, french: str) -> Pair:
        """Without final punctuation, and perhaps without a capital, as people type."""
        if not (english[-1] in ".!" and french[-1] in ".!"):
            return english, french
        english, french = english.rstrip(".! "), french.rstrip(".! ")
        first = re.split(r"\W", english)[0].lower()
        if self.spellings[0].get(first, "").islower() and french[:3] != "Tom" and self.chance(0.3):
            return english[0].lower() + english[1:], french[0].lower() + french[1:]
        return english, french

    def derive(self) -> Iterator[Pair]:
        yield from self.word_list()
        for pair in self.pairs:
            english, french = pair.texts
            yield from self.with_times(english, french)
            yield from self.fragment(pair) if self.chance(0.4) else ()
            masked = self.with_spans(pair, names=0.3, nouns=0.08)
            changed = masked or (self.with_tags(pair) if self.chance(0.09) else None)
            if changed:
                yield self.open_ended(*changed) if self.chance(0.08) else changed
            if len(english.split()) <= 2:
                yield self.open_ended(english, french)
            # Digits for words would teach the model to make numbers up.
            invents = len(re.findall(r"\d", french)) > len(re.findall(r"\d", english))
            # A sentence that was changed only a little stands for itself.
            if not invents and (not changed or (masked and self.chance(0.5))):
                yield self.open_ended(english, french) if self.chance(0.03) else (english, french)


def joined(pairs: list[Pair], rng: random.Random) -> Iterator[Pair]:
    """Short statements joined by "and", since few sentences have more than one number or two names."""
    for span, count in ((r"\d(?!\d*\})", 1200), (r"\{name", 900)):
        short = [p for p in pairs if re.search(span, p[0]) and len(p[0]) < 32 and p[0][-1] == p[1][-1] == "."]
        later = [p for p in short if re.match(r"(I|He|She|We|They|It|You) |\{", p[0])]
        for _ in range(count):
            english, french = (side[:-1] for side in rng.choice(short))
            for number in range(rng.choice([1, 1, 2]), 0, -1):
                more = [text if re.match("I ", text) else text[0].lower() + text[1:] for text in rng.choice(later)]
                words = (" and ", " et ") if number == 1 else (", ", ", ")
                english, french = english + words[0] + more[0][:-1], french + words[1] + more[1][:-1]
            yield f"{english}.", f"{french}."


def derive(corpus: Path, output: Path, seed: int) -> None:
    pairs = [
        (" ".join(english.replace("’", "'").split()), tidy(french))
        for english, french in read_corpus(corpus, "en", "fr")
    ]
    deriver = Deriver(link_words(pairs), seed)
    derived = list(deriver.derive())
    deriver.rng.shuffle(derived)
    derived += joined(list(derived), random.Random(seed))
    output.write_text("".join(f"{english}\t{french}\n" for english, french in derived), encoding="utf-8")
    print(f"{len(derived):,} pairs from {len(pairs):,}, in {output}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="Tatoeba's training pairs")
    parser.add_argument("output", type=Path, help="the TSV file to write")
    parser.add_argument("--seed", type=int, default=0)
    derive(**vars(parser.parse_args()))
