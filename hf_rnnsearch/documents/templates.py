"""The tags of template languages, in HTML and Markdown: Jinja, Liquid, Handlebars, Hugo, ERB, PHP and their like."""

import regex

from .segment import Part

FRONT_MATTER = regex.compile(
    r"(?s:\A(?<fence>---|\+\+\+)[ \t]*\r?\n(?![\r\n]++(?![\w-]+ ?[:=])).*?\n(?:\g<fence>|\.\.\.)[ \t]*(?=\r?\n|$))"
)
# An opener that is never closed takes no more than this. Another opener may lie within a string.
_WITHIN = (
    r"""(?>"[^"\n{}]*\{[{%][^"\n]*"|'[^'\n{}]*\{[{%][^'\n]*'|(?!</(?:script|style|code|pre)|-->|\{\{|\{%|<%).)*?"""
)
_VERBATIM = "highlight|comment|code|codeblock|mermaid|math|katex|schema|javascript|style|stylesheet"  # hold no prose
_CONTROL_FLOW = (  # Angular's and Blade's
    r"(?:\}\s*)?(?<![\w@])@(?:(?:if|else ?if|unless|for(?:each|else)?|while|switch|case|defer|section|extends|include)"
    r" ?(?<parentheses>\((?:(?!@\w+ ?\()[^()\n]|(?&parentheses))*+\))"
    r"|(?:else|empty|end(?:if|unless|for\w*|while|section))\b)(?: ?\{)?"
)
TEMPLATE = regex.compile(
    rf"(?s:\{{\{{?[%<]-?\s*(?<verbatim>{_VERBATIM})\b(?:(?!\{{[%<]-?\s*\g<verbatim>\b).)*?"
    rf"(?:end|/\s*)\g<verbatim>\s*-?[%>]\}}\}}?"
    r"|\{#(?![\w-]+\})(?:(?!\{#).)*?#\}|\{\{!--(?:(?!\{\{!).)*?--\}\}"  # comments, which may hold tags
    rf"|\{{\{{\{{[^{{}}]*\}}\}}\}}|\{{\{{(?!\{{){_WITHIN}\}}\}}|\{{%{_WITHIN}%\}}|<%(?:(?!<%|</script).)*?%>"
    rf"|<\?(?:(?!<\?).)*?\?>|<\?php\b.*|{_CONTROL_FLOW})|{FRONT_MATTER.pattern}"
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
