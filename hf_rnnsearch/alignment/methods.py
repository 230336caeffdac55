"""The ways to join two directions' links. Compiled loops take them by number."""

from ..runtime.errors import InputError

METHODS = "agree", "intersect", "union", "grow-diag-final-and", "forward", "reverse"
AGREE, INTERSECT, UNION, GROW, FORWARD, REVERSE = range(len(METHODS))


def method_number(name: str) -> int:
    if name not in METHODS:
        raise InputError(f"--symmetrize must be one of {', '.join(METHODS)}; got {name!r}.")
    return METHODS.index(name)
