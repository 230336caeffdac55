"""Elements that know where in the text they lie, so that a file can be edited without being written anew."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    """An element, or without a `name` a text or a comment. Its content lies from `inner` to `inner_end`."""

    name: str
    line: int
    start: int
    inner: int
    inner_end: int
    end: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)
    text: str | None = None  # as it reads
    parent: "Node | None" = field(default=None, repr=False)  # in XML

    def inherited(self, name: str) -> str | None:
        """An attribute of the element, or else of the nearest one around it that has it."""
        return self.attributes.get(name) or (self.parent.inherited(name) if self.parent else None)

    def child(self, name: str) -> "Node | None":
        return next((child for child in self.children if child.name == name), None)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def find_all(self, *names: str) -> Iterator["Node"]:
        """The outermost elements of these names within it."""
        for child in self.children:
            yield from [child] if child.name in names else child.find_all(*names)

    @property
    def has_text(self) -> bool:
        return any(node.text and not node.text.isspace() for node in self.walk())
