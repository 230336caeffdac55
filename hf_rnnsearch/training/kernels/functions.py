"""exp, tanh and σ by arithmetic alone, which the compiler can vectorise. Each is right to about 3e-7."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...compiling import compiled

ZERO, ONE = np.float32(0), np.float32(1)
_LOG2_E, _LN_2, _LIMIT = np.float32(np.log2(np.e)), np.float32(np.log(2)), np.float32(60)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    """2 to a whole power, written straight into a float's exponent."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integer = ir.IntType(32)
        biased = builder.add(builder.fptosi(values[0], integer), integer(127))
        return builder.bitcast(builder.shl(biased, integer(23)), ir.FloatType())

    return types.float32(types.float32), emit


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """`max`, in the form that the compiler can vectorise over a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values, flags=["fast"]), *values, flags=["fast"])

    return types.float32(types.float32, types.float32), emit


@compiled
def exp(x: np.float32) -> np.float32:
    x = -larger(-larger(x, -_LIMIT), -_LIMIT)
    whole = np.rint(x * _LOG2_E)
    rest, total = x - whole * _LN_2, ZERO
    for coefficient in _TAYLOR:
        total = total * rest + coefficient
    return total * _power_of_two(whole)


@compiled
def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + exp(-x))


@compiled
def tanh(x: np.float32) -> np.float32:
    return np.float32(2) * sigmoid(x + x) - ONE


@compiled
def softmax(row: np.ndarray) -> float:
    """In place. Returns the logarithm of the normaliser."""
    largest, total = row[0], ZERO
    for n in range(len(row)):
        largest = larger(row[n], largest)
    for n in range(len(row)):
        row[n] = exp(row[n] - largest)
        total += row[n]
    for n in range(len(row)):
        row[n] *= ONE / total
    return largest + np.log(total)


@compiled
def softmax_loss(logits: np.ndarray, bias: np.ndarray, labels: np.ndarray, share: float, d_bias: np.ndarray) -> float:
    """Σ log Σ exp(logits + bias), less `share` of each label's logit. `logits` become their gradients."""
    loss = 0.0
    for n in range(len(labels)):
        row = logits[n]
        for word in range(len(row)):
            row[word] += bias[word]
        loss -= share * row[labels[n]]
        loss += softmax(row)
        row[labels[n]] -= share
        for word in range(len(row)):
            d_bias[word] += row[word]
    return loss
