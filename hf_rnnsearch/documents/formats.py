"""The formats that can be translated, and the files that are none of them."""

import re
from pathlib import Path

from ..data.text import extension
from ..errors import InputError

FORMATS = "text", "wrapped", "po", "xliff", "html", "markdown", "srt", "vtt"
_BY_EXTENSION = {
    **dict.fromkeys([".po", ".pot"], "po"),
    **dict.fromkeys([".xliff", ".xlf", ".sdlxliff", ".mqxliff"], "xliff"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    ".srt": "srt",
    ".vtt": "vtt",
}
# Any other extension is text, since a corpus's files are often named after their language.
_UNKNOWN = re.compile(
    r"\.(docx?|od[tps]|rtf|pdf|pages|pptx?|xlsx?|epub|idml|zip|parquet|xml|tmx|tbx|svg|jsonl?|ya?ml|toml|ini|csv|resx"
    r"|strings|properties|arb|ftl|ass|ssa|ttml|sbv|tex|rst|adoc|mdx|ipynb)"
)


def format_of(path: Path) -> str:
    if _UNKNOWN.fullmatch(suffix := extension(path)):
        raise InputError(
            f"{path}: {suffix} files cannot be translated. Convert it to XLIFF, PO, HTML or Markdown, "
            "or give --format text if it holds only lines of text."
        )
    return _BY_EXTENSION.get(suffix, "text")
