"""Sorts the pairs into a few corpora of one kind each, with one French typography and `vous` for instructions."""

import gzip
import json
import lzma
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import regex
from sentencex import segment

from hf_rnnsearch import clean_corpus
from hf_rnnsearch.runtime.files import replacing

Pair = tuple[str, str]

# The tables of each corpus, within the folder of corpora.
KINDS = {
    "parliament": ["general/europarl/*.tsv.xz", "general/pairs/canada-laws.tsv.xz"],
    "everyday": [
        "tatoeba/en-fr.train.tsv.gz",
        *(f"general/pairs/{name}.tsv.xz" for name in ("tatoeba-challenge", "diabla", "cocoa-mt", "storybooks")),
    ],
    "prose": [
        f"general/pairs/{name}.tsv.xz"
        for name in (
            *("books", "cds-blog", "debian-handbook", "geneval-wikipedia", "gnome-help", "mozilla-org"),
            *("python-docs", "ud-pud"),
        )
    ],
    "labels": ["general/pairs/ui-*.tsv.xz"],
    "words": ["general/pairs/words-gatitos.tsv.xz", "general/pairs/words-wiktionary.tsv.xz"],
}
VALIDATION = {
    "news": "general/valid.newstest2013.tsv",
    "flores": "general/valid.flores.tsv",
    "everyday": "tatoeba/en-fr.valid.tsv",
}
_LONGEST = 60  # words
_LEAST_RATIO, _SLACK = 0.95, 6  # characters of a teacher's French for each English one, and so many fewer
_HELD_OUT = 500  # labels

_PLAIN = str.maketrans("’‘“”\u00a0\u202f\u2009", "''\"\"   ", "\u00ad\u200b")
_FRENCH = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r'(?<![\p{L}\d"])" ?([^"]+?) ?"(?!\w)', r"« \1 »"),
        (r"«(?! )", "« "),
        (r"(?<! )»", " »"),
        (r"(?<=[\p{L}\d)»%])(?=[?!;:](?:[?!]* |[?!]*$))", " "),
        (r"(?i)(?<=\b(?:[cdjlmnst]|qu)') (?=[aeiouyhéèêà])", ""),
        (r"oe(?=u|il)", "œ"),
        (r"·e(?:·?(s))?\b", r"\1"),  # connecté·e
    )
]
_WORD = regex.compile(r"[\p{L}']+")
_FAMILIAR = regex.compile(
    r"(?i)\b(?:tu|toi|te|tes|ta|tien(?:ne)?s?|t'\p{L}+)\b(?<!-t')|(?<!\b(?:[cl]e|un|[ms]on) )\bton\b"
)
_POLITE = regex.compile(r"(?i)\b(?:vous|votre|vos|vôtres?|faites|dites|(?!(?:ass|ch|n|r)ez\b)\p{L}+ez)\b")
_MIN_ORDERS, _ORDER_SHARE = 3, 0.2


def in_one_style(english: str, french: str) -> Pair:
    """Plain apostrophes and spaces on both sides. French has guillemets, and a space before `?!;:`."""
    english, french = (" ".join(text.translate(_PLAIN).split()) for text in (english, french))
    for pattern, replacement in _FRENCH:
        french = pattern.sub(replacement, french)
    return english, french


def _unquoted(cell: str) -> str:
    """A few cells were once saved by a spreadsheet."""
    return cell[1:-1].replace('""', '"') if '""' in cell and cell[0] == cell[-1] == '"' else cell


def read_table(path: Path) -> Iterator[Pair]:
    """These tables quote nothing, so `read_corpus` would refuse the few rows that look quoted."""
    opener: Any = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix, open)
    with opener(path, "rt", encoding="utf-8", newline="\n") as lines:
        for line in lines:
            english, french = map(_unquoted, line.rstrip("\n").split("\t"))
            yield english, french


def read_pairs(path: Path) -> Iterator[Pair]:
    with path.open(encoding="utf-8") as lines:
        yield from (tuple(json.loads(line).values()) for line in lines)


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as lines:
        lines.writelines(f"{json.dumps({'en': en, 'fr': fr}, ensure_ascii=False)}\n" for en, fr in pairs)


def with_vous(pairs: list[Pair]) -> list[Pair]:
    """Without the instructions that say `tu`, and without any `tu` whose sentence is also translated with `vous`."""

    def lead(english: str) -> str:
        return "" if "?" in english else "".join(_WORD.findall(english.lower())[:1])

    polite = {english for english, french in pairs if _POLITE.search(french)}
    # The words that begin instructions are those that are often translated with `vous`, though no "you" follows.
    plain = [(lead(en), bool(_POLITE.search(fr))) for en, fr in pairs if "you" not in en.lower()]
    uses, polite_uses = Counter(word for word, _ in plain), Counter(word for word, is_polite in plain if is_polite)
    verbs = {word for word, count in polite_uses.items() if count >= max(_MIN_ORDERS, _ORDER_SHARE * uses[word])} - {""}

    def is_kept(english: str, french: str) -> bool:
        if _POLITE.search(french) or "let's" in english.lower():
            return True
        return lead(english) not in verbs and not (english in polite and _FAMILIAR.search(french))

    return [pair for pair in pairs if is_kept(*pair)]


def usual_senses(tables: list[list[Pair]], sentences: Iterable[Pair]) -> list[Pair]:
    """One translation of each entry: the first table's, and of several the one that `sentences` use most with it."""
    senses: dict[str, list[str]] = {}
    for table in reversed(tables):
        found = defaultdict(list)
        for english, french in table:
            found[english].append(french)
        senses |= found
    unsure = {english.lower(): each for english, each in senses.items() if len(each) > 1}
    together = Counter[Pair]()
    for english, french in sentences:
        if entries := unsure.keys() & _WORD.findall(english.lower()):
            french = " ".join(["", *regex.findall(r"[\p{L}-]+", french.lower()), ""])
            together.update((entry, sense) for entry in entries for sense in unsure[entry] if f" {sense} " in french)
    return [(en, max(each, key=lambda sense: together[en.lower(), sense])) for en, each in senses.items()]


def _styled(pairs: Iterable[Pair]) -> list[Pair]:
    styled = dict.fromkeys(in_one_style(*pair) for pair in pairs)
    return [pair for pair in styled if all(0 < len(text.split()) <= _LONGEST for text in pair)]


def mix_human(corpora: Path, folder: Path) -> None:
    """Write `KIND.jsonl` for each of `KINDS`, unless it is there, and `valid-NAME.jsonl` to validate on."""
    for kind, patterns in KINDS.items():
        if (output := folder / f"{kind}.jsonl").exists():
            continue
        tables = [_styled(read_table(path)) for pattern in patterns for path in sorted(corpora.glob(pattern))]
        pairs = list(dict.fromkeys(pair for table in tables for pair in table))
        if kind == "words":
            others = (pair for name in ("everyday", "prose", "labels") for pair in read_pairs(folder / f"{name}.jsonl"))
            write_pairs(output, usual_senses(tables, others))
        elif kind == "prose":
            clean_corpus(pairs, output)
        else:
            pairs = with_vous(pairs) if kind == "everyday" else pairs
            random.Random(0).shuffle(pairs)  # so that any first part is a fair sample
            if kind == "labels":  # no validation set has any
                write_pairs(folder / "valid-labels.jsonl", pairs[:_HELD_OUT])
                held = {english.lower() for english, _ in pairs[:_HELD_OUT]}
                pairs = [pair for pair in pairs if pair[0].lower() not in held]
            write_pairs(output, pairs)
    for name, table in VALIDATION.items():
        write_pairs(folder / f"valid-{name}.jsonl", (in_one_style(*pair) for pair in read_table(corpora / table)))


def is_whole(english: str, french: str) -> bool:
    """French is the longer language, so a shorter translation has most often left something out."""
    has_length = len(french) + _SLACK >= _LEAST_RATIO * len(english)
    return has_length and len(segment("fr", french)) >= len(segment("en", english))


def mix_taught(files: list[Path], output: Path) -> None:
    """The teachers' last whole translation of each sentence, in the same style, unless `rnnsearch clean` rejects it."""
    if not output.exists():
        pairs = _styled(pair for path in files for pair in read_pairs(path))
        clean_corpus(list(dict(pair for pair in pairs if is_whole(*pair)).items()), output)
