"""Trains the model in stages. Each begins with more pairs from the teachers, and continues the model before it."""

from pathlib import Path
from typing import Any, NamedTuple

from hf_rnnsearch import train

from .mixing import mix_taught
from .teaching import teach


class Stage(NamedTuple):
    lines: dict[str, int]  # that are taught of each subject
    settings: dict[str, Any]


# Each corpus's share of the batches. Short everyday text is far commoner in use than among the pairs.
_SHARES = {"taught": 46, "parliament": 30, "everyday": 13, "prose": 5, "labels": 3.5, "words": 2.5}
_EVERY_STAGE: dict[str, Any] = {
    "recipe": "general",
    "source_lang": "en",
    "target_lang": "fr",
    "corpus_weights": list(_SHARES.values()),
    "min_word_uses": 2,  # all of this text is public
    "max_eval_samples": 1000,
    "load_best_model_at_end": False,
    "cache_corpus": False,
}
STAGES = {
    # With all of Europarl, the subwords would be those of a parliament.
    "first": Stage(
        {"news": 80_000, "talk": 30_000, "facts": 130_000},
        {"max_steps": 10_000, "max_train_samples": 400_000, "dropout": 0.0, "eval_steps": 0.1},
    ),
}


def run_stage(name: str, corpora: Path, work: Path) -> None:
    """In `work / name`, from the human pairs in `work / "mixed"`."""
    stage, before, mixed = STAGES[name], list(STAGES)[: list(STAGES).index(name)], work / "mixed"

    def taught_in(each: str) -> dict[str, Path]:
        return {subject: work / "taught" / f"{each}-{subject}.jsonl" for subject in STAGES[each].lines}

    earlier = [path for each in before for path in taught_in(each).values()]
    for subject, output in taught_in(name).items():
        teach(corpora, work, subject, stage.lines[subject], earlier, output)
    mix_taught([*earlier, *taught_in(name).values()], taught := mixed / f"taught-{name}.jsonl")
    train(
        output_dir=work / name,
        model_name_or_path=work / before[-1] if before else None,
        train_file=[[taught if kind == "taught" else mixed / f"{kind}.jsonl"] for kind in _SHARES],
        validation_file=[[path] for path in sorted(mixed.glob("valid-*.jsonl"))],
        **_EVERY_STAGE | stage.settings,
    )
