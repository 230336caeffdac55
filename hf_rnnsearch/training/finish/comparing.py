"""Compares a fine-tuned model with the one that it began as, so that forgetting does not pass unseen."""

import logging
from typing import Any

from ..loop.running import Trained
from ..scoring import Scores, mean_score
from ..settings.table import METRICS

logger = logging.getLogger(__name__)

_FORGOTTEN = 3.0  # points of chrF


def report_change(before: Scores, after: Scores, same_languages: bool) -> None:
    for name, old in before.items():
        new = after[name]
        change = f"{name}: BLEU {old['bleu']:.1f} before and {new['bleu']:.1f} after"
        change += f", chrF {old['chrf']:.1f} and {new['chrf']:.1f}"
        if same_languages and new["chrf"] < old["chrf"] - _FORGOTTEN:
            logger.warning(
                f"The model has got worse on {change}. To keep more, add such pairs as another --train_file."
            )
        else:
            logger.info(f"Validation on {change}")
    if same_languages and len(before) == 1:
        logger.info("To see what the model forgets, add pairs like its old ones as another --validation_file.")


def has_got_worse(result: dict[str, Any], trained: Trained) -> bool:
    """Whether the mean of the scores `after` is worse than that of those `before`. If so, this says what to do."""
    if "before" not in result:
        return False
    # Losses over different vocabularies do not compare, and older runs kept only BLEU and chrF.
    metric = trained.metric if all(trained.metric in scores for scores in result["before"].values()) else "chrf"
    before, after = (mean_score(result[when], metric) for when in ("before", "after"))
    if after >= before if METRICS[metric] else after <= before:
        return False
    steps = trained.state.global_step
    if trained.budget.time_share >= 1:
        advice = f"Time was short, and allowed {steps:,} step(s). Give more --max_minutes"
    else:
        advice = "Try more steps, or a lower --learning_rate,"
    logger.warning(
        f"Training made the validation {metric} worse, {after:.1f} against {before:.1f}, so the model is saved as it "
        f"began. {advice} in a new --output_dir."
    )
    return True
