"""Trains the model in two stages. The first can run while the teacher is still at its longest text."""

from pathlib import Path
from typing import Any

from hf_rnnsearch import train

from .mixing import mix_taught
from .teaching import TEXTS

# Each corpus's share of the batches. Short everyday text is far commoner in use than among the pairs.
_SHARES = {"taught": 44, "parliament": 30, "everyday": 12, "prose": 7, "labels": 4.5, "words": 2.5}
_BOTH: dict[str, Any] = {
    "recipe": "general",
    "source_lang": "en",
    "target_lang": "fr",
    "corpus_weights": list(_SHARES.values()),
    "min_word_uses": 2,  # all of this text is public
    "max_eval_samples": 1000,
    "load_best_model_at_end": False,
    "cache_corpus": False,
}
STAGES: dict[str, dict[str, Any]] = {
    # With all of Europarl, the subwords would be those of a parliament.
    "first": {"max_steps": 8000, "max_train_samples": 300_000},
    "second": {"max_steps": 36_000, "learning_rate": 0.015, "adam_epsilon": 1e-8, "eval_steps": 0.05},
}


def train_stage(stage: str, work: Path) -> None:
    """In `work / stage`, from the corpora in `work / "mixed"` and the teachers' pairs in `work / "taught"`."""
    mixed, is_first = work / "mixed", stage == "first"
    texts = list(TEXTS)[:-1] if is_first else TEXTS
    mix_taught([work / "taught" / f"{name}.jsonl" for name in texts], taught := mixed / f"taught-{stage}.jsonl")
    train(
        output_dir=work / stage,
        model_name_or_path=None if is_first else work / "first",
        train_file=[[taught if kind == "taught" else mixed / f"{kind}.jsonl"] for kind in _SHARES],
        validation_file=[[path] for path in sorted(mixed.glob("valid-*.jsonl"))],
        **_BOTH | STAGES[stage],
    )
