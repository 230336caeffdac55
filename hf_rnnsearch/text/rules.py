"""What a model's corpus taught the text layer."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from .marks import MAX_SLOTS, SLOT_ROLES, SLOTS
from .spans import PROTECTED_KINDS
from .tokens import SPACE, Vocabulary

RULES_FILE = "text_rules.json"
RULES_FORMAT = 3

# What else a translation keeps: capitals, the lack of a full stop, and lines of nothing but symbols.
FORM_KINDS = frozenset({"capitals", "no_stop", "symbols"})
# Telling these from ordinary words needs `words`.
WORD_KINDS = frozenset({"name", "leading_name", "proper"})
_COMMONEST, _SMALL_LENGTH = 40, 4


def small_words_among(words: Sequence[str]) -> tuple[str, ...]:
    """The short words that Title Case leaves in lower case, such as "of". `words` begin with the commonest."""
    commonest = list(dict.fromkeys(word.lower() for word in words[: 3 * _COMMONEST]))[:_COMMONEST]
    return tuple(sorted(word for word in commonest if len(word) <= _SMALL_LENGTH))


def needs_rules(target: Tokenizer) -> bool:
    """Whether a vocabulary has slots, which mean nothing without their rules."""
    return any(target.token_to_id(SLOTS[role][0]) is not None for role in ("word", "number"))


@dataclass(frozen=True)
class TextRules:
    """Saved with a tokenizer, as `text_rules.json`."""

    kept: frozenset[str]  # the kinds that the corpus does not rewrite
    slots: dict[str, int] = field(default_factory=dict)  # how many of each role the network has learned
    adds_numbers: bool = True  # whether a target may have digits that its source has not
    stop: str = ""  # added to a source without final punctuation, if the network has hardly seen one
    ratio: float | None = None  # characters of a target for each of its source
    rare: str = ""  # symbols that are in the vocabulary, but were seen too seldom to be known
    words: tuple[str, ...] = ()  # the common source words, in alphabetical order; a word's usual case comes first
    small_words: tuple[str, ...] = ()
    # The marks in the corpus's numbers, where it is clear: a "source_" or "target_", and "decimal" or "thousands".
    separators: dict[str, str] = field(default_factory=dict)
    from_training: bool = False  # whether the network was trained through the layer, and not on text as it is written
    # For a token: the chance that a translation has one of its partners, and those tokens, with spaces between them.
    source_partners: dict[str, str] = field(default_factory=dict, repr=False)
    target_partners: dict[str, str] = field(default_factory=dict, repr=False)
    reranking: float = 0.0  # the log-probability that a candidate loses for each unit of its shortfall
    confidence: dict[str, float] = field(default_factory=dict)  # the weight of each kind of evidence
    # The list of a format 2 file, which has its corpus's rarest words too. It is used, but never saved as it is.
    private_words: tuple[str, ...] = field(default=(), repr=False)

    def unprotected(self) -> "TextRules":
        return replace(self, kept=self.kept - PROTECTED_KINDS, slots={})

    def with_words_of(self, before: "TextRules") -> "TextRules":
        """These rules, which also know the words that earlier ones did."""
        words = tuple(sorted(dict.fromkeys(before.words + self.words), key=str.lower))
        small_words = before.small_words or self.small_words
        return replace(self, words=words, small_words=small_words, private_words=before.private_words)

    def with_fits_of(self, before: "TextRules") -> "TextRules":
        """These rules, with what was fitted when an earlier run on the same languages ended."""
        names = "source_partners", "target_partners", "reranking", "confidence"
        return replace(self, **{name: getattr(before, name) for name in names})

    def save(self, path: str | os.PathLike[str], source: Tokenizer) -> None:
        """Of the `private_words`, only those are written that the `source` vocabulary shows anyway, as whole tokens."""
        tokens = source.get_vocab()
        public = [word for word in self.private_words if SPACE + word in tokens or SPACE + word.lower() in tokens]
        words = sorted(dict.fromkeys([*public, *self.words]), key=str.lower)
        small_words = sorted({word.lower() for word in words}.intersection(self.small_words))
        entries = {"format_version": RULES_FORMAT, **vars(self)}
        entries |= {"kept": sorted(self.kept), "words": words, "small_words": small_words}
        del entries["private_words"]
        Path(path).write_text(json.dumps(entries, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "TextRules":
        entries = json.loads(Path(path).read_text(encoding="utf-8"))
        if (version := entries.pop("format_version")) > RULES_FORMAT:
            raise ValueError(f"{RULES_FILE} is saved in format {version}; upgrade hf-rnnsearch to open it.")
        if version == 2:
            entries = _from_format_2(entries)
        entries |= {name: tuple(value) for name, value in entries.items() if isinstance(value, list)}
        entries["kept"] = frozenset(entries["kept"])
        rules = cls(**entries)
        if unknown := rules.kept - PROTECTED_KINDS - FORM_KINDS:
            raise ValueError(f"{RULES_FILE} has an unknown kind, {min(unknown)!r}.")
        if not all(role in SLOT_ROLES and 0 < count <= MAX_SLOTS for role, count in rules.slots.items()):
            raise ValueError(f"{RULES_FILE} has slots that no model has: {rules.slots}.")
        return rules

    @classmethod
    def inferred(cls, source: Vocabulary, target: Vocabulary) -> "TextRules":
        """For a tokenizer that was saved without rules: what its vocabularies show."""
        reads, writes = ("".join(side.characters) for side in (source, target))
        numbers = sum(token[-1].isdigit() for token in source.tokens)
        mostly_numbers = 2 * numbers > sum(token[-1].isalpha() for token in source.tokens)
        rewritten = {
            # By characters, the task is seldom translation: case may tell sounds apart, and dates get rewritten.
            **dict.fromkeys(["capitals", "bracket", "code"], source.by_characters),
            "number": numbers > 0 and (source.by_characters or mostly_numbers or not any(map(str.isdigit, writes))),
            "no_stop": source.by_characters or "." not in reads,
            "symbols": not any(map(str.isalpha, reads)),
        }
        return cls(frozenset(kind for kind in (PROTECTED_KINDS | FORM_KINDS) - WORD_KINDS if not rewritten.get(kind)))


def _from_format_2(entries: dict[str, Any]) -> dict[str, Any]:
    """Its `words` are all those of the corpus, commonest first."""
    words, kept = entries["words"], [*entries["kept"], "currency"]
    return entries | {
        "kept": [*kept, "leading_name"] if "name" in kept else kept,
        "words": [],
        "private_words": words,
        "small_words": small_words_among(words),
        "from_training": bool(words or entries["slots"]),
    }
