"""Scores as tables that read well at a terminal and paste into Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

SCORE_NAMES = {"bleu": "BLEU", "chrf": "chrF", "wer": "WER", "cer": "CER", "ser": "SER"}
_MARKUP = "#$&*+/:<=>@[\\]^_`{|}~"


def as_text(value: Any) -> str:
    """Users' text as text: whatever Markdown or HTML could act on, or hide, becomes a character reference."""
    return "".join(char if char.isprintable() and char not in _MARKUP else f"&#{ord(char)};" for char in str(value))


def table(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """A Markdown table whose columns line up."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    header, *lines = (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
    return "\n".join([header, f"|{'|'.join('-' * (width + 2) for width in widths)}|", *lines])


def with_interval(scores: Mapping[str, Any], name: str) -> str:
    """A score, its interval and any p-value, as `31.20 ± 1.40 (p = 0.012)`."""
    p_value = scores.get(f"{name}_p_value")
    return f"{scores[name]:.2f} ± {scores[f'{name}_ci']:.2f}" + ("" if p_value is None else f" (p = {p_value:.3f})")


def _cells(scores: Mapping[str, Any]) -> list[str]:
    return [with_interval(scores, name) for name in SCORE_NAMES]


def comparison_table(results: Mapping[str, Mapping[str, Any]]) -> str:
    """The result of `compare_models`."""
    rows = [[name, f"beam {s['num_beams']}, {s['precision']}", *_cells(s)] for name, s in results.items()]
    return table(["Model", "Search", *SCORE_NAMES.values()], rows)


def group_table(results: Mapping[str, Mapping[str, Any]]) -> str:
    """The result of `compare_groups`, with a row for each score of each system."""
    rows = []
    for metric, title in SCORE_NAMES.items():
        for name, scores in results.items():
            deviation, interval, p_value = (scores[f"{metric}_{part}"] for part in ("sd", "ci", "p_value"))
            spread = ["", ""] if deviation is None else [f"{deviation:.2f}", f"± {interval:.2f}"]
            tested = "" if p_value is None else f"{max(p_value, 0.001):.3f}"
            seeds = " ".join(f"{score:.2f}" for score in scores[f"{metric}_scores"])
            rows.append([title, name, f"{scores[metric]:.2f}", *spread, tested, seeds])
    return table(["Score", "System", "Mean", "SD", "95% interval", "p", "Each seed"], rows)


def band_name(band: Mapping[str, Any]) -> str:
    return str(band["longest"]) if band["shortest"] == band["longest"] else f"{band['shortest']}-{band['longest']}"


def length_table(bands: Sequence[Mapping[str, Any]]) -> str:
    """The rows `by_length` of one model."""
    rows = [[band_name(band), f"{band['pairs']:,}", *_cells(band)] for band in bands]
    return table([f"Source {bands[0]['unit']}", "Pairs", *SCORE_NAMES.values()], rows)
