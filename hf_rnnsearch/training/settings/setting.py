"""What is known of one setting, and how its value is read and checked."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from ...runtime.errors import InputError

Check = Callable[[Any], str | None]  # says what is wrong with a value, as in "must be above zero"

_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0"], False)


@dataclass(frozen=True)
class Setting:
    """A row of the table. `group` says who takes it: the run itself, the model's config or the Trainer."""

    name: str
    group: Literal["run", "model", "trainer"]
    annotation: Any
    default: Any = None
    help: str = ""
    check: Check | None = None
    replaces: tuple[str, ...] = ()  # giving it makes these settings of a recipe void
    since: int = 1  # the first format of recipe that had it. In an older recipe it has its default
    of_corpus: bool = False  # a recipe's value is not taken for another training corpus
    fitted: bool = False  # the corpus may choose it, in `prepare/fitting.py`
    of_vocabulary: bool = False  # a continued model brings its own
    after_preparing: bool = False  # the encoded corpus does not depend on it, so a cached one serves
    free: bool = False  # it does not change what is learned, so a run may resume with another value

    @property
    def _types(self) -> list[Any]:
        is_union = get_origin(self.annotation) in (Union, UnionType)
        return [each for each in (get_args(self.annotation) if is_union else [self.annotation]) if each is not NoneType]

    @property
    def is_list(self) -> bool:
        return any(get_origin(each) is list for each in self._types)

    @property
    def is_switch(self) -> bool:
        return bool in self._types

    @property
    def choices(self) -> Sequence[str]:
        first = self._types[0]
        if isinstance(first, type) and issubclass(first, Enum):
            return [each.value for each in first]
        return get_args(first) if get_origin(first) is Literal else ()

    def parse(self, words: Sequence[str]) -> Any:
        """The value of a flag or a recipe's line. YAML's own rules would make text of `1e-3`, and false of `no`."""
        values = list(map(self._parse_word, words))
        return values if self.is_list and (len(values) > 1 or str not in self._types) else values[0]

    def _parse_word(self, word: str) -> Any:
        types = [get_args(each)[0] if get_origin(each) is list else each for each in self._types]
        if bool in types and word.lower() in _BOOLEANS:
            return _BOOLEANS[word.lower()]
        for kind, wanted in ((float, "a number"), (int, "a whole number")):
            if kind in types and str not in types:
                try:
                    return kind(word)
                except ValueError:
                    raise InputError(f"{self.name} must be {wanted}; got {word!r}.") from None
        if types == [bool]:
            raise InputError(f"{self.name} must be true or false; got {word!r}.")
        return word

    def validate(self, value: Any) -> None:
        """Refuse a value that is wrong whatever the other settings are."""
        if self.choices and value not in self.choices:
            raise InputError(f"--{self.name} must be one of {', '.join(self.choices)}; got {value!r}.")
        if self.check and (problem := self.check(value)):
            raise InputError(f"--{self.name} {problem}")


def setting(help: str, default: Any = None, check: Check | None = None, **traits: Any) -> Any:
    """A dataclass's field that is a row of the table. `traits` are the other fields of `Setting`."""
    return field(default=default, metadata={"help": help, "check": check, **traits})


def positive(value: Any) -> str | None:
    values = value if isinstance(value, list) else [value]
    if all(isinstance(each, int | float) and 0 < each < math.inf for each in values):
        return None
    return f"must be {'numbers ' if values is value else ''}above zero; got {' '.join(map(str, values))}."


def between(low: float, high: float) -> Check:
    return lambda value: None if low <= value <= high else f"must be from {low} to {high}; got {value}."


def matching(pattern: str, wanted: str) -> Check:
    return lambda value: None if re.fullmatch(pattern, value) else f"must be {wanted}; got {value!r}."


def refused(instead: str) -> Check:
    return lambda value: f"is not supported. {instead}" if value else None
