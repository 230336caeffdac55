"""What a run says of itself in its model's card."""

import json
import re
import shlex
from enum import Enum
from typing import Any

from huggingface_hub import EvalResult

from ...publishing.privacy import RECIPE_FILE, corpus_files, for_readers
from ...views.tables import SCORE_NAMES, as_text, table
from ..settings.recipes import BUILT_IN, recipe_text
from ..settings.resolving import Settings


def _code(language: str, text: str) -> str:
    """A block whose fence is longer than any within it."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _named(files: Any) -> str:
    return "; ".join(map(" and ".join, corpus_files(files)))


def run_sections(name: str, result: dict[str, Any], settings: Settings) -> list[str]:
    """The scores, the data, the command and the settings of a run."""
    recipe = for_readers(settings.as_recipe())
    data = recipe.get("dataset_name") or _named(recipe["train_file"])
    notes = recipe.pop("data_notes", "")
    return [
        *_scores(result),
        "## Data",
        f"From {as_text(data)}, {result['pairs']:,} pairs. {as_text(notes)}".strip(),
        "## Training",
        f"{result['steps']:,} steps ({result['epochs']:.1f} epochs) in {result['minutes']:.1f} minutes, on "
        f"{as_text(result['hardware'])}, in {result['precision']}. The weights are of step {result['kept_step']:,}."
        + (f" Those are the first of {result['members']} members, which are joined." if "members" in result else ""),
        _code("sh", _command(settings.flags, name)),
        f"Every setting, as in `{RECIPE_FILE}`:",
        _code("yaml", recipe_text(recipe)),
    ]


def indexed(result: dict[str, Any], settings: Settings) -> list[EvalResult]:
    """The scores for the card's `model-index`, which the Hub shows and searches."""
    recipe = for_readers(settings.as_recipe())
    return [
        EvalResult(
            task_type="translation",
            dataset_type=recipe.get("dataset_name", "custom"),
            dataset_name=_named(recipe.get(f"{role}_file") or recipe.get("train_file") or [recipe["dataset_name"]]),
            dataset_split=role,
            metric_type=metric,
            metric_name=SCORE_NAMES[metric],
            metric_value=round(float(result[role][metric]), 2),
        )
        for role in ("validation", "test")
        if role in result
        for metric in ("bleu", "chrf")
    ]


def _command(given: dict[str, Any], output_dir: str) -> str:
    recipe = given.get("recipe", "quick")
    flags = {"recipe": recipe if recipe in BUILT_IN else RECIPE_FILE, **for_readers(given), "output_dir": output_dir}
    flags.pop("data_notes", None)
    lines = ["rnnsearch train"]
    repeated = (
        (name, single)
        for name, value in flags.items()
        for single in (corpus_files(value) if name.endswith("_file") else [value])
    )
    for name, value in repeated:
        values = (
            each.value if isinstance(each, Enum) else each for each in (value if isinstance(value, list) else [value])
        )
        flag = shlex.join([f"--{name}", *(v if isinstance(v, str) else json.dumps(v, default=str) for v in values)])
        if len(lines[-1]) + len(flag) > 110:
            lines.append(" ")
        lines[-1] += f" {flag}"
    return " \\\n".join(lines)


def _scores(result: dict[str, Any]) -> list[str]:
    scored: dict[str, Any] = {role: result[role] for role in ("validation", "test") if role in result}
    if not scored:
        return []
    last = list(scored.values())[-1]
    for name, corpus in scored.get("validation", {}).get("corpora", {}).items():
        scored[f"validation: {name}"] = corpus | {"num_beams": scored["validation"]["num_beams"]}
    changes = [
        [name, *(f"{result[when][name][metric]:.2f}" for metric in ("bleu", "chrf") for when in ("before", "after"))]
        for name in result.get("before", ())
    ]
    headings = ["Validation, greedy", "BLEU before", "BLEU after", "chrF before", "chrF after"]
    rows = [
        [role, f"{s['pairs']:,}", str(s["num_beams"]), *(f"{s[name]:.2f}" for name in SCORE_NAMES)]
        for role, s in scored.items()
    ]
    return [
        "## Scores",
        table(["Data", "Pairs", "Beam", *SCORE_NAMES.values()], rows),
        "WER, CER and SER are the error rates of words, characters and whole lines, in percent. "
        f"sacreBLEU signatures: BLEU `{last['signature']}`, chrF `{last['chrf_signature']}`.",
        *([table(headings, changes)] if changes else []),
    ]
