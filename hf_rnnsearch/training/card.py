"""The model card."""

import json
import re
from pathlib import Path
from typing import Any

import langcodes
from huggingface_hub import ModelCardData

from ..data.languages import UNNAMED, primary

_PATHS = ("train_file", "validation_file", "test_file", "dataset_name", "model_name_or_path")
_UNSHOWN = re.compile(r"output_dir|cache_dir|push_to_hub|hub_\w+|ddp_\w+|logging_\w+|disable_tqdm")


def _text(value: Any) -> str:
    """Users' text as text: whatever Markdown or HTML could act on becomes a character reference."""
    return re.sub(r"[^\w ,.()-]|_", lambda match: f"&#{ord(match[0])};", str(value))


def _name(value: Any) -> Any:
    """A path's last part: the rest would only tell readers about the author's machine."""
    if isinstance(value, list):
        return [_name(each) for each in value]
    return Path(value).resolve().name if Path(value).exists() else value


def usage_line(model_id: str) -> str:
    """The line of the card that names the model."""
    return f'translator = pipeline("translation", model={json.dumps(model_id)}, trust_remote_code=True)'


def model_card(
    model: Any, name: str, result: dict[str, Any] | None = None, settings: dict[str, Any] | None = None
) -> str:
    """The card of `model`, with the `result` and `settings` of its run if they are known."""
    config = model.config
    codes = config.source_lang, config.target_lang
    languages = dict.fromkeys(primary(code) for code in codes if code and code not in UNNAMED)
    header = ModelCardData(
        language=list(filter(langcodes.tag_is_valid, languages)) or None,
        library_name="transformers",
        pipeline_tag="translation",
        tags=["rnnsearch", "translation"],
        metrics=["bleu", "chrf"] if result else None,
    )
    source, target = (_text(code or "unknown") for code in codes)
    parts = [
        f"---\n{header.to_yaml()}\n---",
        f"# RNNsearch, {source} to {target}",
        f"A recurrent translator after [Bahdanau, Cho and Bengio](https://arxiv.org/abs/1409.0473), with "
        f"{model.num_parameters():,} parameters, made with hf-rnnsearch. It knows only text like its training data.",
        "## Use",
        f'```python\nfrom transformers import pipeline\n\n{usage_line(name)}\nprint(translator("Your sentence."))\n```',
        "With hf-rnnsearch installed, `import hf_rnnsearch` replaces `trust_remote_code=True`.",
    ]
    if result and settings:
        shown = {k: _name(v) if k in _PATHS else v for k, v in settings.items() if not _UNSHOWN.fullmatch(k)}
        data = shown.get("dataset_name") or " and ".join(shown["train_file"])
        parts += [
            *_scores(result),
            "## Training",
            f"{result['pairs']:,} pairs from {_text(data)}; {result['steps']:,} steps ({result['epochs']:.1f} epochs) "
            f"in {result['minutes']:.1f} minutes, on {_text(result['hardware'])}, in {result['precision']}.",
            "The settings, each a flag of `rnnsearch train`:",
            f"```json\n{json.dumps(shown, indent=2, ensure_ascii=False, default=str)}\n```",
        ]
    return "\n\n".join(parts) + "\n"


def _scores(result: dict[str, Any]) -> list[str]:
    scored = {role: result[role] for role in ("validation", "test") if role in result}
    if not scored:
        return []
    rows = [
        f"| {role} | {s['pairs']:,} | {s['num_beams']} | {s['bleu']:.2f} | {s['chrf']:.2f} |"
        for role, s in scored.items()
    ]
    last = list(scored.values())[-1]
    return [
        "## Scores",
        "\n".join(["| Data | Pairs | Beam | BLEU | chrF |", "|---|---|---|---|---|", *rows]),
        f"sacreBLEU signatures: BLEU `{last['signature']}`, chrF `{last['chrf_signature']}`.",
    ]
