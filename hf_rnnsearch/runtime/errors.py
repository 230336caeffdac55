"""The one error that the command reports without a traceback, and phrases for errors and notices."""

import logging
from collections.abc import Sequence
from functools import lru_cache

from ..text.notices import LINES_SHOWN, NO_ATTENTION, count_lines, quoted


class InputError(ValueError):
    """A file, value or folder cannot be used. The message names it and the fix."""


def require_attention(has_attention: bool) -> None:
    if not has_attention:
        raise InputError(NO_ATTENTION)


def check_confidence(min_confidence: float) -> None:
    if not 0 <= min_confidence <= 1:
        raise InputError(f"min_confidence must be from 0 to 1, as in 0.5; got {min_confidence}.")


def doubt(place: str, text: str, confidence: float) -> str:
    """The warning for a text that `min_confidence` leaves untranslated."""
    return f"{place}: not translated, with confidence {confidence:.2f}: {quoted([text.strip()])}."


def whole_text(text: str, place: str) -> str:
    """Refuse a string that is not Unicode text, as JSON's escapes and `surrogateescape` can make."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{place}: the text holds half of a surrogate pair, {text[error.start]!a}. Remove it."
        ) from error
    return text


@lru_cache(maxsize=64)
def warn_once(message: str) -> None:
    """Log a warning unless it has been logged. A corpus is read several times, and its reader would repeat it."""
    logging.getLogger(__name__).warning(message)


def summary(error: BaseException) -> str:
    """The first line of a library's error, for quoting in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def list_lines(lines: Sequence[int], max_lines: int | None = LINES_SHOWN) -> str:
    """A count and the first line numbers: `3 (lines 2, 7, 9)`."""
    return count_lines(len(lines), lines[:max_lines])
