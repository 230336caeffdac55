"""CommonMark with GitHub's tables, whose inline tokens remember how they were written."""

from collections.abc import Callable
from typing import Any

import regex
from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from .html_parser import CODE, NEVER
from .templates import TEMPLATE, template_part

_JSX = r"""<[A-Z][\w.]*(?=[^<>]*=\{)(?:"[^"]*"|(?<braces>\{(?:[^{}]|(?&braces))*+\})|[^<>"{}])*+>"""
_TEMPLATE_ADDRESS = r"\]\([^()\s]*\{[{%][^\n]*?[}%]\}[^()\n]*\)"
# Within a paragraph, what is not prose. The name of each group is the part that it plays in its sentence.
_EXTENSION = regex.compile(
    rf"(?<template>{TEMPLATE.pattern})"
    rf"|(?<open>\[(?=[^\[\]]*{_TEMPLATE_ADDRESS}))|(?<close>{_TEMPLATE_ADDRESS})"  # a link whose address has a template
    r"|(?<word>\$\$(?s:.+?)\$\$|(?<![\w$])\$(?![\s\d])[^$\n]+(?<!\s)\$(?!\d)"  # mathematics
    r"|\\\((?![^\\]*\p{L}{3} \p{L}{2})[^\n]+?\\\)|\[\[[^\]\n]+\]\]"  # more of it, and links in a wiki
    rf"|(?is:<(?=(?:{'|'.join(sorted(CODE | NEVER))})\b"  # code in HTML, and what is marked as not for translation
    r"|[^<>]*(?:translate\s*=\s*.?no|notranslate))(?<name>\w+).*?</\g<name>>))"
    r"|(?<break>(?:^|\n)\[\^[^\]\s]+\]: *|\n: +|^\[[ xX]\] "  # footnotes, definitions and task boxes
    rf"|\{{[#:][^{{}}\n]*\}}|{_JSX})"  # attributes and components
    r"|(?<mark>\[\^[^\]\s]+\]|(?<!\w):[a-z_]+:(?![\w`])"  # a footnote's label, and emoji
    r"|<(?=[^<>]*\b(?:icon|symbol)s?\b)(?<icon>[\w-]+)[^<>]*>[a-z\d_-]+</\g<icon>>)"
)
_CONTAINER = regex.compile(r'(?:!!!|\?\?\?\+?) .*|===[!+]? ".*')  # MkDocs's admonitions and tabs
# Lines that hold no prose: displayed mathematics, a template's statement, front matter, the marks of an admonition
# or of attributes, a component, or MDX's imports and exports.
_VERBATIM = regex.compile(
    r"(?:\$\$[ \t]*\n(?s:.*?)\$\$|\$\$(?:(?!\$\$).|\n(?![ \t]*\n))+\$\$|\\\[[ \t]*\n(?s:.*?)\\\]"
    r"|\\begin\{(?<name>[\w*]+)\}(?s:.*?)\\end\{\g<name>\}"
    rf"|(?>(?<template>{TEMPLATE.pattern})[ \t]*)++|{_JSX}|</[A-Z][a-z][\w.]*>"
    r"|\ATitle: .*(?:\n\w+: .*)+|\A\{\n(?s:.*?)\n\}|(?::::|///).*(?:\n:[\w-]+:.*)*|\[![A-Za-z]+\](?:[-+ ].*)?|\{:.*\}"
    r"|export\s.*[{(\[]\n(?s:.*?)\n[})\]].*"
    r"""|(?:import\s+(?:[\w$]+\s*,\s*)?(?:(?:[\w$]+|\* as \w+|\{[^{}]*\})\s*from\s*)?["']"""
    r"|export\s+(?:(?:const|let|var)\s+\w+\s*=|default\s|(?:async )?function\b|[{*])).*(?:\n.*\S.*)*"
    r")[ \t]*(?:\(\S+\))?(?=\n|$)"
)


def _extension(state: StateInline, silent: bool) -> bool:
    if not (match := _EXTENSION.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        part = next(filter(match.group, ("word", "break", "mark", "open", "close")), None) or template_part(match[0])
        state.push("extension", "", 0).meta = {"raw": match[0], "part": part}
    state.pos = match.end()
    return True


def _verbatim(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    start = state.bMarks[first] + state.tShift[first]
    if state.sCount[first] - state.blkIndent >= 4:  # code
        return False
    container = _CONTAINER.match(state.src, start, state.eMarks[first])
    if not (match := container or _VERBATIM.match(state.src, start, state.eMarks[end - 1])):
        return False
    if (
        not container
        and match["template"]
        and template_part(match["template"]) == "word"
        and match["template"][2] not in "<%"
    ):
        return False  # a value, which a wrapped sentence may have on a line of its own
    if not silent:
        state.line = first + match[0].count("\n") + 1
        token = state.push("verbatim", "", 0)
        token.content, token.map = match[0], [first, state.line]
        if container:  # what it holds is indented by four spaces, and is not code
            state.blkIndent += 4
            state.md.block.tokenize(state, state.line, end)
            state.blkIndent -= 4
    return True


def _reference(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A footnote of one word would otherwise be taken for a link's definition."""
    is_footnote = state.src.startswith("[^", state.bMarks[first] + state.tShift[first])
    return not is_footnote and rules_block.reference(state, first, end, silent)


def _recording(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """Wrap a rule so that its last token records its `raw` text, and a link's `label` and the `tail` after it."""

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
    parser.block.ruler.before("table", "verbatim", _verbatim, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.block.ruler.at("reference", _reference)
    return parser
