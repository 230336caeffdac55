"""XML as a tree of nodes that know their places in the text."""

from xml.parsers import expat
from xml.sax.saxutils import quoteattr

import regex

from ..runtime.errors import InputError
from .tree import Node

_TAG = regex.compile(r"""<([^\s/>]+|/[^\s>]+)(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = regex.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
NOT_XML = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_INDENT = regex.compile(r"(?r)(?:\r\n|\r|\n)[ \t]*")


def parse_xml(text: str, file_name: str) -> Node:
    """A node without a name, which holds the root. Names lose their prefixes."""
    content, parser = text.encode(), expat.ParserCreate("utf-8")
    stack, known = [Node("", 1, 0, 0, len(text), len(text))], [0, 0]  # a place in bytes, and in characters

    def place() -> int:
        known[:] = parser.CurrentByteIndex, known[1] + len(content[known[0] : parser.CurrentByteIndex].decode())
        return known[1]

    def add(name: str, end: int) -> Node:
        stack[-1].children.append(
            node := Node(name, parser.CurrentLineNumber, place(), end, end, end, parent=stack[-1])
        )
        return node

    def start(name: str, attributes: dict[str, str]) -> None:
        stack.append(add(name.rpartition(":")[2], _TAG.match(text, place()).end()))
        stack[-1].attributes = attributes

    def end(_: str) -> None:
        if text[(node := stack.pop()).inner - 2] != "/":
            node.inner_end, node.end = place(), text.index(">", place()) + 1

    def characters(data: str) -> None:
        add("", 0).text = data

    def refuse(name: str, *_: object) -> None:
        raise InputError(
            f"{file_name}, line {parser.CurrentLineNumber}: entities are not expanded. Write &{name}; as text."
        )

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.CommentHandler = lambda _: add("", text.index("-->", place()) + 3)
    parser.ProcessingInstructionHandler = lambda *_: add("", text.index("?>", place()) + 2)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        problem = f"this is not well-formed XML ({expat.ErrorString(error.code)}). Export it again."
        raise InputError(f"{file_name}, line {error.lineno}: {problem}") from None
    return stack[0]


def full_name(text: str, node: Node) -> str:
    """With its prefix."""
    return _TAG.match(text, node.start)[1]


def indent(text: str, node: Node) -> str:
    """The line break and spaces before an element that begins its line."""
    return match[0] if (match := _INDENT.match(text, 0, node.start)) else ""


def listed(attributes: dict[str, str]) -> str:
    return "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())


def start_tag(text: str, node: Node, attributes: dict[str, str]) -> str:
    """The element's, with these attributes set. It is never an empty element's tag."""
    tag = text[node.start : node.inner - 1].removesuffix("/").rstrip()
    return _ATTRIBUTE.sub(lambda match: "" if match[1] in attributes else match[0], tag) + listed(attributes) + ">"
