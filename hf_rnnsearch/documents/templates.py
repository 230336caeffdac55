"""The tags of template languages, in HTML and Markdown: Jinja, Liquid, Handlebars, Hugo, ERB, JSP and PHP."""

import regex

from .segment import Part

_WITHIN = r"(?:(?!</script|</style|-->|\n\s*\n|\{\{|\{%|<%).)*?"  # an opener that is never closed takes no more
_VERBATIM = "highlight|comment|code|codeblock|mermaid|math|katex"  # pairs that hold no prose
TEMPLATE = regex.compile(
    rf"(?s:\{{\{{?[%<]-?\s*(?<verbatim>{_VERBATIM})\b.*?(?:end|/\s*)\g<verbatim>\s*-?[%>]\}}\}}?"
    rf"|\{{\{{\{{?{_WITHIN}\}}\}}\}}?|\{{%{_WITHIN}%\}}|\{{#\s{_WITHIN}#\}}|<%(?:(?!<%|</script).)*?%>"
    r"|<\?(?:(?!<\?).)*?\?>|<\?php\b.*)"
)
# One that is replaced by a value. The others are statements, which must stay where they are.
_VALUE = regex.compile(
    r"<[%?]=|<%-.*[^-]%>|<\?php\s+(?:echo|print)\b|\{\{[<%]\s*\w[\w-]*\s+[\w\"]"
    r"|\{\{(?![-~\s]*(?:[#/^!<>%]|(?:if|else|end|range|with)\b))"
)


def template_part(tag: str) -> Part:
    return "word" if _VALUE.match(tag) else "break"


def masked(text: str) -> str:
    """With letters in place of each template tag, so that a parser sees no markup in it."""
    return TEMPLATE.sub(lambda match: regex.sub(r"[^\n]", "x", match[0]), text)
