"""Sorts the pairs into a few corpora of one kind each, with one French typography and `vous` for instructions."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import regex
from sentencex import segment

from hf_rnnsearch import InputError, clean_corpus
from hf_rnnsearch.runtime.files import replacing
from hf_rnnsearch.runtime.text_files import read_lines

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
SAVE_AS_UTF8 = "Save it as UTF-8."
_LONGEST = 60  # words
_LEAST_RATIO, _SLACK = 0.95, 6  # characters of a teacher's French for each English one, and so many fewer
_HELD_OUT = 500  # labels

_PLAIN = str.maketrans("’‘“”\u00a0\u202f\u2009", "''\"\"   ", "\u00ad\u200b")
_FRENCH = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r'(?<![\p{L}\d"=])" ?([^"]+?) ?"(?!\w)', r"« \1 »"),
        (r"«(?! )", "« "),
        (r"(?<! )»", " »"),
        (r"(?<=[\p{L}\d)»%])(?=[?!;:](?:[?!]* |[?!]*$))", " "),
        (r"(?i)(?<=(?<![\w%\\!-]|(?<!\w)'.*)(?:[cdjlmnst]|qu)') (?=[aeiouyhéèêà])", ""),
        (r"oe(?=u(?!rop)|il)", "œ"),
        (r"\bOe(?=u|il)", "Œ"),
        (r"·e(?:·?(s))?\b", r"\1"),  # connecté·e
    )
]
_WORD = regex.compile(r"[\p{L}']+")
_LOWER_CASE = regex.compile(r"[\p{Ll}-]+(?=[ ',]|$)")
_FAMILIAR = regex.compile(
    r"(?i)\b(?:tu|toi|te|tes|ta|tien(?:ne)?s?|t'\p{L}+)\b(?<!-t')|(?<!\b(?:[cl]e|un|[ms]on) )\bton\b"
)
_POLITE = regex.compile(r"(?i)\b(?:vous|votre|vos|vôtres?|faites|dites|(?!(?:ass|ch|n|r)ez\b)\p{L}+ez)\b")
_ORDER_TO_TU = regex.compile(r"(?i)(?:\p{L}+-toi|ne te|ne t'\p{L}+)\b[^?]*$")
_MIN_ORDERS, _ORDER_SHARE = 3, 0.2


def in_one_style(english: str, french: str) -> Pair:
    """Plain apostrophes and spaces on both sides. French has guillemets, a space before `?!;:`, and a capital."""
    english, french = (" ".join(text.translate(_PLAIN).split()) for text in (english, french))
    for pattern, replacement in _FRENCH:
        french = pattern.sub(replacement, french)
    if english[:1].isupper() and (word := _LOWER_CASE.match(french)) and word[0] not in english.split():
        french = french[0].upper() + french[1:]
    return english, french


def _unquoted(cell: str) -> str:
    """A few cells were once saved by a spreadsheet."""
    return cell[1:-1].replace('""', '"') if '""' in cell and cell[0] == cell[-1] == '"' else cell


def read_table(path: Path) -> Iterator[Pair]:
    """These tables quote nothing, so `read_corpus` would refuse the few rows that look quoted."""
    for number, line in enumerate(read_lines(path, "utf-8", SAVE_AS_UTF8), 1):
        if len(cells := line.rstrip("\r\n").split("\t")) == 2:
            yield _unquoted(cells[0]), _unquoted(cells[1])
        elif line.strip():
            raise InputError(f"{path}, line {number}: give English, one tab and French.")


def read_pairs(path: Path) -> Iterator[Pair]:
    with path.open(encoding="utf-8") as lines:
        yield from (tuple(json.loads(line).values()) for line in lines)


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as lines:
        lines.writelines(f"{json.dumps({'en': en, 'fr': fr}, ensure_ascii=False)}\n" for en, fr in pairs)


def with_vous(pairs: list[Pair]) -> list[Pair]:
    """Without the instructions that say `tu`, and without any `tu` whose sentence is also translated with `vous`."""

    def lead(text: str) -> str:
        return "" if "?" in text else "".join(_WORD.findall(text.lower())[:1])

    polite = {english for english, french in pairs if _POLITE.search(french)}
    # The words that begin instructions are those that are often translated with `vous`, though no "you" follows.
    plain = [(lead(en), bool(_POLITE.search(fr))) for en, fr in pairs if "you" not in en.lower()]
    uses, polite_uses = Counter(word for word, _ in plain), Counter(word for word, is_polite in plain if is_polite)
    verbs = {word for word, count in polite_uses.items() if count >= max(_MIN_ORDERS, _ORDER_SHARE * uses[word])} - {""}

    # The French verbs are the first words that often translate those. "See you!" is "À bientôt !", and stays.
    leads = Counter((lead(french), lead(english) in verbs) for english, french in pairs)

    def is_kept(english: str, french: str) -> bool:
        if _POLITE.search(french) or "let's" in english.lower():
            return True
        is_order = lead(english) in verbs
        if _FAMILIAR.search(french):
            return not (is_order or english in polite or _ORDER_TO_TU.match(french))
        return not (is_order and leads[lead(french), True] >= leads[lead(french), False])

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
