"""Links as text, `0-0 1-2`, and how they compare with gold links."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from ..runtime.errors import InputError
from ..runtime.text_files import read_lines
from ..text.tokens import Link

if TYPE_CHECKING:  # every command imports this file, and the readers take a sixth of a second
    from ..data.layout import Row


def format_links(links: Iterable[Link]) -> str:
    return " ".join(f"{source}-{target}" for source, target in links)


def read_gold(path: Path, rows: Iterable["Row"]) -> tuple[list[list[Link]], list[list[Link]]]:
    """The sure links (`i-j`) and the possible ones (`i?j` or `ipj`), from a line for each of `rows`."""
    sure, possible = list[list[Link]](), list[list[Link]]()
    for number, (line, row) in enumerate(zip_longest(read_lines(path, "utf-8"), rows), 1):
        if row is None:
            if line.strip():
                raise InputError(f"{path}, line {number}: the input has only {number - 1} pairs. Give a line for each.")
            continue
        if line is None and not row.problem:
            raise InputError(f"{path} ends at line {number - 1}, before the input does. Give a line for each pair.")
        words = len(row.source.split()), len(row.target.split())
        sure.append([])
        possible.append([])
        for item in (line or "").split():
            if not (match := re.fullmatch(r"([0-9]{1,9})([-?p])([0-9]{1,9})", item)):
                raise InputError(f"{path}, line {number}: {item[:40]!r} is not a link such as 0-1, or 0?1 if possible.")
            link = int(match[1]), int(match[3])
            if link[0] >= words[0] or link[1] >= words[1]:
                raise InputError(
                    f"{path}, line {number}: {item} lies outside a pair of {words[0]} and {words[1]} words. "
                    "Count from 0, with the source word first."
                )
            (sure if match[2] == "-" else possible)[-1].append(link)
    return sure, possible


def evaluate_alignment(
    links: Iterable[Iterable[Link]], sure: Iterable[Iterable[Link]], possible: Iterable[Iterable[Link]] | None = None
) -> dict[str, float]:
    """Och and Ney's `aer`, `precision` and `recall` over a corpus, in percent. With nothing to get wrong, all is right.

    Each argument holds one set of links for each pair. A sure link is also possible, whether it is listed twice or not.
    """
    sure = list(sure)
    given = list(links), sure, [()] * len(sure) if possible is None else list(possible)
    if len(set(map(len, given))) > 1:
        raise InputError(f"Give links and gold links for the same pairs; got {[len(each) for each in given]} of them.")
    found, needed, allowed = ({(pair, *link) for pair, row in enumerate(each) for link in row} for each in given)
    in_sure, in_possible = len(found & needed), len(found & (needed | allowed))

    def percent(part: int, whole: int) -> float:
        return 100 * part / whole if whole else 100.0

    return {
        "aer": 100 - percent(in_sure + in_possible, len(found) + len(needed)),
        "precision": percent(in_possible, len(found)),
        "recall": percent(in_sure, len(needed)),
    }
