"""Reads a dataclass's fields from its source, so that `train --help` and a mistyped flag need not wait for torch."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Field(NamedTuple):
    name: str
    kind: str  # its annotation, without `| None`
    choices: list[str] | None
    help: str | None


def declared_fields(path: Path, class_name: str) -> Iterator[Field]:
    """A field's help is that of `field(metadata={"help": ...})`, or the first argument of any other call."""
    module = ast.parse(path.read_bytes())
    literals = {
        ast.unparse(node.targets[0]): list(ast.literal_eval(node.value.slice))
        for node in module.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Subscript)
        if ast.unparse(node.value.value) == "Literal"
    }
    (owner,) = (node for node in module.body if isinstance(node, ast.ClassDef) and node.name == class_name)
    for node in (node for node in owner.body if isinstance(node, ast.AnnAssign)):
        kind = ast.unparse(node.annotation).removesuffix(" | None")
        yield Field(ast.unparse(node.target), kind, literals.get(kind), _help(node.value))


def _help(value: ast.expr | None) -> str | None:
    if not isinstance(value, ast.Call):
        return None
    tables = (keyword.value for keyword in value.keywords if isinstance(keyword.value, ast.Dict))
    entries = (entry for table in tables for entry in zip(table.keys, table.values, strict=True))
    texts = [*value.args[:1], *(text for key, text in entries if getattr(key, "value", None) == "help")]
    return next((str(text.value) for text in texts if isinstance(text, ast.Constant)), "")
