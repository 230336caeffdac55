"""What preparing leaves for the loop."""

import itertools
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ..folder import read_json, write_json
from ..scoring import Pair, Scores

# In the run's folder `prepared`, beside the files that `Prepared.save` writes.
ENCODED_PAIRS = "train.arrow"
_NOTES = "notes.json"


@dataclass(frozen=True)
class Prepared:
    """All but the first model and the encoded pairs, which stay on disk. Older runs lack the fields with defaults."""

    pairs: int
    sizes: list[int]  # of the two vocabularies
    unknown_rates: list[float]
    too_long: str  # the lines that were left out
    rows: list[int] = field(default_factory=list)  # of each corpus, among the encoded pairs
    rewritten: list[str] = field(default_factory=list)  # the kinds of span that are not protected
    before: Scores = field(default_factory=dict)  # those of the model that is fine-tuned
    new_language: bool = False  # whether that model's languages were others
    validation: dict[str, list[Pair]] = field(default_factory=dict)  # by corpus
    test: list[Pair] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        write_json(folder / "validation.json", list(itertools.chain(*self.validation.values())))
        write_json(folder / "test.json", self.test)
        notes: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "test"}
        write_json(folder / _NOTES, notes | {"validation": {name: len(x) for name, x in self.validation.items()}})

    @classmethod
    def load(cls, folder: Path) -> "Prepared | None":
        """None until the folder is complete."""
        if not (notes := read_json(folder / _NOTES)):
            return None
        pairs, test = (read_json(folder / f"{role}.json") or [] for role in ("validation", "test"))
        sizes, left = notes.get("validation", {"validation": len(pairs)}), iter(pairs)
        validation = {name: list(itertools.islice(left, size)) for name, size in sizes.items()}
        return cls(**notes | {"validation": validation, "test": test})
