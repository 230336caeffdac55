"""Which files of a folder are translated, and what their translations are called."""

import os
from collections.abc import Iterator
from pathlib import Path

import regex

from ..data.languages import Languages, contradicts, is_locale
from ..runtime.errors import InputError
from ..runtime.text_files import extension
from .formats import named_format

# What may be a language in a name: `fr`, `app_pt_BR.arb`, `values-zh-rCN`, `zh-Hans.lproj`, `devise.en.yml`.
_CODE = regex.compile(r"(?<=^|[/._-])[a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_]r?(?:[A-Z]{2}|\d{3}))?(?=$|[/.])")


def _codes(name: str) -> list[regex.Match[str]]:
    return [code for code in _CODE.finditer(name.removesuffix(Path(name).suffix)) if is_locale(code[0])]


def variety(output: Path, language: str | None) -> str | None:
    """The target language as the output's name spells it, such as `fr_CA` for `app_fr_CA.arb`."""
    codes = (code[0] for code in _codes(output.name) if language and not contradicts([code[0]], [language]))
    return next(codes, language)


def check_language(output: Path, languages: Languages) -> None:
    """Refuse to add drafts to a file that, by its name or its folder's, holds another language."""
    codes = [code[0] for code in _codes(f"{output.parent.name}/{output.name}")]
    if codes and all(contradicts([code], [languages[1]]) for code in codes):
        problem = f"{output} seems to hold {codes[-1]}, and the model translates into {languages[1]}"
        raise InputError(f"{problem}. Give another --model, or rename the file.")


def _is_translation(name: str, names: set[str], source: str | None) -> bool:
    """Whether it names another language than the source, and has a twin that names the source or no language."""
    for code in (code for code in _codes(name) if contradicts([code[0]], [source or "en"])):
        before, after = name[: code.start()], name[code.end() :]
        is_suffix = before.endswith(("-", "_")) and not (after == ".properties" or before.endswith("values-"))
        if before + (source or "en") + after in names or (not is_suffix and (before[:-1] + after).lstrip("/") in names):
            return True
    return False


def _renamed(name: str, languages: Languages) -> str:
    source, target = languages
    name = regex.sub(r"\.pot$", ".po", name)
    if target and name.endswith(".xml"):
        name = regex.sub(r"(?<=^|/)values(?=/)", f"values-{regex.sub('[-_]', '-r', target)}", name)
    codes = [code for code in _codes(name) if source and not contradicts([code[0]], [source])]
    if target and not codes and name.endswith(".properties"):  # Java's base bundle has no code
        return f"{name.removesuffix('.properties')}_{target.replace('-', '_')}.properties"
    for code in reversed(codes) if target else ():
        name = f"{name[: code.start()]}{target}{name[code.end() :]}"
    return name


def files_of(
    input: Path, output: Path, only: str | None, languages: Languages
) -> Iterator[tuple[Path, Path, str | None]]:
    """Each file, its output, and its format if it is to be translated.

    Hidden files and earlier outputs are left out.
    """
    names = set[str]()
    for folder, folders, files in os.walk(input):
        folders[:] = [each for each in folders if each[0] != "." and Path(folder, each).resolve() != output.resolve()]
        names |= {Path(folder, each).relative_to(input).as_posix() for each in files if each[0] != "."}
    renamed = {name: _renamed(name, languages) for name in names if not _is_translation(name, names, languages[0])}
    for name in sorted(names - {new for name, new in renamed.items() if new != name}):
        format = named_format(path := input / name)
        if extension(path) in (".txt", ".text"):
            format = "wrapped" if only == "wrapped" else "text"
        is_wanted = name in renamed and only in (None, format) and not path.name.startswith("donottranslate")
        yield path, output / renamed.get(name, name), format if is_wanted and path.is_file() else None
