"""Fills the explain page's template."""

import base64
import io
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import torch
from PIL import Image
from torch import Tensor

from ..model.padding import padded
from ..text.marks import readable
from ..text.notices import Notice
from ..translation.translator import Translator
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


class _Choice(NamedTuple):
    label: str
    probability: float
    chosen: bool


class _Cell(NamedTuple):
    """One step of one side of the comparison. `log_prob` is that of the reference's token at this step."""

    input: str
    output: str
    log_prob: float | None
    on_track: bool  # whether all of its inputs so far are the reference's


def _strip(vector: Tensor) -> str:
    """A vector within [−1, 1] as an image, a pixel for each unit. Zero is transparent, so it suits either theme."""
    colours = torch.where(vector[:, None] > 0, torch.tensor(_POSITIVE), torch.tensor(_NEGATIVE))
    pixels = torch.cat([colours, 255 * vector.abs().clamp(max=1)[:, None]], 1).to(torch.uint8)
    image = io.BytesIO()
    Image.fromarray(pixels[None].numpy()).save(image, "png")
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def choices(tokenizer: Any, log_probs: Tensor, chosen: int) -> list[_Choice]:
    """The likeliest tokens, and the chosen one even if it is not among them."""
    ids = dict.fromkeys([*log_probs.topk(min(_LIKELIEST, len(log_probs))).indices.tolist(), chosen])
    return [_Choice(token_label(tokenizer, id), float(log_probs[id].exp()), id == chosen) for id in ids]


@torch.no_grad()
def _changes(model: Any, own: Trace) -> list[list[float]]:
    """How far each direction's state at each token would move, as a share of its length, if the text ended there."""
    *words, end = own.source.ids
    prefixes = padded([[*words[: j + 1], end] for j in range(len(own.source.ids))], model)
    cut = model.encoder(prefixes).last_hidden_state.diagonal().T.float().cpu()
    cut, whole = (h.unflatten(1, (-1, model.config.encoder_hidden_size)) for h in (cut, own.annotations))
    return ((cut - whole).norm(dim=2) / whole.norm(dim=2).clamp(min=1e-9)).tolist()


def _comparison(tokenizer: Any, own: Trace, reference: Trace) -> dict[str, Any]:
    wanted = reference.target.ids
    pairs = itertools.zip_longest(own.target.ids, wanted)
    departure = next((i for i, (one, other) in enumerate(pairs) if one != other), None)

    def cells(side: Trace, outputs: list[str]) -> list[_Cell]:
        inputs = [tokenizer.bos_token, *side.target_labels]
        return [
            _Cell(
                inputs[i],
                output,
                float(side.log_probs[i, wanted[i]]) if i < len(wanted) else None,
                side is reference or departure is None or i <= departure,
            )
            for i, output in enumerate(outputs)
        ]

    forced = cells(reference, [token_label(tokenizer, id) for id in reference.log_probs.argmax(1).tolist()])
    free = cells(own, own.target_labels)
    shared = range(min(len(forced), len(free)))
    later = [i for i in shared if not free[i].on_track]

    def loss(side: list[_Cell], steps: Any) -> float:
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


def _search(translator: Translator, ranking: Sequence[Ranked]) -> dict[str, Any]:
    penalty = translator.choices.search.get("length_penalty", translator.model.generation_config.length_penalty)
    return {"ranking": ranking, "beams": translator.num_beams, "penalty": 1 if penalty is None else penalty}


def render_ranking(translator: Translator, ranking: Sequence[Ranked]) -> str:
    return _TEMPLATES.get_template("ranking.html").render(_search(translator, ranking))


def render_page(
    translator: Translator,
    own: Trace,
    reference: Trace | None,
    texts: dict[str, str],
    notices: Sequence[Notice],
    ranking: Sequence[Ranked],
    scheme: str | None,
) -> str:
    """The page for the model's `own` output. `texts` has the `source`, `translation`, `seen` and `wrote`."""
    model, tokenizer = translator.model, translator.tokenizer
    return _TEMPLATES.get_template("page.html").render(
        _search(translator, ranking),
        config=model.config,
        own=own,
        scheme=scheme,
        texts=texts,
        notices=notices,
        readable=readable,
        start=tokenizer.bos_token,
        weights=None if own.weights is None else own.weights.tolist(),
        energies=None if own.energies is None else own.energies.tolist(),
        changes=_changes(model, own),
        choices=[choices(tokenizer, row, id) for row, id in zip(own.log_probs, own.target.ids, strict=True)],
        comparison=reference and _comparison(tokenizer, own, reference),
        strip=_strip,
    )
