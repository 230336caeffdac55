"""A local web page for trying a model."""

import html
import threading
from typing import Any

from ..errors import InputError
from ..translation.translator import Translator
from .explanation import explain

_MOST_CHARACTERS = 2000


def require_gradio() -> Any:
    try:
        import gradio
    except ModuleNotFoundError as error:
        raise InputError("The demo needs Gradio. Run: pip install 'hf-rnnsearch[demo]'") from error
    return gradio


def _table(alternatives: list[tuple[str, float]]) -> str:
    head = "<tr><th>Alternatives, in the search's order</th><th>Log-probability</th></tr>"
    rows = "".join(f"<tr><td>{html.escape(text)}</td><td>{score:.2f}</td></tr>" for text, score in alternatives)
    return f'<table style="width:100%"><thead>{head}</thead><tbody>{rows}</tbody></table>'


def build_demo(translator: Translator) -> Any:
    """A `gradio.Blocks` with telemetry off. Its own `launch()` obeys Gradio's environment; `launch_demo` does not."""
    gradio, languages, turn = require_gradio(), translator.languages, threading.Lock()

    def answer(text: str | None, target: str | None) -> tuple[str, str, str, str]:
        text, target = (text or "").strip(), (target or "").strip()
        if not text:
            return "", "", "", ""
        translation = ""
        try:
            if max(len(text), len(target)) > _MOST_CHARACTERS:
                raise InputError(f"The demo takes up to {_MOST_CHARACTERS:,} characters. Shorten the text.")
            with turn:
                (translation,) = translator.translate([text])
                pieces = translator._layer.read(text).pieces
                others = pieces[1:]
                first = pieces[0].masked.text if others else text
                explanation = explain(translator, first, target if target and not others else None)
                view = explanation._repr_html_()
        except InputError as error:
            return translation, html.escape(str(error)), "", ""
        notice = "The alternatives and the attention are those of the first sentence." if others else ""
        if others and target:
            notice += " The reference is not used: give one sentence with it."
        return translation, notice, _table(explanation.alternatives), view

    with gradio.Blocks(title="RNNsearch", analytics_enabled=False) as demo:
        gradio.Markdown("# RNNsearch")
        with gradio.Row():
            with gradio.Column():
                source = gradio.Textbox(label=f"Sentence ({languages[0] or 'source'})", autofocus=True)
                reference = gradio.Textbox(label="Reference translation (optional)")
                button = gradio.Button("Translate", variant="primary")
            with gradio.Column():
                output = gradio.Textbox(label=f"Translation ({languages[1] or 'target'})", interactive=False)
                notice = gradio.HTML()
                alternatives = gradio.HTML(elem_id="alternatives")
        outputs = [output, notice, alternatives, gradio.HTML()]
        gradio.on([source.submit, reference.submit, button.click], answer, [source, reference], outputs)
    return demo


def launch_demo(
    translator: Translator, *, host: str = "127.0.0.1", port: int | None = None, share: bool = False
) -> None:
    """Serve the demo until interrupted. These arguments hold whatever Gradio's environment variables say."""
    theme = require_gradio().themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    options = {"theme": theme, "footer_links": [], "ssr_mode": False, "mcp_server": False, "enable_monitoring": False}
    build_demo(translator).launch(server_name=host, server_port=port, share=share, **options)
