"""The model card."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

import langcodes
from huggingface_hub import ModelCardData

from ..data.languages import UNNAMED, primary
from ..translation.loading import could_be_hub_id
from ..views.tables import SCORE_NAMES, as_text, table
from .recipe import BUILT_IN, LOCAL, RECIPE_FILE, recipe_text
from .settings import Settings

_PATHS = ("train_file", "validation_file", "test_file", "dataset_name", "model_name_or_path")


def _code(language: str, text: str) -> str:
    """A block whose fence is longer than any within it."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _name(value: str | list[str]) -> Any:
    """The names of files, or of one folder, but a Hub id whole."""
    if isinstance(value, list):
        return [Path(path).absolute().name for path in value]
    return value if could_be_hub_id(value) else Path(value).resolve().name


def for_readers(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without what would only tell them about the author's machine: local settings, and the folders of each path."""
    shown = {name: value for name, value in settings.items() if not LOCAL.fullmatch(name)}
    return {name: _name(value) if name in _PATHS else value for name, value in shown.items()}


def usage_line(model_id: str) -> str:
    """The line of the card that names the model."""
    return f'translator = pipeline("translation", model={json.dumps(model_id)}, trust_remote_code=True)'


def model_card(model: Any, name: str, sections: Sequence[str] = ()) -> str:
    """The card of `model`, followed by what is known of its making."""
    config = model.config
    codes = config.source_lang, config.target_lang
    languages = dict.fromkeys(primary(code) for code in codes if code and code not in UNNAMED)
    header = ModelCardData(
        language=list(filter(langcodes.tag_is_valid, languages)) or None,
        library_name="transformers",
        pipeline_tag="translation",
        tags=["rnnsearch", "translation"],
        metrics=["bleu", "chrf", "wer", "cer"] if "## Scores" in sections else None,
    )
    source, target = (as_text(code or "unknown") for code in codes)
    parts = [
        f"---\n{header.to_yaml()}\n---",
        f"# RNNsearch, {source} to {target}",
        f"A recurrent translator after [Bahdanau, Cho and Bengio](https://arxiv.org/abs/1409.0473), with "
        f"{model.num_parameters():,} parameters, made with hf-rnnsearch. It knows only text like its training data.",
        "## Use",
        f'```python\nfrom transformers import pipeline\n\n{usage_line(name)}\nprint(translator("Your sentence."))\n```',
        "`model` is the path of this model's folder, or its Hub id. "
        "With hf-rnnsearch installed, `import hf_rnnsearch` replaces `trust_remote_code=True`.",
    ]
    return "\n\n".join([*parts, *sections]) + "\n"


def average_sections(models: Sequence[str]) -> list[str]:
    names = ", ".join(map(as_text, map(_name, models)))
    return ["## Training", f"The mean of the weights of {names}. It has not been scored."]


def run_sections(name: str, result: dict[str, Any], settings: Settings) -> list[str]:
    """The scores, the data, the command and the settings of a run."""
    recipe = for_readers(settings.as_recipe())
    data = recipe.get("dataset_name") or " and ".join(recipe["train_file"])
    notes = recipe.pop("data_notes", "")
    return [
        *_scores(result),
        "## Data",
        f"From {as_text(data)}, {result['pairs']:,} pairs. {as_text(notes)}".strip(),
        "## Training",
        f"{result['steps']:,} steps ({result['epochs']:.1f} epochs) in {result['minutes']:.1f} minutes, on "
        f"{as_text(result['hardware'])}, in {result['precision']}. The weights are of step {result['kept_step']:,}.",
        _code("sh", _command(settings.flags, name)),
        f"Every setting, as in `{RECIPE_FILE}`:",
        _code("yaml", recipe_text(recipe)),
    ]


def _command(given: dict[str, Any], output_dir: str) -> str:
    recipe = given.get("recipe", "quick")
    flags = {"recipe": recipe if recipe in BUILT_IN else RECIPE_FILE, **for_readers(given), "output_dir": output_dir}
    flags.pop("data_notes", None)
    lines = ["rnnsearch train"]
    for name, value in flags.items():
        values = (
            each.value if isinstance(each, Enum) else each for each in (value if isinstance(value, list) else [value])
        )
        flag = shlex.join([f"--{name}", *(v if isinstance(v, str) else json.dumps(v, default=str) for v in values)])
        if len(lines[-1]) + len(flag) > 110:
            lines.append(" ")
        lines[-1] += f" {flag}"
    return " \\\n".join(lines)


def _scores(result: dict[str, Any]) -> list[str]:
    scored = {role: result[role] for role in ("validation", "test") if role in result}
    if not scored:
        return []
    rows = [
        [role, f"{s['pairs']:,}", str(s["num_beams"]), *(f"{s[name]:.2f}" for name in SCORE_NAMES)]
        for role, s in scored.items()
    ]
    last = list(scored.values())[-1]
    return [
        "## Scores",
        table(["Data", "Pairs", "Beam", *SCORE_NAMES.values()], rows),
        "WER, CER and SER are the error rates of words, characters and whole lines, in percent. "
        f"sacreBLEU signatures: BLEU `{last['signature']}`, chrF `{last['chrf_signature']}`.",
    ]
