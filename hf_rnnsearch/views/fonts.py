"""Finds installed fonts for the characters of a plot."""

import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..runtime.errors import InputError

_DEFAULT = "DejaVu Sans"  # comes with matplotlib, and covers Latin, Greek and Cyrillic


def printable(text: str) -> str:
    """Without control characters, which no font draws and SVG cannot hold."""
    return "".join("�" if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)


@cache
def _installed() -> list[str]:
    """Looked up afresh, because matplotlib's own list misses fonts that were installed after it."""
    from matplotlib import font_manager

    def preference(path: str) -> tuple[bool, bool, bool, str]:
        name = Path(path).name.lower()
        styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin", "black"))
        return styled, "sans" not in name, "regular" not in name, path

    paths = (path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower())
    return [font_manager.findfont(_DEFAULT), *sorted(paths, key=preference)]


def families_for(text: str) -> list[str]:
    """Font families that together draw `text`."""
    from matplotlib import font_manager  # slow to import

    missing = {letter for letter in text if unicodedata.category(letter) != "Cf" and not letter.isspace()}
    families = []
    for path in _installed():
        with suppress(RuntimeError, OSError, NotImplementedError):  # a damaged font, or one of bitmaps
            font = font_manager.get_font(path)
            if covered := {letter for letter in missing if font.get_char_index(ord(letter))}:
                if font.family_name not in font_manager.get_font_names():
                    font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
        if not missing:
            return list(dict.fromkeys([_DEFAULT, *families]))
    raise InputError(
        f"No installed font draws {''.join(sorted(missing)[:10])!r}. Install one that does: Noto Sans CJK for Chinese, "
        "Japanese and Korean (Debian: fonts-noto-cjk), or Noto Sans for other scripts (fonts-noto-core)."
    )
