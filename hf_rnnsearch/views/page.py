"""Fills the explain page's template."""

import base64
import io
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jinja2
import torch
from torch import Tensor

from ..engines.in_memory import is_stock_network
from ..model.padding import padded
from ..text.layer import Line
from ..text.marks import readable
from ..text.notices import Notice
from ..translation.translator import Translator
from .labels import slot_texts, token_key, with_slot_texts
from .ranking import Ranked
from .trace import Trace, token_label

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_POSITIVE, _NEGATIVE = (230, 110, 20), (40, 120, 230)
_LIKELIEST = 5
_MAX_FULL_SOURCE, _TOP_WEIGHTS = 30, 10  # for a source of more tokens, a step shows only so many weights
_PAGE_NOTICES = {
    "cut": "The output was cut off, because it grew too long.",
    "split": "A long sentence was translated in parts.",
}
NOT_ASKED = "The network was not used: this text is copied as it is, or comes from the glossary or the memory."


class _Choice(NamedTuple):
    label: str
    probability: float
    chosen: bool


class _Step(NamedTuple):
    """One step of one side of the comparison. `log_prob` is that of the reference's token at this step."""

    input: str
    output: str
    log_prob: float | None
    on_track: bool  # whether all of its inputs so far are the reference's


def _strip(vector: Tensor) -> str:
    """A vector within [−1, 1] as an image, a pixel for each unit. Zero is transparent, so it suits either theme."""
    from matplotlib.image import imsave  # slow to import

    colours = torch.where(vector[:, None] > 0, torch.tensor(_POSITIVE), torch.tensor(_NEGATIVE))
    opacity = 17 * (15 * vector.abs().clamp(max=1)).round()  # sixteen levels compress well
    pixels = torch.cat([colours, opacity[:, None]], 1).to(torch.uint8)
    no_credit: dict[str, Any] = {"Software": None}  # it would be repeated in every strip
    imsave(image := io.BytesIO(), pixels[None].numpy(), format="png", metadata=no_credit)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def _choices(label: Callable[[int], str], log_probs: Tensor, chosen: int) -> list[_Choice]:
    """The likeliest tokens, and the chosen one even if it is not among them."""
    ids = dict.fromkeys([*log_probs.topk(min(_LIKELIEST, len(log_probs))).indices.tolist(), chosen])
    return [_Choice(label(id), float(log_probs[id].exp()), id == chosen) for id in ids]


@torch.no_grad()
def _changes(model: Any, best: Trace) -> list[list[float]]:
    """How far each direction's state at each token would move, as a share of its length, if the text ended there."""
    *words, end = best.source.ids
    prefixes = padded([[*words[: j + 1], end] for j in range(len(best.source.ids))], model)
    cut = model.encoder(prefixes).last_hidden_state.diagonal().T.float().cpu()
    cut, whole = (h.unflatten(1, (-1, model.config.encoder_hidden_size)) for h in (cut, best.annotations))
    return ((cut - whole).norm(dim=2) / whole.norm(dim=2).clamp(min=1e-9)).tolist()


def _comparison(label: Callable[[int], str], start: str, best: Trace, reference: Trace) -> dict[str, Any]:
    wanted = reference.target.ids
    pairs = itertools.zip_longest(best.target.ids, wanted)
    departure = next((i for i, (one, other) in enumerate(pairs) if one != other), None)

    def cells(side: Trace, outputs: list[str]) -> list[_Step]:
        inputs = [start, *side.target_labels]
        return [
            _Step(
                inputs[i],
                output,
                float(side.log_probs[i, wanted[i]]) if i < len(wanted) else None,
                side is reference or departure is None or i <= departure,
            )
            for i, output in enumerate(outputs)
        ]

    forced = cells(reference, [label(id) for id in reference.log_probs.argmax(1).tolist()])
    free = cells(best, best.target_labels)
    shared = range(min(len(forced), len(free)))
    later = [i for i in shared if not free[i].on_track]

    def loss(side: list[_Step], steps: Any) -> float:
        return sum(-(side[i].log_prob or 0) for i in steps)

    return {
        "reference": reference,
        "rows": list(itertools.zip_longest(reference.target_labels, forced, free)),
        "departure": departure,
        "free_steps": len(shared),
        "totals": (loss(forced, range(len(forced))), loss(free, shared)),
        "later_steps": len(later),
        "later_totals": (loss(forced, later), loss(free, later)),
    }


def _heatmap_row(weights: list[float], shown: list[int]) -> list[tuple[float, int]]:
    """The weight and width of each cell. The tokens between those that are `shown` share an empty cell."""
    cells = []
    for previous, column in itertools.pairwise([-1, *shown, len(weights)]):
        if column - previous > 1:
            cells.append((0.0, column - previous - 1))
        if column < len(weights):
            cells.append((weights[column], 1))
    return cells


def _attention(best: Trace) -> dict[str, Any]:
    """A long sentence shows only each step's greatest weights, or the page would grow as the square of its length."""
    if best.weights is None or best.energies is None:
        return {"weights": None}
    weights, length = best.weights.tolist(), len(best.source.ids)
    shown = best.weights.topk(length if length <= _MAX_FULL_SOURCE else _TOP_WEIGHTS).indices.sort().values.tolist()
    rows = list(map(_heatmap_row, weights, shown))
    return {"weights": weights, "energies": best.energies.tolist(), "shown": shown, "heatmap": rows}


def notice_text(notice: Notice) -> str:
    """As a sentence for the reader of a page, who has no settings to change."""
    return _PAGE_NOTICES.get(notice.kind) or notice.message[0].upper() + notice.message[1:]


def _network(translator: Translator, line: Line, best: Trace, reference: Trace | None) -> dict[str, Any]:
    """What the templates need to show the network's work."""
    model, tokenizer = translator.model, translator.tokenizer
    slots = slot_texts(line.sentences[0].masked, as_written=True)

    def label(id: int) -> str:
        return with_slot_texts([token_label(tokenizer, id)], slots)[0]

    choices = [_choices(label, row, id) for row, id in zip(best.log_probs, best.target.ids, strict=True)]
    labels = [tokenizer.bos_token, *best.source_labels, *(choice.label for step in choices for choice in step)]
    penalty = translator.choices.search.get("length_penalty", model.generation_config.length_penalty)
    return _attention(best) | {
        "key": token_key([*labels, *(reference.target_labels if reference else ())]),
        "start": tokenizer.bos_token,
        "changes": _changes(model, best),
        "choices": choices,
        "comparison": reference and _comparison(label, tokenizer.bos_token, best, reference),
        "beams": translator.num_beams,
        "penalty": 1 if penalty is None else penalty,
    }


def render_page(
    translator: Translator,
    line: Line,
    best: Trace | None,
    reference: Trace | None,
    ranking: Sequence[Ranked],
    scheme: str | None,
) -> str:
    """The page for a line that has been searched. `best` is None if the network was not asked."""
    translation = translator.text_layer.write(line)
    return _TEMPLATES.get_template("page.html").render(
        _network(translator, line, best, reference) if best else {"not_asked": NOT_ASKED},
        config=translator.model.config,
        is_stock=is_stock_network(translator.model),
        source=line.text,
        translation=translation.text,
        notices=map(notice_text, translation.notices),
        best=best,
        ranking=ranking,
        scheme=scheme,
        readable=readable,
        strip=_strip,
    )
