"""The formats that can be translated, and the files that are none of them."""

import re
from pathlib import Path

from ..data.apps import APP_EXTENSIONS, APP_FORMATS, app_format
from ..runtime.errors import InputError
from ..runtime.text_files import extension, read_bytes

FORMATS = "text", "wrapped", "po", "xliff", "html", "markdown", "srt", "vtt", *APP_FORMATS
KEYED = "po", "xliff", *APP_FORMATS  # their outputs hold people's work, and so are merged and never replaced
_BY_EXTENSION = {
    **dict.fromkeys([".po", ".pot"], "po"),
    **dict.fromkeys([".xliff", ".xlf", ".sdlxliff", ".mqxliff"], "xliff"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    ".srt": "srt",
    ".vtt": "vtt",
    **APP_EXTENSIONS,
}
_UNSUPPORTED = re.compile(
    r"\.(docx?|od[tps]|rtf|pdf|pages|pptx?|xlsx?|epub|idml|zip|parquet|xml|tmx|tbx|svg|jsonl|toml|ini|csv|resx"
    r"|ass|ssa|ttml|sbv|tex|rst|adoc|mdx|ipynb|py|[jt]sx|js|php|rb|java|c|h|cpp|go|rs)"
)
# A line of data, markup or code.
_STRUCTURED = re.compile(
    r"""<.*>|[\[\]{}(),;\s]+|.*[{\[]|\[\S+\]|[\[{]\s*[\["{].*|\\[a-z]+.*|(//|/\*|\#!).*|.*[)"'\]];"""
    r"""|("[^"]*"|'[^']*')\s*[:=].*|[\w.$-]+\s*=.*|(-\s)?[a-z_][\w.-]*:(\s.*)?|msg(id|str).*"|.*-->.*"""
)
_SAMPLE = 2**14  # bytes


def _is_structured(path: Path) -> bool:
    """Whether most of its first lines are not prose. The name cannot tell: `train.en` and `a.src` are plain text."""
    if not path.is_file():  # a pipe can be read only once
        return False
    with read_bytes(path) as stream:
        sample = stream.read(_SAMPLE).decode("utf-8-sig", "ignore").replace("\0", "")
    lines = [line for line in map(str.strip, sample.splitlines()) if line and not line.startswith("# ")]
    is_declared = sample.lstrip().startswith(("<?xml", "<!DOCTYPE", "<!doctype", "<?php", "#!/"))
    return is_declared or sum(bool(_STRUCTURED.fullmatch(line)) for line in lines) > len(lines) / 2


def named_format(path: Path) -> str | None:
    return _BY_EXTENSION.get(extension(path)) or app_format(path)


def check_same_format(format: str, output: Path) -> None:
    """Refuse an output whose name promises another format. Plain text may have any name, but replaces no catalogue."""
    named = named_format(output) or format
    if format in ("text", "wrapped"):
        if (named in KEYED or extension(output) == ".tmx") and output.is_file() and output.stat().st_size:
            raise InputError(f"Plain text would replace the translations in {output}. Choose another file.")
    elif named != format or extension(output) == ".tmx":
        raise InputError(f"The output will be {format}, as the input is, and is not converted. Rename {output}.")


def format_of(path: Path) -> str:
    if format := named_format(path):
        return format
    if _UNSUPPORTED.fullmatch(suffix := extension(path)):
        problem = f"{suffix} files cannot be translated"
    elif suffix not in (".txt", ".text") and _is_structured(path):
        problem = "it looks like data or code, which translating its lines would break"
    else:
        return "text"
    raise InputError(
        f"{path}: {problem}. Convert it to XLIFF, PO, HTML or Markdown, "
        "or give --format text if it holds only lines of text."
    )
