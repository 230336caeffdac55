"""Figures for print: the paper's heatmap, learning curves, and scores by length."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runtime.errors import InputError
from ..runtime.files import replacing
from .fonts import families_for, printable
from .labels import token_key
from .tables import band_name

if TYPE_CHECKING:
    from .trace import Trace

_CELL = 0.26  # inches
_LONGEST_SIDE = 30


def check_format(path: Path) -> str:
    """The extension of a file that an explanation can be saved as."""
    if (suffix := path.suffix.lower()) not in (".html", ".htm", ".png", ".svg"):
        raise InputError(f"Cannot write {path}. End its name in .html, .png or .svg.")
    return suffix


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # slow to import, and most commands draw nothing

    return Figure(figsize=(width, height))


def _save(figure: Any, path: str | os.PathLike[str], **options: Any) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, **options)


def save_heatmap(trace: "Trace", path: str | os.PathLike[str], dpi: int = 300) -> None:
    """As the paper's figure 3: source tokens across, target tokens down, and α from 0 (black) to 1 (white)."""
    assert trace.weights is not None
    across, down = ([printable(label) for label in side] for side in (trace.source_labels, trace.target_labels))
    cell = min(_CELL, _LONGEST_SIDE / max(len(across), len(down)))
    style = {"fontfamily": families_for("".join(across + down)), "fontsize": 40 * cell}
    style |= {"parse_math": False, "usetex": False}
    figure = _figure(cell * len(across), cell * len(down))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(trace.weights.numpy(), cmap="gray", vmin=0, vmax=1, interpolation="none", aspect="auto")
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(across)), across, rotation=90, **style)
    axes.set_yticks(range(len(down)), down, **style)
    axes.tick_params(length=0)
    if meanings := token_key(across + down):
        caption = "\n".join(f"{token} {meaning}" for token, meaning in meanings.items())
        axes.annotate(caption, (0, 0), (0, -6), "axes fraction", "offset points", va="top", fontsize=7, color="0.3")
    _save(figure, path, dpi=dpi, bbox_inches="tight")


def save_learning_curves(history: Sequence[Mapping[str, Any]], path: str | os.PathLike[str]) -> None:
    """Losses and validation scores by step, from the Trainer's `log_history`."""
    panels = {
        "Loss per token": {"loss": "training (as optimised)", "eval_loss": "validation"},
        "Validation score": {"eval_bleu": "BLEU", "eval_chrf": "chrF", "eval_cer": "character errors (%)"},
    }
    logged = {key for entry in history for key in entry}
    panels = {title: curves for title, curves in panels.items() if logged & curves.keys()}
    if not panels:
        return
    figure = _figure(4.5 * len(panels), 3.4)
    grid = figure.subplots(1, len(panels), squeeze=False, gridspec_kw={"bottom": 0.15, "left": 0.1, "right": 0.96})
    for axes, (title, curves) in zip(grid[0], panels.items(), strict=True):
        for key in filter(logged.__contains__, curves):
            steps, values = zip(*((entry["step"], entry[key]) for entry in history if key in entry), strict=True)
            axes.plot(steps, values, marker="o" if len(steps) < 20 else "", markersize=3, label=curves[key])
        axes.set(title=title, xlabel="Step")
        axes.grid(alpha=0.3)
        axes.legend()
    _save(figure, path, dpi=120)


def check_plot_format(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {path}. End its name in .png, .svg or .pdf.")


def plot_by_length(results: Mapping[str, Mapping[str, Any]], path: str | os.PathLike[str]) -> None:
    """As the paper's figure 2: each model's BLEU by source length, with its 95% interval.

    Where every BLEU is zero, as it is for outputs of under four words, the character error rate is drawn instead.

    Args:
        results: For each name, what `evaluate_model` or `compare_models` gave with `by_length`.
        path: A PNG, SVG or PDF file.
    """
    check_plot_format(path)
    if not results or not all("by_length" in scores for scores in results.values()):
        raise InputError("There are no scores by length to draw. Evaluate with by_length=10.")
    metric, title = ("bleu", "BLEU") if any(s["bleu"] for s in results.values()) else ("cer", "Character errors (%)")
    figure = _figure(6.4, 4)
    axes, lines = figure.subplots(gridspec_kw={"bottom": 0.2}), []
    for scores, marker in zip(results.values(), itertools.cycle("os^Dv")):
        bands = scores["by_length"]
        places, values = [band["longest"] for band in bands], [band[metric] for band in bands]
        intervals = [band["bleu_ci"] for band in bands] if metric == "bleu" else None
        lines.append(axes.errorbar(places, values, intervals, marker=marker, markersize=4, capsize=2))
    every = len(bands) // 10 + 1
    axes.set_xticks(places[::every], [f"{band_name(band)}\n({band['pairs']:,})" for band in bands[::every]])
    axes.set(xlabel=f"Source length in {bands[0]['unit']} (pairs)", ylabel=title, ylim=(0, None))
    axes.grid(alpha=0.3)
    names = [printable(name) for name in results]
    legend = axes.legend(lines, [" "] * len(names), prop={"family": families_for("".join(names))})
    for text, name in zip(legend.get_texts(), names, strict=True):  # set here, or "_a" is hidden and "$a$" is maths
        text.set(text=name, parse_math=False, usetex=False)
    _save(figure, path, dpi=150, bbox_inches="tight")
