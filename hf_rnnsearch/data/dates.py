"""A generated task with real reordering: written dates to ISO 8601."""

import datetime
import random

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_FORMS = (
    "{day} {month} {year}",
    "{month} {day}, {year}",
    "{weekday}, {day} {month} {year}",
    "{weekday}, {month} {ordinal}, {year}",
    "the {ordinal} of {month} {year}",
    "{day} {month:.3} {year}",
    "{weekday:.3} {month:.3} {day} {year}",
)


def date_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Pairs such as ("the 3rd of May 1979", "1979-05-03"), from the years 1900 to 2099."""
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        date = datetime.date(1900, 1, 1) + datetime.timedelta(rng.randrange(73049))
        suffix = "th" if date.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(date.day % 10, "th")
        names = {"month": _MONTHS.split()[date.month - 1], "weekday": _WEEKDAYS.split()[date.weekday()]}
        written = rng.choice(_FORMS).format(day=date.day, ordinal=f"{date.day}{suffix}", year=date.year, **names)
        pairs.append((written, date.isoformat()))
    return pairs
