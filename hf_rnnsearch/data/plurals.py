"""Which plural forms a language has, by CLDR, and which form of the source each is translated from."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import babel
import regex

from .languages import Languages, primary

CATEGORIES = "zero", "one", "two", "few", "many", "other"
NUMBERS = range(1001)  # by which a plural rule is judged
SELDOM = 5  # of those numbers. A form for more of them must show the number
_PLACEHOLDER = regex.compile(r"#|%[^\s%]|\{+[^{}]*\}")


@lru_cache(maxsize=64)
def _rule(language: str | None, is_ordinal: bool = False) -> Any:
    for code in (language.replace("-", "_"), primary(language)) if language else ():
        if babel.localedata.exists(code):
            locale = babel.Locale.parse(code)
            return locale.ordinal_form if is_ordinal else locale.plural_form
    return None


@lru_cache(maxsize=64)
def whole_number_forms(language: str | None) -> Counter[str]:
    """How many of the `NUMBERS` each category serves."""
    return Counter(map(_rule(language), NUMBERS)) if _rule(language) else Counter()


def hides_number(forms: Mapping[str, str]) -> bool:
    """Whether the singular lacks a placeholder of the plural, as `One file` does beside `%d files`."""
    return len(_PLACEHOLDER.findall(forms.get("one", ""))) < len(_PLACEHOLDER.findall(forms["other"]))


def plural_sources(forms: Mapping[str, str], languages: Languages, is_ordinal: bool = False) -> dict[str, str]:
    """For each category of the target language, the one of the source's `forms` that it is translated from.

    A form that the source's language does not call for, such as `zero` in English, is a special case, and stays.
    """
    source_rule, rule = (_rule(language, is_ordinal) for language in languages)
    if not rule:
        return {form: form for form in forms}
    special = forms.keys() - (source_rule.tags if source_rule else {"one"})
    sources = {
        form: form if form in forms else "other" for form in CATEGORIES if form in {*rule.tags, *special, "other"}
    }
    if "one" in sources and not is_ordinal and whole_number_forms(languages[1])["one"] > SELDOM and hides_number(forms):
        sources["one"] = "other"  # Russian's is also for 21
    return sources


def mark_plural(member: Any) -> None:
    """Make a plural of a member of an app's file whose keys are all categories."""
    keys = {child.key for child in member.children}
    if "other" in keys and keys <= set(CATEGORIES):
        member.kind = "message"
        for child in member.children:
            child.key, child.form = "", child.key
