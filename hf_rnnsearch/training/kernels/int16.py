"""Matrix products of numbers that are rounded to int16. AVX2 multiplies twice as many of those as of fp32.

Each row of the left side and each column of the right is scaled to one length, so that no sum can overflow. It is
stored as words of two numbers each, and then its scale. A result is right to about four digits, where bf16 has two.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from ...compiling import compiled

_LENGTH, _TINY = np.float32(32_000), np.float32(1e-15)
_ROWS, _COLUMNS = 6, 16  # of a tile of the result, which stays in registers
_HEIGHT, _DEPTH = 96, 512  # of a block of the left side, which stays in the cache

binding.initialize_native_asmparser()


def _emit_tile(builder: Any, rows: int, a: Any, a_row: Any, a_step: Any, b: Any, steps: Any, c: Any, c_row: Any) -> Any:
    integer, lane = steps.type, ir.IntType(32)
    words, numbers, floats = ir.VectorType(lane, 8), ir.VectorType(ir.IntType(16), 16), ir.VectorType(ir.FloatType(), 8)
    # As assembly, since the compiler would reorder these and run out of registers.
    add_products = ir.InlineAsm(
        ir.FunctionType(ir.LiteralStructType([words, words]), [words, numbers, numbers]),
        "vpmaddwd $4, $3, $1; vpaddd $1, $0, $0",
        "=x,=&x,0,x,x",
        side_effect=True,
    )

    def at(base: Any, index: Any, stride: Any) -> Any:
        return builder.add(base, builder.mul(index, stride))

    def left(row: int, step: Any, kind: Any) -> Any:
        word = builder.load(builder.inttoptr(at(at(a, integer(row), a_row), step, a_step), lane.as_pointer()))
        one = builder.insert_element(words(None), word, lane(0))
        return builder.bitcast(builder.shuffle_vector(one, one, words(None)), kind)

    def halves(base: Any, kind: Any) -> list[Any]:
        return [builder.inttoptr(builder.add(base, integer(offset)), kind.as_pointer()) for offset in (0, 32)]

    def right(step: Any, kind: Any) -> list[Any]:
        return [builder.load(half, align=4) for half in halves(at(b, step, integer(64)), kind)]

    sums = [[cgutils.alloca_once_value(builder, words(None)) for _ in range(2)] for _ in range(rows)]
    with cgutils.for_range(builder, steps) as loop:
        weights = right(loop.index, numbers)
        for row in range(rows):
            spread = left(row, loop.index, numbers)
            for total, half in zip(sums[row], weights, strict=True):
                added = builder.call(add_products, [builder.load(total), spread, half])
                builder.store(builder.extract_value(added, 0), total)
    for row in range(rows):
        results = halves(at(c, integer(row), c_row), floats)
        for total, scale, result in zip(sums[row], right(steps, floats), results, strict=True):
            term = builder.fmul(
                builder.fmul(builder.sitofp(builder.load(total), floats), scale), left(row, steps, floats)
            )
            builder.store(builder.fadd(builder.load(result, align=4), term), result, align=4)


@intrinsic
def _tile(_: Any, rows: Any, a: Any, a_row: Any, a_step: Any, b: Any, steps: Any, c: Any, c_row: Any) -> Any:
    """c[rows, 16] += a @ b. Addresses and strides are in bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for count in range(1, _ROWS + 1) if binding.get_host_cpu_features().get("avx2") else ():
            with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(count))):
                _emit_tile(builder, count, *values[1:])

    return types.void(*[types.int64] * 8), emit


@compiled
def _rounded_rows(matrix: np.ndarray, start: int, end: int) -> np.ndarray:
    """`matrix[:, start:end]`, [M, K], as [M, K / 2 + 1]."""
    rounded = np.zeros((len(matrix), (end - start + 1) // 2 + 1), np.float32)
    numbers = rounded.view(np.int16)
    for row in range(len(matrix)):
        values, squares = matrix[row, start:end], np.float32(0)
        for n in range(len(values)):
            squares += values[n] * values[n]
        factor = _LENGTH / (np.sqrt(squares) + _TINY)
        for n in range(len(values)):
            numbers[row, n] = np.int32(np.rint(values[n] * factor))
        rounded[row, -1] = 1 / factor
    return rounded


@compiled
def rounded_panels(matrix: np.ndarray) -> np.ndarray:
    """[K, N] as [N / 16, K / 2 + 1, 16], with zeros where those do not divide."""
    (depth, width), panels = matrix.shape, (matrix.shape[1] + _COLUMNS - 1) // _COLUMNS
    rounded = np.empty((panels, (depth + 1) // 2 + 1, _COLUMNS), np.float32)
    squares, zeros, line = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros_like(rounded[:, 0])
    for row in range(depth):
        for n in range(width):
            squares[n] += matrix[row, n] * matrix[row, n]
    factors, words = _LENGTH / (np.sqrt(squares) + _TINY), line.reshape(-1).view(np.int32)
    for step in range(rounded.shape[1]):
        if 2 * step < depth:
            low, high = matrix[2 * step], matrix[2 * step + 1] if 2 * step + 1 < depth else zeros
            for n in range(width):
                first, second = np.int32(np.rint(low[n] * factors[n])), np.int32(np.rint(high[n] * factors[n]))
                words[n] = first & 0xFFFF | second << 16
        else:
            line.reshape(-1)[:width] = 1 / factors
        for panel in range(panels):
            for n in range(_COLUMNS):
                rounded[panel, step, n] = line[panel, n]
    return rounded


@compiled
def _add_block(a: int, a_row: int, a_step: int, b: np.ndarray, c: np.ndarray) -> None:
    tiles = (len(c) + _ROWS - 1) // _ROWS
    for panel in range(len(b)):
        weights = np.int64(b.ctypes.data) + panel * b.strides[0]
        for tile in range(tiles):
            first, end = tile * len(c) // tiles, (tile + 1) * len(c) // tiles
            outputs = np.int64(c.ctypes.data) + first * c.strides[0] + 4 * _COLUMNS * panel
            _tile(end - first, a + first * a_row, a_row, a_step, weights, b.shape[1] - 1, outputs, c.strides[0])


@compiled
def _add_rows(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    _add_block(np.int64(a.ctypes.data), a.strides[0], 4, b, c)


@compiled
def add_rounded_product(a: np.ndarray, start: int, end: int, b: np.ndarray, c: np.ndarray) -> None:
    """c += a[:, start:end] @ b, where `b` is from `rounded_panels`."""
    for first in range(0, len(a), _HEIGHT):
        _add_rows(_rounded_rows(a[first : first + _HEIGHT], start, end), b, c[first : first + _HEIGHT])


@compiled
def _add_transposed(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    """c += aᵀ @ b, where both are from `rounded_panels`."""
    for panel in range(len(a)):
        rows = c[_COLUMNS * panel : _COLUMNS * (panel + 1)]
        _add_block(np.int64(a.ctypes.data) + panel * a.strides[0], 4, 4 * _COLUMNS, b, rows)


def product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b, in fp32."""
    if a.shape[1] != len(b):
        raise ValueError(f"Cannot multiply {tuple(a.shape)} by {tuple(b.shape)}.")
    is_transposed, size = not a.is_contiguous(), len(a) * b.shape[1]
    left, right = (each.detach().contiguous().numpy() for each in (a.T if is_transposed else a, b))
    # A row's last tile may reach into the next row, or past the end, and adds zeros there.
    result = torch.zeros(size + _COLUMNS).resize_(len(a), b.shape[1])
    for start in range(0, len(b), _DEPTH):
        end = min(start + _DEPTH, len(b))
        panels = rounded_panels(right[start:end])
        if is_transposed:
            _add_transposed(rounded_panels(left[start:end]), panels, result.numpy())
        else:
            add_rounded_product(left, start, end, panels, result.numpy())
    return result
