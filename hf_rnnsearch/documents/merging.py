"""Matches a file's keyed messages with those of the output that an earlier run left, and people may have edited.

This decides what becomes of each translation, whatever the format. The format's adapter writes the result.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from enum import IntEnum
from typing import Generic, Literal, NamedTuple, TypeVar

T = TypeVar("T")


class State(IntEnum):
    EMPTY = 0
    DRAFT = 1  # marked as needing review
    REVIEWED = 2


class Keyed(NamedTuple, Generic[T]):
    """A message, and the `entry` that holds it in its format."""

    entry: T
    key: Hashable
    source: Hashable
    state: State
    name: Hashable = None  # if the key is a mere number, which changes as others are added: its context, or ""


class Match(NamedTuple, Generic[T]):
    """An entry of the input, its counterpart in the earlier output, and what to do with that one's translation.

    - `new`: there is no translation to keep, though an `earlier` entry may have comments.
    - `kept`: it is the entry's translation.
    - `changed`: it translates an older source, and must be kept for the reviewer.
    - `superseded`: it is a draft and the input has a reviewed translation. Someone may have edited it, so keep it too.
    """

    entry: T
    earlier: T | None
    outcome: Literal["new", "kept", "changed", "superseded"]


def _match(message: Keyed[T], earlier: Keyed[T] | None) -> Match[T]:
    if earlier is None or earlier.state == State.EMPTY:
        return Match(message.entry, earlier.entry if earlier else None, "new")
    if message.source != earlier.source:
        return Match(message.entry, earlier.entry, "changed")
    return Match(message.entry, earlier.entry, "superseded" if message.state > earlier.state else "kept")


def match_messages(messages: Sequence[Keyed[T]], earlier: Sequence[Keyed[T]]) -> tuple[list[Match[T]], list[Keyed[T]]]:
    """A match for each of the `messages`, and the `earlier` ones that have left the source."""
    likenesses: list[Callable[[Keyed[T]], Hashable]] = [
        lambda message: (message.name, message.key, message.source),
        lambda message: (message.key if message.name is None else message.name, message.source),
        lambda message: (message.key, message.source),
        lambda message: message.key,
    ]
    found: dict[int, Keyed[T]] = {}
    unmatched = dict(enumerate(earlier))
    for likeness in likenesses:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, message in unmatched.items():
            waiting[likeness(message)].append(index)
        for index, message in enumerate(messages):
            if index not in found and (alike := waiting[likeness(message)]):
                found[index] = unmatched.pop(alike.popleft())
    return [_match(message, found.get(index)) for index, message in enumerate(messages)], list(unmatched.values())
