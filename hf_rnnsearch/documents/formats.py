"""The formats that can be translated, and the files that are none of them."""

import re
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.text_files import extension, read_bytes

FORMATS = "text", "wrapped", "po", "xliff", "html", "markdown", "srt", "vtt"
BILINGUAL = "po", "xliff"  # their outputs hold people's work, and so are merged and never replaced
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


def _is_markup(path: Path) -> bool:
    with read_bytes(path) as stream:
        return b"<" in stream.read(4)


def check_same_format(format: str, output: Path) -> None:
    """Refuse an output whose name promises another format. Plain text may have any name, but replaces no catalogue."""
    named = _BY_EXTENSION.get(extension(output), format)
    if format in ("text", "wrapped"):
        if (named in BILINGUAL or extension(output) == ".tmx") and output.is_file() and output.stat().st_size:
            raise InputError(f"Plain text would replace the translations in {output}. Choose another file.")
    elif named != format or extension(output) == ".tmx":
        raise InputError(f"The output will be {format}, as the input is, and is not converted. Rename {output}.")


def format_of(path: Path) -> str:
    if _UNKNOWN.fullmatch(suffix := extension(path)) or (suffix == ".ts" and _is_markup(path)):  # Qt's, or Tsonga
        raise InputError(
            f"{path}: {suffix} files cannot be translated. Convert it to XLIFF, PO, HTML or Markdown, "
            "or give --format text if it holds only lines of text."
        )
    return _BY_EXTENSION.get(suffix, "text")
