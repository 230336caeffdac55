"""Finds the stretches of a text that say themselves where they end, so that spaces do not.

There are two sorts. Markup, such as a tag or an emoji, may touch a word without being part of it. A group, such as
`{user name}`, may hold spaces, and belongs to whatever it touches. `prose.py` judges everything else.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from .characters import INVISIBLE, LINE_BREAKS
from .marks import INLINE, INLINE_TAG

GROUP = "group"
STATEMENT = "{statement}"  # the name of such a tag
_BLOCK_TAGS = "br hr p div li ul ol dl dd dt tr td th table h1 h2 h3 h4 h5 h6 title blockquote"
_OTHER_TAGS = "a b i u em strong span small big sub sup tt pre html body qt"
BLOCK_TAGS = frozenset(_BLOCK_TAGS.split())
_VOID_TAGS = frozenset({"br", "hr", "img", "input", "wbr", "meta", "link"})
HTML_TAGS = BLOCK_TAGS.union(_VOID_TAGS, _OTHER_TAGS.split())

WordTest = Callable[[str], bool] | None  # whether the model knows a word, if it can tell


class Markup(NamedTuple):
    start: int
    end: int
    kind: str  # that of a span, or GROUP
    name: str = ""  # of a tag
    side: str = ""  # of a tag: "open", "close", "void", or "lone" for one that has a place among the others


def _nested(opening: str, closing: str, depth: int, never: str = "") -> str:
    pattern = ""
    for _ in range(depth):
        inner = f"|{pattern}" if pattern else ""
        pattern = rf"\{opening}(?:[^\{opening}\{closing}{INLINE}{never}]++{inner}){{0,60}}+\{closing}"
    return pattern


def _between(*delimiters: tuple[str, str]) -> str:
    """No opening comes again before its closing, which keeps a search linear."""
    return "|".join(rf"{start}(?:(?!{start}|{end})[^{INLINE}])*+{end}" for start, end in delimiters)


def _emphasis(side: str) -> str:
    choices = []
    for mark in ("***", "**", "*", "~~", "__", "_"):
        sign, marks = f"\\{mark[0]}", regex.escape(mark)
        opening, closing = rf"(?<![\w{sign}\\/.]){marks}", rf"{marks}(?![\w{sign}(]|\.\w)"
        inside = rf"[\p{{L}}\d%$\[{{\"`:][^{sign}{LINE_BREAKS}]{{0,300}}(?<=\S)"
        if mark == "__":  # one word between them is a name in a program
            inside = f"(?=[^_]{{0,300}} ){inside}"
        choices.append(
            f"{opening}(?={inside}{closing})" if side == "open" else f"(?={sign})(?<={opening}{inside}){closing}"
        )
    return "|".join(choices)


_PARENTHESES, _BRACKETS = _nested("(", ")", 3, LINE_BREAKS), _nested("[", "]", 3, r"\s")
_LINK_TEXT = r"[^\[\]]{0,500}"
_LINK_END = r"""\](?:\((?:[^\s()]++|\([^\s()]*+\))*+(?: "[^"]*+")?\)|\[[\w -]*+\])"""
_ATTRIBUTES = rf"""(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>={INLINE}]++|=){{0,200}}+"""
_IN_ADDRESS = rf"[^\s<>\"“”«»()\[\]\p{{Extended_Pictographic}}\u3000-\u303f\uff00-\uff65{INVISIBLE}]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\U000e0020-\U000e007f]"
_CONTROL = r"if|unless|el(?:se|s?if)|for|range|case|when|plural|(?:block)?trans|end(?:if|for|unless|case|\w*trans)?"
_MODIFIER = r"(?:Ctrl|Control|Alt|Shift|Cmd|Command|Option|Meta|Super|Win|Fn|CTRL|ALT|SHIFT)"
_WEBLATE = r"(?:\[X\d{1,6}X\])"
_GROUPS = (
    rf"(?!\{{ \w++ \w){_nested('{', '}', 6)}",
    _between(("<%[=-]", "%>"), (r"<\?", r"\?>"), (r"\[\[", r"\]\]"), (r"\[%", r"%\]"), (r"\$\$", r"\$\$")),
    _between((r"\\\(", r"\\\)"), (r"\\\[", r"\\\]"), (r"\(\((?!\()", r"\)\)"), ("```", "```"), ("``", "``")),
    rf"(?<![\w`])`[^`\n{INLINE}]++`(?!\p{{L}})",
    rf"(?<![\w$])\$(?!\s)[^$\n{INLINE}]++(?<=\S)\$(?![\w({{@])",  # mathematics, and not "$5 or $6"
    rf"""=(?:"[^"{INLINE}]*+"|'[^'{INLINE}]*+')""",
    # Arguments, and not "file(s)" or words in brackets whose space was left out.
    rf"(?=\()(?:(?<=(?<!\d)[$%@#][\w.]{{0,40}})|(?<=[\p{{Latin}}\d_)])(?!\((?:i?es|[sen]|r?en)\)|\(\p{{L}}++ \p{{L}}))"
    rf"{_PARENTHESES}",
    rf"(?!\[\p{{Ll}}{{1,3}}\]|\[X\]){_BRACKETS}|\[\w++(?: \w++)?=[^\[\]{INLINE}]*+\]",  # but not "[sic]"
    rf"(?=\[)(?<=[$%@\\][\w.]{{1,40}}){_nested('[', ']', 2, LINE_BREAKS)}",
    rf"(?<=\w:)//[\w.:@-]*+/(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*+\)|\[{_IN_ADDRESS}*+\])*(?<![.,;:!?'’…*])",
    rf"\b(?:{_MODIFIER}(?: ?\+ ?|-(?=[\p{{Lu}}\d]|\p{{L}}\b)))++\S|(?<![\w-])(?:[CM]-)++\p{{Ll}}\b",
)
_FOUND = regex.compile(
    "|".join(
        f"(?<{name}>{pattern})"
        for name, pattern in {
            "inline": INLINE_TAG.pattern,
            # A template's own logic, whose branches must not mix.
            "statement": _between(
                ("<%(?![=-])", "%>"),
                (rf"\{{%-?\s*+(?:{_CONTROL})\b", r"%\}"),
                (r"\{\{(?:[#/^]|-?\s*+(?:if |range \W|else\b))", r"\}\}"),
            ),
            "comment": _between(("<!--", "-->"), (r"\{#", r"#\}"), (r"\{\{[<%]", r"\}\}")),
            # Four words with no attribute are a phrase in angle brackets.
            "tag": rf"</?(?:\d++/?|(?!(?:\p{{L}}++,? ){{3}}[\p{{L}} ,.]++>)\p{{L}}[\w:.-]*+{_ATTRIBUTES})>",
            "escaped": rf"&lt;/?\p{{L}}\w*+(?: [\w-]++=(?:(?!&[lg]t;)[^<>{INLINE}])*+| ?/)?(?:&gt;|>)",
            # Weblate sends "[X5X]" for a tag or a variable. One that touches a word is taken for a tag.
            "weblate": rf"(?<=[\p{{L}}.!?]{_WEBLATE}{{0,3}}){_WEBLATE}|{_WEBLATE}(?={_WEBLATE}{{0,3}}\p{{L}})",
            "link_open": rf"(?<![\w\]])!?\[(?={_LINK_TEXT}{_LINK_END})",
            "link_close": rf"(?=\])(?<=\[{_LINK_TEXT}){_LINK_END}",
            "bbcode": rf"\[/?[A-Za-z]\w*+(?:[= ][^\[\]{INLINE}]*+)?\]",
            "emphasis_open": _emphasis("open"),
            "emphasis_close": _emphasis("close"),
            "entity": r"&(?:#\d++|#[xX][0-9a-fA-F]++|[A-Za-z][A-Za-z0-9.]++);",
            "escape": r"\\(?<![:\\]\\)[nrtN](?!\p{Ll}{2,}+\{)",
            "emoji": rf"(?:{_PICTURE}|[#*0-9]\ufe0f?\u20e3|[\u200d\ufe0f])++|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)",
            # What parts a menu's entries, a table's cells or a message's plural forms.
            "code": r"[→▸]|(?<=\s)\|(?=\s)|(?<=\p{Ll}{2}|[.!?])\|(?=\p{Lu}[\p{Ll} ]|[{\[:])",
            GROUP: "|".join(_GROUPS),
        }.items()
    ),
    regex.V1,
)
_GROUP = regex.compile("|".join(_GROUPS), regex.V1)
# Each of those patterns begins where this one does. It is far quicker, and most places have nothing.
_MAY_BEGIN = re.compile(
    r"[<{\[\]*~_&\\|`$=©®\u203c-\u3299\U0001f000-\U0001faff]|!\[|(?<=\S)\(|//|[:;]-?[()DP]|[#\d][\ufe0f\u20e3]"
    r"|[CASOMWF][A-Za-z]{0,6} ?[+-]|\(\("
)
_NAME, _SMALL_LETTERS = regex.compile(r"\w[\w:.-]*+"), regex.compile(r"\p{Ll}*+")
_CLOSING_TAG = re.compile(r"([<\[;])/([\w:.-]+)")


def find_markup(text: str, is_word: WordTest) -> Iterator[Markup]:
    """The markup and groups of a text, in order."""
    place, closed = 0, None
    while candidate := _MAY_BEGIN.search(text, place):
        place = candidate.start() + 1
        if not (match := _FOUND.match(text, candidate.start())):
            continue
        if closed is None:
            closed = {(bracket, name.lower()) for bracket, name in _CLOSING_TAG.findall(text)}
        if found := _read(match, closed, is_word):
            yield found
            place = found.end


def _read(match: regex.Match[str], closed: set[tuple[str, str]], is_word: WordTest) -> Markup | None:
    """What a match is, given the names of the tags that the text closes."""
    (start, end), text, (kind, _, side) = match.span(), match[0], str(match.lastgroup).partition("_")
    if side:
        return Markup(start, end, "tag", text if kind == "emphasis" else "[", side)
    if kind in ("statement", "comment", "weblate"):
        return Markup(start, end, "tag", STATEMENT if kind == "statement" else "", "lone")
    if kind == "escape":  # "one\ntwo" has one, and "\newline" and "dir\name" have none
        word, is_apart = _SMALL_LETTERS.match(match.string, end)[0], not match.string[start - 1 : start].strip()
        if word and is_word:
            is_escape = is_word(word) and not (is_apart and is_word(text[1] + word))
        else:
            is_escape = not (word and is_apart)
        return Markup(start, end, "placeholder") if is_escape else None
    if kind == "escaped":  # "&lt;b&gt;" is read as ";b>", so that it pairs only with its like
        text = text.removeprefix("&lt").replace("&gt;", ">")
    elif kind not in ("inline", "tag", "bbcode"):
        return Markup(start, end, kind)
    name = text.strip("</>") if kind == "inline" else _NAME.search(text)[0].lower()
    side = "close" if text[1] == "/" else "void" if text[-2] == "/" or name in _VOID_TAGS else "open"
    if kind == "inline" or (text[0], name) in closed:
        return Markup(start, end, "tag", name, side)
    if kind == "bbcode":
        group = _GROUP.match(match.string, start)
        return Markup(start, group.end(), GROUP) if group else None
    is_tag = side == "void" or name in HTML_TAGS or name.isdigit() or "=" in text
    is_tag &= match.string[start - 1 : start] != "%"
    return Markup(start, end, "tag", name, side) if is_tag else Markup(start, end, GROUP)  # as in "Open <file>"
