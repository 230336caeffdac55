"""Matrix products that a compiled loop can call. A BLAS would lay the weights out anew at every step."""

from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from ...compiling import compiled
from ...fast_paths import Unsupported
from . import amx, int16

# A tile of the result, two vectors wide, stays in the processor's registers.
_ROWS, _COLUMNS = 6, 32 if binding.get_host_cpu_features().get("avx512f") else 16


def panels(matrix: Tensor, dtype: torch.dtype) -> np.ndarray:
    """The right side of a product, [K, N], in the order in which `add_product` reads it. `dtype` is what is allowed."""
    if dtype == torch.bfloat16 and not any(side % amx.SIDE for side in matrix.shape) and amx.is_usable():
        return amx.paired_panels(matrix)
    if matrix.shape[1] % _COLUMNS:
        raise Unsupported(f"it needs widths that are multiples of {_COLUMNS}, and got {matrix.shape[1]}")
    if dtype == torch.int16:
        return int16.rounded_panels(matrix.detach().contiguous().numpy())
    return matrix.detach().unflatten(1, (-1, _COLUMNS)).transpose(0, 1).contiguous().numpy()


def _emit_tile(builder: Any, rows: int, a: Any, a_row: Any, b: Any, depth: Any, c: Any, c_row: Any) -> None:
    """LLVM code for c[rows, columns] += a[rows, depth] @ b[depth, columns]. Addresses and strides are in bytes."""
    vector, lane = ir.VectorType(ir.FloatType(), _COLUMNS), ir.IntType(32)(0)

    def at(base: Any, index: Any, stride: Any, kind: Any = vector) -> Any:
        return builder.inttoptr(builder.add(base, builder.mul(index, stride)), kind.as_pointer())

    integer = depth.type
    results = [at(c, integer(row), c_row) for row in range(rows)]
    sums = [cgutils.alloca_once_value(builder, builder.load(result, align=4)) for result in results]
    with cgutils.for_range(builder, depth) as loop:
        weights = builder.load(at(b, loop.index, integer(4 * _COLUMNS)), align=4)
        column = builder.add(a, builder.mul(loop.index, integer(4)))
        for row, total in enumerate(sums):
            one = builder.insert_element(
                vector(None), builder.load(at(column, integer(row), a_row, vector.element)), lane
            )
            spread = builder.shuffle_vector(one, one, ir.VectorType(lane.type, _COLUMNS)(None))
            term = builder.fmul(spread, weights, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for total, result in zip(sums, results, strict=True):
        builder.store(builder.load(total), result, align=4)


@intrinsic
def _tile(_: Any, rows: Any, a: Any, a_row: Any, b: Any, depth: Any, c: Any, c_row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for count in range(1, _ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(count))):
                _emit_tile(builder, count, *values[1:])

    return types.void(*[types.int64] * 7), emit


@compiled
def add_product(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    """c += a @ b, where `b` is from `panels`, whose shape tells its precision."""
    if 2 * b.shape[1] == a.shape[1] + 2 > 4:
        int16.add_rounded_product(a, 0, a.shape[1], b, c)
        return
    if 2 * b.shape[1] == a.shape[1]:
        amx.add_paired_product(a, b, c, np.empty(a.shape, np.uint16))
        return
    tiles = (len(a) + _ROWS - 1) // _ROWS
    for panel in range(len(b)):
        weights = np.int64(b.ctypes.data) + panel * b.strides[0]
        for tile in range(tiles):  # of even heights, since a low one wastes the processor
            first, end = tile * len(a) // tiles, (tile + 1) * len(a) // tiles
            inputs = np.int64(a.ctypes.data) + first * a.strides[0]
            outputs = np.int64(c.ctypes.data) + first * c.strides[0] + 4 * _COLUMNS * panel
            _tile(end - first, inputs, a.strides[0], weights, a.shape[1], outputs, c.strides[0])
