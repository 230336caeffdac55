"""The one error that the command reports without a traceback."""


class InputError(ValueError):
    """A file, value or folder cannot be used. The message names it and the fix."""


def summary(error: BaseException) -> str:
    """The first line of a library's error, for quoting in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
