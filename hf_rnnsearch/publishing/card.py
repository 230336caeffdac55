"""The model card."""

import json
import logging
import re
from collections.abc import Sequence
from typing import Any

import langcodes
from huggingface_hub import EvalResult, ModelCardData

from ..bundled import CREDIT, LICENCE
from ..data.languages import UNNAMED, primary
from ..engines.folder import Name, local_folder
from ..runtime.errors import InputError
from ..views.tables import as_text
from .privacy import public_name

logger = logging.getLogger(__name__)


def is_owed_credit(model: Name) -> bool:
    """Whether a folder or a Hub id holds the bundled model, or one made from it. A checkpoint has its run's card."""
    try:
        folder = local_folder(model, "README.md").resolve()
    except InputError:  # no reason to lose a trained model
        logger.warning(f"Cannot read the card of {model}. Copy any credit that it asks for to the new card.")
        return False
    card = (folder.parent if folder.name.startswith("checkpoint-") else folder) / "README.md"
    return card.is_file() and CREDIT.encode() in card.read_bytes()


def usage_line(model_id: str) -> str:
    """The line of the card that names the model."""
    return f'translator = pipeline("translation", model={json.dumps(model_id)}, trust_remote_code=True)'


def model_card(
    model: Any, name: str, sections: Sequence[str] = (), scores: Sequence[EvalResult] = (), credit: bool = False
) -> str:
    """The card of `model`, followed by what is known of its making. `credit` adds that of the bundled model."""
    config = model.config
    codes = config.source_lang, config.target_lang
    # The Hub takes only ISO 639 codes here.
    languages = dict.fromkeys(re.split("[^a-z]", primary(code))[0] for code in codes if code and code not in UNNAMED)
    header = ModelCardData(
        language=[code for code in languages if len(code) in (2, 3) and langcodes.tag_is_valid(code)] or None,
        model_name=name if scores else None,
        eval_results=list(scores) or None,
        license=LICENCE if credit else None,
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
    return "\n\n".join([*parts, *sections, *(["## Credit", CREDIT] if credit else [])]) + "\n"


def average_sections(models: Sequence[str]) -> list[str]:
    names = ", ".join(map(as_text, map(public_name, models)))
    return ["## Training", f"The mean of the weights of {names}. It has not been scored."]
