"""A local web page for trying a model."""

import html
import threading
from typing import Any

from ..origins import OriginGuard
from ..runtime.errors import InputError
from ..translation.translator import Translator
from .explanation import explain
from .page import NOT_ASKED, notice_text

_MAX_CHARACTERS = 2000
_STYLE = """
.gradio-container h1 { margin: 0 !important; font-size: 1.2rem !important; }
.gradio-container .app, .gradio-container .html-container { padding-inline: 0 !important; }
.gradio-container .app { padding: .5rem min(2vw, 2rem) !important; }
.notice { padding: .2rem .6rem; border-left: 3px solid #d97706; overflow-wrap: break-word; }
"""


def require_gradio() -> Any:
    try:
        import gradio
    except ModuleNotFoundError as error:
        raise InputError("The demo needs Gradio. In the project's folder, run: pip install '.[demo]'") from error
    return gradio


def _paragraphs(messages: list[str]) -> str:
    return "".join(f'<p class="notice">{html.escape(text)}</p>' for text in messages)


def _frame(page: str) -> str:
    """The frame takes its page's height, so that only the window scrolls. No script may run inside it."""
    fit = "const page = this.contentDocument.documentElement; "
    fit += "new ResizeObserver(() => {this.height = page.offsetHeight + 1}).observe(page)"
    attributes = f'sandbox="allow-same-origin" title="Explanation" height="600" onload="{fit}"'
    return f'<iframe {attributes} style="width:100%;border:0" srcdoc="{html.escape(page)}"></iframe>'


def _answer(translator: Translator, text: str, target: str, scheme: str | None) -> tuple[str, str, str]:
    """The translation, the notices and the explanation."""
    translation, notices = "", list[str]()
    try:
        if not text:
            raise InputError("Type a sentence to translate.")
        if max(len(text), len(target)) > _MAX_CHARACTERS:
            raise InputError(f"The demo takes up to {_MAX_CHARACTERS:,} characters. Shorten the text.")
        found = list(translator.details(lines := text.splitlines()))
        translation = "\n".join(each.text for each in found)
        confidence = f"Confidence: {min(each.confidence for each in found):.0%}"
        notices.append(confidence if len(lines) == 1 else f"{confidence}, for the most doubtful line")
        sentences = [sentence for line in lines for sentence in translator.text_layer.read(line).sentences]
        if len(sentences) > 1 or len(lines) > 1:  # otherwise the page shows the notices itself
            notices += dict.fromkeys(notice_text(notice) for each in found for notice in each.notices)
            if not (asked := [sentence for sentence in sentences if not sentence.is_answered]):
                return translation, _paragraphs([*notices, NOT_ASKED]), ""
            notices.append("The view below is of the first sentence that the network translated.")
            if target:
                notices.append("The reference is not used: give one sentence with it.")
            text, target = asked[0].masked.text, ""
        explanation = explain(translator, text, target or None)
    except InputError as error:
        return translation, _paragraphs([*notices, str(error)]), ""
    return translation, _paragraphs(notices), _frame(explanation.html(scheme))


def build_demo(translator: Translator) -> Any:
    """A `gradio.Blocks` with telemetry off. Its own `launch()` obeys Gradio's environment; `launch_demo` does not."""
    gradio, languages, lock = require_gradio(), translator.languages, threading.Lock()

    def answer(text: str | None, target: str | None, request: gradio.Request) -> tuple[str, str, str]:  # type: ignore[name-defined]
        theme = request.query_params.get("__theme") if request else None
        with lock:
            return _answer(
                translator, (text or "").strip(), (target or "").strip(), theme if theme in ("light", "dark") else None
            )

    with gradio.Blocks(title="RNNsearch", analytics_enabled=False) as demo:
        gradio.HTML(f"<style>{_STYLE}</style><h1>RNNsearch</h1>", padding=False)
        with gradio.Row():
            with gradio.Column(min_width=260):
                source = gradio.Textbox(label=f"Sentence ({languages[0] or 'source'})", autofocus=True)
                reference = gradio.Textbox(label="Reference translation (optional)")
            with gradio.Column(min_width=260):
                button = gradio.Button("Translate", variant="primary")
                output = gradio.Textbox(label=f"Translation ({languages[1] or 'target'})", interactive=False)
                notices = gradio.HTML(elem_id="notices", padding=False)
        outputs = [output, notices, gradio.HTML(padding=False)]
        gradio.on([source.submit, reference.submit, button.click], answer, [source, reference], outputs)
    return demo


def launch_demo(
    translator: Translator, *, host: str = "127.0.0.1", port: int | None = None, share: bool = False
) -> None:
    """Serve the demo until interrupted. These arguments hold whatever Gradio's environment variables say."""
    theme = require_gradio().themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    options = {"theme": theme, "footer_links": [], "ssr_mode": False, "mcp_server": False, "enable_monitoring": False}
    if not share:  # a shared page is public, and is reached through a tunnel under another name
        from starlette.middleware import Middleware

        options["app_kwargs"] = {"middleware": [Middleware(OriginGuard, has_page=True)]}
    try:
        build_demo(translator).launch(server_name=host, server_port=port, share=share, **options)
    except OSError as error:
        place = f"port {port} of {host}" if port else host
        raise InputError(f"Cannot listen on {place}. It may be in use: choose another --port or --host.") from error
