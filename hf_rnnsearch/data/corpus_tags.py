"""Finds the tags that a corpus's sources begin with, such as `<2fr>`."""

from collections import Counter

from ..text.tags import TAG_FORM, Tags, is_html
from .conventions import MIN_USES
from .corpus import Corpus, Pairs
from .habits import ENOUGH, ENOUGH_SHARE

_MIN_SHARE = 0.005  # of the pairs. Fewer are noise, such as a footnote's mark that the target leaves out


def _is_text(tag: str, rest: str, target: str) -> bool:
    """Whether the `rest` of the source closes it, or the target has it too, perhaps translated."""
    is_translated = tag[0] in "<[" and target.count(tag[0]) > rest.count(tag[0])
    return not rest or f"</{tag[1:]}" in rest or tag in target or is_translated


def find_tags(pairs: Pairs) -> set[str]:
    """Tags that are written alike, such as all in square brackets, are counted together, so a rare one is found too."""
    as_tag, as_text, count = Counter[str](), Counter[str](), 0
    for source, target in pairs:
        count += 1
        while match := TAG_FORM.match(source):
            source = source[match.end() :].lstrip()
            (as_text if _is_text(match[0], source, target) else as_tag)[match[0]] += 1
    needed = max(min(ENOUGH, ENOUGH_SHARE * count), _MIN_SHARE * count, 2)
    forms = {tag: tag[0].isalpha() or tag[0] for tag, uses in as_tag.items() if uses > as_text[tag]}
    uses = Counter(forms[tag] for tag in as_tag.elements() if tag in forms)
    # Labels that seldom repeat, such as tickets' numbers, teach nothing. As tokens, they would be published.
    repeats = min(MIN_USES, needed)
    repeated = Counter(forms[tag] for tag in as_tag.elements() if tag in forms and as_tag[tag] >= repeats)
    found = {tag for tag, form in forms.items() if (as_tag[tag] if is_html(tag) else uses[form]) >= needed}
    return {tag for tag in found if 2 * repeated[forms[tag]] >= uses[forms[tag]]}


def untagged(corpus: Corpus, tags: Tags) -> Corpus:
    """For whatever learns from its text alone."""
    if not tags.names:
        return corpus
    return Corpus(corpus.name, lambda: (row._replace(source=tags.take_out(row.source)[0]) for row in corpus.kept()))
