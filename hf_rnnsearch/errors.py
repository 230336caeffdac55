"""The one error that the command reports without a traceback, and phrases for errors and notices."""

from collections.abc import Sequence

from .text.notices import LINES_SHOWN, NO_ATTENTION, count_lines


class InputError(ValueError):
    """A file, value or folder cannot be used. The message names it and the fix."""


def require_attention(has_attention: bool) -> None:
    if not has_attention:
        raise InputError(NO_ATTENTION)


def summary(error: BaseException) -> str:
    """The first line of a library's error, for quoting in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def list_lines(lines: Sequence[int], most: int | None = LINES_SHOWN) -> str:
    """A count and the first line numbers: `3 (lines 2, 7, 9)`."""
    return count_lines(len(lines), lines[:most])
