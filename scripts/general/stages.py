"""Trains the model in stages. Each has new pairs, and continues the model before it."""

from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from hf_rnnsearch import InputError, train
from hf_rnnsearch.training.folder import RunFolder

from .mixing import KINDS, VALIDATION, mix_taught, read_pairs, write_pairs
from .phrases import PHRASES, without_frames
from .teaching import BASE, Lesson, teach


class Stage(NamedTuple):
    parliament: tuple[int, int]  # the range of those pairs that it takes, since it has no time for more
    lessons: list[Lesson]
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
# A batch has one corpus and one length, so a step takes two.
_LONG_STAGE = {"gradient_accumulation_steps": 2, "learning_rate": 0.012, "weight_decay": 0.02}
_LATE_STAGE = _LONG_STAGE | {"learning_rate": 0.01, "new_subwords": 0}
STAGES = {
    "human": Stage(
        (0, 230_000),
        [],
        {"parliament": 66, "everyday": 16, "prose": 11, "labels": 3.5, "words": 3.5},
        {"max_steps": 2_757},
    ),
    "taught": Stage(
        (230_000, 410_000),
        [Lesson("news", 45_000), Lesson("talk", 45_000), Lesson("facts", 40_000)],
        {"taught": 45, "parliament": 24, "everyday": 19, "prose": 5, "labels": 4, "words": 3},
        {"max_steps": 7_858, "learning_rate": 0.015},
    ),
    "wider": Stage(
        (410_000, 700_000),
        [Lesson("talk", 40_000, BASE), Lesson("facts", 80_000)],
        {"taught": 51, "parliament": 20, "everyday": 17, "prose": 4, "labels": 4, "words": 4},
        {"max_steps": 8_328, "new_subwords": 6000, **_LONG_STAGE},
    ),
    "longer": Stage(
        (700_000, 830_000),
        [Lesson("news", 140_000), Lesson("talk", 135_000, BASE), Lesson("facts", 180_000)],
        {"taught": 58, "parliament": 15, "everyday": 16, "prose": 3.5, "labels": 3.5, "words": 4},
        {"max_steps": 9_764, **_LATE_STAGE},
    ),
    "fuller": Stage(
        (830_000, 930_000),
        [Lesson("facts", 240_000), Lesson("instructions", 60_000, BASE), Lesson("headings", 60_000, BASE)],
        {"taught": 56, "parliament": 10, "everyday": 15, "phrases": 9, "prose": 3, "labels": 3.5, "words": 3.5},
        {"max_steps": 14_354, **_LATE_STAGE},
    ),
    "last": Stage(
        (830_000, 1_030_000),
        [],
        {"taught": 57, "parliament": 13, "everyday": 15, "phrases": 6, "prose": 3, "labels": 3, "words": 3},
        {"max_steps": 15_688, **_LATE_STAGE, "learning_rate": 0.007},
    ),
}


def _lessons(name: str, work: Path) -> dict[Path, Lesson]:
    files = {work / "lessons" / f"{name}-{lesson.subject}.jsonl": lesson for lesson in STAGES[name].lessons}
    if len(files) < len(STAGES[name].lessons):
        raise InputError(f"The stage {name} has two lessons on one subject. Join them, or move one to another stage.")
    return files


def _parliament(name: str, mixed: Path) -> Path:
    """The stage's part of those pairs."""
    if not (path := mixed / f"parliament-{name}.jsonl").exists():
        if not (pairs := list(islice(read_pairs(mixed / "parliament.jsonl"), *STAGES[name].parliament))):
            raise InputError(f"The stage {name} has no parliamentary pairs in {STAGES[name].parliament}. Lower that.")
        write_pairs(path, pairs)
    return path


def _mix_phrases(files: list[Path], output: Path) -> None:
    """Without those that happen to be validation sentences."""
    if not output.exists():
        french = [text for kind in KINDS for _, text in read_pairs(output.with_name(f"{kind}.jsonl"))]
        held = {english.lower() for path in output.parent.glob("valid-*.jsonl") for english, _ in read_pairs(path)}
        pairs = without_frames((pair for path in files for pair in read_pairs(path)), french)
        write_pairs(output, (pair for pair in pairs if pair[0].lower() not in held))


def run_stage(name: str, corpora: Path, work: Path) -> None:
    """In `work / name`, from the human pairs in `work / "mixed"`, unless it has finished."""
    if "result" in RunFolder(work / name).record:
        return
    stage, before, mixed = STAGES[name], list(STAGES)[: list(STAGES).index(name)], work / "mixed"
    files = {kind: mixed / f"{kind}.jsonl" for kind in KINDS} | {"parliament": _parliament(name, mixed)}
    known = [*files.values(), *(_parliament(each, mixed) for each in before)]
    earlier = {path: lesson for each in before for path, lesson in _lessons(each, work).items()}
    lessons = _lessons(name, work)
    for output, lesson in lessons.items():
        teach(corpora, known, lesson, earlier, output)
    framed = {path: lesson.subject in PHRASES for path, lesson in (earlier | lessons).items()}
    files |= {kind: mixed / f"{kind}-{name}.jsonl" for kind in ("taught", "phrases")}
    if "taught" in stage.shares:
        mix_taught([path for path in framed if not framed[path]], files["taught"])
    if "phrases" in stage.shares:
        _mix_phrases([path for path in framed if framed[path]], files["phrases"])
    train(
        output_dir=work / name,
        model_name_or_path=work / before[-1] if before else None,
        train_file=[[files[kind]] for kind in stage.shares],
        corpus_weights=list(stage.shares.values()),
        validation_file=[[mixed / f"valid-{each}.jsonl"] for each in sorted([*VALIDATION, "labels"])],
        **_EVERY_STAGE | stage.settings,
    )
