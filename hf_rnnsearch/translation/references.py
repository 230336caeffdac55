"""Reads a glossary or a memory, in whatever form the caller has it."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..runtime.errors import InputError, list_lines
from ..text.notices import quoted
from ..text.terms import Glossary, Memory

logger = logging.getLogger(__name__)

# A file, a corpus from `read_corpus`, pairs, or a dictionary.
Reference = str | os.PathLike[str] | Iterable[tuple[str, str]] | Mapping[str, str]
Languages = tuple[str | None, str | None]

_NO_TRANSLATION = ("no target", "untranslated")


def _entries(given: Reference, languages: Languages, untranslated: bool) -> Iterator[tuple[str, str, str | None]]:
    """Its pairs with their contexts, and if `untranslated` those without a target too. Any other row is reported."""
    from ..data.corpus import as_corpus, read_corpus  # translating alone needs none of the readers

    pairs: Any = given.items() if isinstance(given, Mapping) else given
    corpus = read_corpus(given, *languages) if isinstance(given, str | os.PathLike) else as_corpus(pairs)
    unused, used = dict[str, list[int]](), False
    for row in corpus.rows():
        if row.problem is None or (untranslated and row.source and row.problem in _NO_TRANSLATION):
            used = True
            yield row.source, "" if row.problem else row.target, row.context
        elif row.problem != "empty":
            unused.setdefault(row.problem, []).append(row.line)
    reasons = "; ".join(f"{problem}: {list_lines(lines)}" for problem, lines in unused.items())
    if not used and (unused or isinstance(given, str | os.PathLike) or corpus is given):
        why = f" ({reasons})" if unused else ""
        raise InputError(f"{corpus.name} has no pair to use{why}. Try rnnsearch inspect.")
    if unused:
        logger.warning(f"{corpus.name}: rows that are not used, {reasons}.")


def read_glossary(given: Reference, languages: Languages) -> Glossary:
    glossary = Glossary(entry[:2] for entry in _entries(given, languages, untranslated=True))
    if terms := dict.fromkeys(glossary.ambiguous):
        logger.warning(f"{len(terms):,} term(s) have several translations, and take their first: {quoted(terms)}.")
    return glossary


def read_memory(given: Reference, languages: Languages) -> Memory:
    return Memory(_entries(given, languages, untranslated=False), languages[1])
