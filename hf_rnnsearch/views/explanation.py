"""Explains one translation."""

import html
import logging
import os
from dataclasses import replace
from pathlib import Path

from ..engines.ensemble import Ensemble
from ..runtime.errors import InputError, require_attention, whole_text
from ..runtime.files import replacing
from ..text.layer import Line, TextLayer, UnusableLine
from ..text.tokens import TokenizedText
from ..translation.translator import Translator
from .labels import slot_texts, with_slot_texts
from .page import NOT_ASKED, render_page
from .plots import check_format, save_heatmap
from .ranking import ranking
from .reference import reference_tokens
from .trace import Trace, trace

logger = logging.getLogger(__name__)

MAX_EXPLAINED = 200  # tokens in a sentence


class Explanation:
    """What `explain` returns. In a notebook it displays itself.

    If the network was not asked, as for `12345`, which is copied, there are no tokens and no attention.

    Attributes:
        translation: The model's output, with its protected spans and its layout put back.
        notices: What may be wrong with it.
        alternatives: The text and log-probability of each different output that the beam ended with, best first.
        source_tokens: Labels for the columns of `attention`.
        target_tokens: Labels for its rows.
        attention: α [output tokens, source tokens], or None for a model without attention.
    """

    def __init__(self, translator: Translator, line: Line, traces: list[Trace], reference: Trace | None) -> None:
        self._translator, self._line, self._candidates, self._reference = translator, line, traces, reference
        self._best = best = traces[0] if traces else None
        written = translator.text_layer.write(line)
        self.translation, self.notices = written.text, written.notices
        self.attention = best.weights if best else None
        self.source_tokens, self.target_tokens = (best.source_labels, best.target_labels) if best else ([], [])
        self._ranking = ranking(translator.text_layer, line, [each.score for each in traces]) if best else []
        self.alternatives = [(row.text, row.log_probability) for row in self._ranking]

    def html(self, scheme: str | None = None) -> str:
        """The page, in the `scheme` "light" or "dark", or else the browser's. It holds no script, and loads nothing."""
        return render_page(self._translator, self._line, self._best, self._reference, self._ranking, scheme)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page (`.html`), or the heatmap (`.png`, `.svg`): that of the reference if there is one."""
        if check_format(Path(path)) in (".html", ".htm"):
            with replacing(path) as partial:
                partial.write_text(self.html(), encoding="utf-8")
            return
        require_attention(self._translator.has_attention)
        if self._best is None:
            raise InputError(f"There is no heatmap to draw. {NOT_ASKED} Give another sentence.")
        save_heatmap(self._reference or self._best, path)

    def _repr_html_(self) -> str:
        style = "width:100%;height:85vh;min-height:480px;border:0"
        return f'<iframe sandbox title="Explanation" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'


def explain(translator: Translator, text: str, target: str | None = None) -> Explanation:
    """Translate `text` as one sentence, and keep every number on the way.

    Args:
        translator: The model and its search settings.
        text: The source sentence.
        target: A reference translation, to show teacher forcing beside free prediction.
    """
    if isinstance(translator.model, Ensemble):
        raise InputError("An ensemble has no single set of states to explain. Give one of its models.")
    layer = translator.text_layer
    line = _read(layer, text.strip())
    if target is not None:
        _refuse_blank(target := target.strip(), "target")
        _refuse_long(layer.target.encode(target), "target")
    layer.search([line], translator.backend, translator.num_beams)
    if all(sentence.is_answered for sentence in line.sentences):
        logger.warning(NOT_ASKED)
        return Explanation(translator, line, [], None)

    sentence = line.sentences[0]
    outputs = [TokenizedText.spell(each.candidate.ids, each.texts) for each in sentence.hypotheses]
    if (length := len(outputs[0].ids)) > 4 * MAX_EXPLAINED:
        raise InputError(f"The translation has {length:,} tokens, which is too many for a page. Shorten the text.")

    def traced(output: TokenizedText) -> Trace:
        found = trace(translator.model, translator.tokenizer, sentence.source, output)
        return replace(
            found,
            source_labels=with_slot_texts(found.source_labels, slot_texts(sentence.masked)),
            target_labels=with_slot_texts(found.target_labels, slot_texts(sentence.masked, as_written=True)),
        )

    forced = traced(reference_tokens(layer, line, outputs[0], target)) if target else None
    explanation = Explanation(translator, line, list(map(traced, outputs)), forced)
    for _, message in explanation.notices:
        logger.warning(message[0].upper() + message[1:])
    return explanation


def _read(layer: TextLayer, text: str) -> Line:
    """The text as `translate` reads it, unless that would give the network several sentences."""
    _refuse_blank(text, "text")
    try:
        line = layer.read(text)
        if all(sentence.is_answered for sentence in line.sentences):
            return line
        if len(line.sentences) > 1:
            logger.warning("The text is explained as one sentence. `translate` would take it in several parts.")
            line = layer.read(text, whole=True)
    except UnusableLine as error:
        raise InputError(str(error)) from None
    _refuse_long(line.sentences[0].source, "text")
    return line


def _refuse_blank(text: str, name: str) -> None:
    if not whole_text(text, f"The {name}"):
        raise InputError(f"The {name} is blank. Give a sentence.")


def _refuse_long(text: TokenizedText, name: str) -> None:
    if (length := len(text.ids) - 1) > MAX_EXPLAINED:
        raise InputError(f"The {name} has {length:,} tokens, and a page can explain {MAX_EXPLAINED}. Shorten it.")
