"""Products in bf16 on the matrix unit of Intel's recent processors (AMX), for `products.py`."""

from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from ...compiling import compiled

_IN_PROCESSOR = bool(binding.get_host_cpu_features().get("amx-bf16"))
SIDE = 32  # of a block of the result, which is four tiles. A step takes as many terms of each sum


def is_usable() -> bool:
    """The system must also allow the unit to this process."""
    return _IN_PROCESSOR and torch.cpu._init_amx()


def paired_panels(matrix: Tensor) -> np.ndarray:
    """[K, N] as [N / 32, K / 2, 32]. An entry holds the bf16 values of two rows."""
    pairs = matrix.detach().bfloat16().reshape(len(matrix) // 2, 2, -1, SIDE).permute(2, 0, 3, 1)
    return pairs.contiguous().view(torch.float32)[..., 0].numpy()


def _call(builder: Any, name: str, *values: Any) -> None:
    """Plain integers are the numbers of tiles."""
    arguments = [ir.IntType(8)(value) if isinstance(value, int) else value for value in values]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    if _IN_PROCESSOR:
        builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), arguments)


@intrinsic
def _configure(_: Any, settings: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _call(builder, "ldtilecfg", context.make_array(settings)(context, builder, values[0]).data)

    return types.void(settings), emit


@intrinsic
def _block(_: Any, second: Any, a: Any, b: Any, depth: Any, c: Any, c_row: Any) -> Any:
    """c += a @ b, at these addresses. The lower two tiles begin at row `second`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        second, a, b, depth, c, c_row = values
        integer = depth.type

        def at(base: Any, *offsets: tuple[Any, Any]) -> Any:
            for count, stride in offsets:
                base = builder.add(base, builder.mul(count, stride))
            return builder.inttoptr(base, cgutils.voidptr_t)

        a_row, zero, half = builder.mul(depth, integer(2)), integer(0), integer(64)
        results = [at(c, (row, c_row), (integer(column), half)) for row in (zero, second) for column in (0, 1)]
        for tile, result in enumerate(results):
            _call(builder, "tileloadd64", tile, result, c_row)
        with cgutils.for_range(builder, builder.sdiv(depth, integer(SIDE))) as loop:
            for n, row in enumerate((zero, second)):
                weights = at(b, (loop.index, integer(2048)), (integer(n), half))
                _call(builder, "tileloadd64", 4 + n, at(a, (row, a_row), (loop.index, half)), a_row)
                _call(builder, "tileloadd64", 6 + n, weights, integer(128))
            for tile in range(4):
                _call(builder, "tdpbf16ps", tile, 4 + tile // 2, 6 + tile % 2)
        for tile, result in enumerate(results):
            _call(builder, "tilestored64", tile, result, c_row)

    return types.void(*[types.int64] * 6), emit


@compiled
def add_paired_product(a: np.ndarray, b: np.ndarray, c: np.ndarray, rounded: np.ndarray) -> None:
    """c += a @ b, where `b` is from `paired_panels`. `rounded` is room for `a` in bf16."""
    bits, depth = a.view(np.uint32), a.shape[1]
    for row in range(len(a)):
        for n in range(depth):
            rounded[row, n] = np.uint32(bits[row, n] + np.uint32(0x8000)) >> np.uint32(16)
    settings = np.zeros(64, np.uint8)  # a palette, and each tile's bytes in a row and its rows
    settings[0], settings[16:32:2], settings[54:56] = 1, 64, 16
    blocks = (len(a) + SIDE - 1) // SIDE
    for block in range(blocks):
        first, end = block * len(a) // blocks, (block + 1) * len(a) // blocks
        settings[48:54] = (end - first + 1) // 2  # of an odd number of rows, both halves compute the middle one
        _configure(settings)
        inputs = np.int64(rounded.ctypes.data) + first * rounded.strides[0]
        for panel in range(len(b)):
            weights = np.int64(b.ctypes.data) + panel * b.strides[0]
            outputs = np.int64(c.ctypes.data) + first * c.strides[0] + 4 * SIDE * panel
            _block((end - first) // 2, inputs, weights, depth, outputs, c.strides[0])
