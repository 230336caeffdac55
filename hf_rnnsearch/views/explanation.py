"""Explains one translation."""

import difflib
import html
import logging
import os
from pathlib import Path

from ..engines.ensemble import Ensemble
from ..runtime.errors import InputError, require_attention, whole_text
from ..runtime.files import replacing
from ..text.examples import mask_target
from ..text.layer import Line, UnusableLine
from ..text.marks import readable
from ..text.tokens import TokenizedText
from ..translation.translator import Translator
from .page import render_page
from .plots import check_format, save_heatmap
from .ranking import ranking
from .trace import Trace, trace

logger = logging.getLogger(__name__)

# The page holds a table of the source for every output token, so its size is their product.
MOST_EXPLAINED = 200
_PLAIN = str.maketrans("’\u00a0\u202f\u2009", "'   ")


class Explanation:
    """What `explain` returns. In a notebook it displays itself.

    Attributes:
        translation: The model's output, with its protected spans and its layout put back.
        notices: What may be wrong with it.
        alternatives: The text and log-probability of each different output that the beam ended with, best first.
        source_tokens: Labels for the columns of `attention`.
        target_tokens: Labels for its rows.
        attention: α [output tokens, source tokens], or None for a model without attention.
    """

    def __init__(self, translator: Translator, line: Line, traces: list[Trace], reference: Trace | None) -> None:
        self._translator, self._text, self._candidates, self._reference = translator, line.text, traces, reference
        best = translator.text_layer.write(line)
        self.translation, self.notices, self.attention = best.text, best.notices, traces[0].weights
        self.source_tokens, self.target_tokens = traces[0].source_labels, traces[0].target_labels
        self._ranking = ranking(translator.text_layer, line, [each.score for each in traces])
        self.alternatives = [(row.text, row.log_probability) for row in self._ranking]

    def html(self) -> str:
        """The page. It holds no script, and loads nothing."""
        return self._page(None)

    def _page(self, scheme: str | None) -> str:
        """In the `scheme` "light" or "dark", or else in the browser's."""
        seen, wrote = (readable(side.text) for side in (self._candidates[0].source, self._candidates[0].target))
        texts = {"source": self._text, "translation": self.translation, "seen": seen, "wrote": wrote}
        return render_page(
            self._translator, self._candidates[0], self._reference, texts, self.notices, self._ranking, scheme
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page (`.html`), or the heatmap (`.png`, `.svg`): that of the reference if there is one."""
        if check_format(Path(path)) in (".html", ".htm"):
            with replacing(path) as partial:
                partial.write_text(self.html(), encoding="utf-8")
        else:
            require_attention(self._translator.has_attention)
            save_heatmap(self._reference or self._candidates[0], path)

    def _repr_html_(self) -> str:
        return self._frame(None)

    def _frame(self, scheme: str | None) -> str:
        style = "width:100%;height:85vh;min-height:480px;border:0"
        return (
            f'<iframe sandbox title="Explanation" style="{style}" srcdoc="{html.escape(self._page(scheme))}"></iframe>'
        )


def explain(translator: Translator, text: str, target: str | None = None) -> Explanation:
    """Translate `text` as one sentence, and keep every number on the way.

    Args:
        translator: The model and its search settings.
        text: The source sentence.
        target: A reference translation, to show teacher forcing beside free prediction.
    """
    model, tokenizer = translator.model, translator.tokenizer
    if isinstance(model, Ensemble):
        raise InputError("An ensemble has no single set of states to explain. Give one of its models.")
    layer, line = translator.text_layer, _read(translator, text := text.strip())
    if len(sentences := layer.read(text).sentences) > 1:
        several = "holds several sentences, which are explained as one. `translate` would split them."
        long = "is explained whole. It is so long that `translate` would take it in parts."
        logger.warning(f"The text {long if len(line.sentences[0].source.ids) - 1 > layer.longest else several}")
    elif not sentences:
        logger.warning(
            "`translate` would copy this text, since all of it is protected. The network is given it as it is."
        )
    if target is not None:
        _refuse_blank(target := target.strip(), "target")
        _refuse_long(layer.target.encode(target), "target")

    layer.search([line], translator.backend, translator.num_beams)
    source, hypotheses = line.sentences[0].source, line.sentences[0].hypotheses
    if (length := len(hypotheses[0].candidate.ids)) > 4 * MOST_EXPLAINED:
        raise InputError(f"The translation has {length:,} tokens. Set a lower max_new_tokens.")
    traces = [
        trace(model, tokenizer, source, TokenizedText.spell(each.candidate.ids, each.texts)) for each in hypotheses
    ]
    forced = trace(model, tokenizer, source, _reference(translator, line, target)) if target else None
    explanation = Explanation(translator, line, traces, forced)
    for _, message in explanation.notices:
        logger.warning(message[0].upper() + message[1:])
    return explanation


def _read(translator: Translator, text: str) -> Line:
    """The text as one sentence, even if there is nothing in it to translate."""
    _refuse_blank(text, "text")
    try:
        line = translator.text_layer.read(text, whole=True)
    except UnusableLine as error:
        raise InputError(str(error)) from None
    line.sentences = line.sentences or [translator.text_layer.unmasked(text)]
    _refuse_long(line.sentences[0].source, "text")
    return line


def _reference(translator: Translator, line: Line, target: str) -> TokenizedText:
    """The reference as the network would have to write it."""
    layer, sentence = translator.text_layer, line.sentences[0]
    target = _typeset_like(target, layer.write(line).text)
    inner = target.removeprefix(line.text[: sentence.start]).removesuffix(line.text[sentence.end :]) or target
    masked = mask_target(sentence.masked, inner, layer.rules.kept)
    return layer.target.encode(masked)


def _typeset_like(target: str, output: str) -> str:
    """With the output's kind of apostrophe and space, so that another kind does not count as another word."""
    plain = [text.translate(_PLAIN) for text in (target, output)]
    characters = list(plain[0] if "’" not in output else plain[0].replace("'", "’"))
    for own, other, length in difflib.SequenceMatcher(None, plain[0], plain[1], autojunk=False).get_matching_blocks():
        characters[own : own + length] = output[other : other + length]
    return "".join(characters)


def _refuse_blank(text: str, name: str) -> None:
    if not whole_text(text, f"The {name}"):
        raise InputError(f"The {name} is blank. Give a sentence.")


def _refuse_long(text: TokenizedText, name: str) -> None:
    if (length := len(text.ids) - 1) > MOST_EXPLAINED:
        raise InputError(f"The {name} has {length:,} tokens, and a page can explain {MOST_EXPLAINED}. Shorten it.")
