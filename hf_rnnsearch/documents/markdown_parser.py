"""CommonMark with GitHub's tables, whose inline tokens remember how they were written."""

from collections.abc import Callable
from typing import Any

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline

from .html import CODE, NEVER

# What is not prose: mathematics, templates, code in HTML, alerts, footnotes, task boxes, heading ids and emoji.
_EXTENSION = regex.compile(
    r"(?<word>\$\$(?s:.+?)\$\$|(?<![\w$])\$(?![\s\d])[^$\n]+(?<!\s)\$(?!\d)|\{\{.*?\}\}|\[\[[^\]\n]+\]\]"
    rf"|(?is:<(?=(?:{'|'.join(sorted(CODE | NEVER))})\b"
    r"|[^<>]*(?:translate\s*=\s*.?no|notranslate))(?<name>\w+).*?</\g<name>>))"
    r"|(?<break>^\[![A-Za-z]+\]\n?|(?:^|\n)\[\^[^\]\s]+\]: *|(?:^|\n)(?::::|!!!).*\n?)"
    r"|(?<mark>\[\^[^\]\s]+\]|^\[[ xX]\] |\{%.*?%\}|\{[#:][^{}\n]*\}|(?<!\w):[a-z_]+:(?![\w`]))"
)


def _extension(state: StateInline, silent: bool) -> bool:
    if not (match := _EXTENSION.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("extension", "", 0).meta = {
            "raw": match[0],
            "part": next(filter(match.group, ("word", "break", "mark"))),
        }
    state.pos = match.end()
    return True


def _recording(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """The rule, but its last token gets the `raw` text, and for a link or an image the `label` and what follows it."""

    def recording(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.tokens)
        if not (matched := rule(state, silent)) or len(state.tokens) == known:
            return matched
        meta = state.tokens[-1].meta = {"raw": state.src[start : state.pos]}
        if rule in (rules_inline.link, rules_inline.image):
            bracket = state.src.index("[", start)
            end = state.md.helpers.parseLinkLabel(state, bracket, False)
            label, tail = state.src[bracket + 1 : end], state.src[end : state.pos]
            meta |= {"label": label, "tail": tail}
        return True

    return recording


def markdown_parser() -> Any:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is shown, so any address is one
    rules = {"backticks": rules_inline.backtick, "link": rules_inline.link, "image": rules_inline.image}
    for name, rule in (rules | {"autolink": rules_inline.autolink, "newline": rules_inline.newline}).items():
        parser.inline.ruler.at(name, _recording(rule))
    parser.inline.ruler.before("newline", "extension", _extension)
    return parser
