"""Builds an ONNX graph, and writes it as bytes.

The `onnx` package would do this, but importing it takes longer than all the rest of a translation. The field numbers
are those of its `onnx.proto`.
"""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

OPSET = 20
_IR_VERSION = 9

FLOAT, INT64, BOOL = 1, 7, 9
_TYPES = {"float32": FLOAT, "uint8": 2, "int8": 3, "int32": 6, "int64": INT64, "bool": BOOL}


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _begin(number: int, size: int) -> bytes:
    """What comes before the content of a field of so many bytes."""
    return _varint(number << 3 | 2) + _varint(size)


def _field(number: int, *values: int | str | bytes) -> bytes:
    """A field of a protocol buffer, once for each value."""
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_begin(number, len(data)), data]
    return b"".join(parts)


def _attribute(name: str, value: Any) -> bytes:
    if isinstance(value, Graph):
        kind, content = 5, _field(6, value.serialised())
    elif isinstance(value, float):
        kind, content = 1, b"\x15" + struct.pack("<f", value)
    else:
        kind, number = {int: (2, 3), str: (3, 4), list: (7, 8)}[type(value)]
        content = _field(number, *(value if isinstance(value, list) else [value]))
    return _field(1, name) + content + _field(20, kind)


def _value(name: str, kind: int | None, axes: Sequence[str | int] | None) -> bytes:
    """A value's name, with as much of its type as is given."""
    dims = (_field(2 if isinstance(axis, str) else 1, axis) for axis in axes or ())
    shape = b"" if axes is None else _field(2, _field(1, *dims))
    return _field(1, name) + (b"" if kind is None else _field(2, _field(1, _field(1, kind) + shape)))


class Graph:
    """`graph.Add(a, 1.0)` adds a node, and returns its output's name. An input is a name or a constant."""

    def __init__(self, outer: "Graph | None" = None) -> None:
        self._numbers: Iterator[int] = outer._numbers if outer else itertools.count()
        self._root: Graph = outer._root if outer else self
        self._fields: list[bytes | memoryview] = [_field(2, f"graph{next(self._numbers)}")]

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def constant(self, value: Any) -> str:
        """Python's floats become float32, and its integers int64."""
        array, name = np.asarray(value), self.name()
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        header = _field(1, *array.shape) + _field(2, _TYPES[array.dtype.name]) + _field(8, name)
        header += _begin(9, array.nbytes)
        # Weights are copied only once, by `model`.
        self._root._fields += [_begin(5, len(header) + array.nbytes) + header, array.ravel().view(np.uint8).data]
        return name

    def input(self, name: str = "", kind: int | None = None, axes: Sequence[str | int] | None = None) -> str:
        self._fields.append(_field(11, _value(name := name or self.name(), kind, axes)))
        return name

    def output(self, value: str, name: str = "", kind: int | None = None, axes: Sequence[str] | None = None) -> None:
        if name:
            self.node("Identity", [value], [name])
        self._fields.append(_field(12, _value(name or value, kind, axes)))

    def node(self, op: str, inputs: Sequence[Any], outputs: Sequence[str], **attributes: Any) -> None:
        domain, _, op = op.rpartition(".")
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        described = _field(4, op) + _field(5, *itertools.starmap(_attribute, attributes.items())) + _field(7, domain)
        self._fields.append(_field(1, _field(1, *names) + _field(2, *outputs) + described))

    def call(self, op: str, *inputs: Any, outputs: int | None = None, **attributes: Any) -> Any:
        """The name of the node's output, or a list of so many `outputs`."""
        names = [self.name() for _ in range(outputs or 1)]
        self.node(op, inputs, names, **attributes)
        return names if outputs else names[0]

    def __getattr__(self, op: str) -> Callable[..., Any]:
        return partial(self.call, op)

    def loop(
        self, times: str, state: dict[str, str], body: Callable[["Graph", str, dict[str, str]], dict[str, str]]
    ) -> dict[str, str]:
        """Run `body(graph, turn, state)` so many `times`, or until it returns a false `go_on`.

        It returns the new state. Any other value that it returns is stacked along a new first axis.
        """
        inner = Graph(self)
        turn, go_on = inner.input("", INT64, []), inner.input("", BOOL, [])
        found = body(inner, turn, {name: inner.input() for name in state})
        names = [*state, *(name for name in found if name not in state and name != "go_on")]
        for value in (found.get("go_on") or inner.Identity(go_on), *(found[name] for name in names)):
            inner.output(value)
        return dict(zip(names, self.Loop(times, True, *state.values(), outputs=len(names), body=inner), strict=True))

    def serialised(self) -> bytes:
        return b"".join(self._fields)

    def model(self) -> bytes:
        """The content of an `.onnx` file."""
        opsets = _field(8, _field(1, "") + _field(2, OPSET), _field(1, "com.microsoft") + _field(2, 1))
        header = _field(1, _IR_VERSION) + _field(2, "hf-rnnsearch") + opsets + _begin(7, sum(map(len, self._fields)))
        return b"".join([header, *self._fields])
