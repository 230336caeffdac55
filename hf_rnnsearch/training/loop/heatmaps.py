"""The heatmaps that a run leaves in its output folder."""

import logging
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from ...runtime.errors import InputError
from ...text.tokens import TokenizedText
from ...views.explanation import MAX_EXPLAINED
from ...views.plots import save_heatmap
from ...views.trace import trace
from .validation import Validation

logger = logging.getLogger(__name__)

_SAMPLE, _READABLE_TOKENS = 50, 14


class Heatmaps(TrainerCallback):
    """At each evaluation, draws the attention over one pair. Its reference is forced, so the pictures compare."""

    def __init__(self, validation: Validation, tokenizer: Any) -> None:
        pairs = [
            (TokenizedText.encode(tokenizer, source), TokenizedText.encode(tokenizer, target, target=True))
            for _, source, target in validation.pairs[:_SAMPLE]
        ]
        pairs = [pair for pair in pairs if max(len(side.ids) for side in pair) <= MAX_EXPLAINED]
        self.tokenizer = tokenizer
        self.pair = min(pairs, key=lambda pair: abs(len(pair[0].ids) - _READABLE_TOKENS), default=None)

    def on_evaluate(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        if self.pair is None or model.config.attention == "none" or not state.is_world_process_zero:
            return
        path = Path(args.output_dir, "attention", f"step-{state.global_step}.png")
        path.parent.mkdir(exist_ok=True)
        try:
            save_heatmap(trace(model.eval(), self.tokenizer, *self.pair), path, dpi=100)
        except InputError as error:
            logger.warning(f"This run will save no heatmaps. {error}")
            self.pair = None
