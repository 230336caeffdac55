"""Trains the model in stages. Each has new pairs, and continues the model before it."""

from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from hf_rnnsearch import train

from .mixing import mix_taught, read_pairs, write_pairs
from .teaching import teach


class Stage(NamedTuple):
    parliament: tuple[int, int]  # the range of those pairs that it takes, since it has no time for more
    lines: dict[str, int]  # that are taught of each subject
    shares: dict[str, float]  # of the batches. Short everyday text is far commoner in use than among the pairs
    settings: dict[str, Any]


_EVERY_STAGE: dict[str, Any] = {
    "recipe": "general",
    "source_lang": "en",
    "target_lang": "fr",
    "dropout": 0.0,  # no pair is seen more than a few times
    "adam_epsilon": 1e-8,  # as for a new model
    "min_word_uses": 2,  # all of this text is public
    "max_eval_samples": 1000,
    "eval_steps": 0.25,
    "load_best_model_at_end": False,
    "cache_corpus": False,
}
STAGES = {
    "human": Stage(
        (0, 230_000),
        {},
        {"parliament": 66, "everyday": 16, "prose": 11, "labels": 3.5, "words": 3.5},
        {"max_steps": 2_757},
    ),
    "taught": Stage(
        (230_000, 410_000),
        {"news": 45_000, "talk": 45_000, "facts": 40_000},
        {"taught": 45, "parliament": 24, "everyday": 19, "prose": 5, "labels": 4, "words": 3},
        {"max_steps": 7_858, "learning_rate": 0.015},
    ),
}


def run_stage(name: str, corpora: Path, work: Path) -> None:
    """In `work / name`, from the human pairs in `work / "mixed"`."""
    stage, before, mixed = STAGES[name], list(STAGES)[: list(STAGES).index(name)], work / "mixed"

    def lessons(each: str) -> dict[str, Path]:
        return {subject: work / "lessons" / f"{each}-{subject}.jsonl" for subject in STAGES[each].lines}

    own = {kind: mixed / f"{kind}-{name}.jsonl" for kind in ("parliament", "taught")}
    if not own["parliament"].exists():
        write_pairs(own["parliament"], islice(read_pairs(mixed / "parliament.jsonl"), *stage.parliament))
    earlier = [path for each in before for path in lessons(each).values()]
    for subject, output in lessons(name).items():
        teach(corpora, work, subject, stage.lines[subject], earlier, output)
    if "taught" in stage.shares:
        mix_taught([*earlier, *lessons(name).values()], own["taught"])
    train(
        output_dir=work / name,
        model_name_or_path=work / before[-1] if before else None,
        train_file=[[own.get(kind, mixed / f"{kind}.jsonl")] for kind in stage.shares],
        corpus_weights=list(stage.shares.values()),
        validation_file=[[path] for path in sorted(mixed.glob("valid-*.jsonl"))],
        **_EVERY_STAGE | stage.settings,
    )
