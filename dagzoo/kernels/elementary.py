"""Elementary functions that a kernel's loops can vectorise.

A loop that calls the C library's log, exp or cos runs one element at a time, and ten times slower.
"""

import math
from typing import Any

import numpy as np

from dagzoo.kernels.compiling import f32, i32, inlined

LOG2_E, LN_2 = math.log2(math.e), math.log(2)

_LOG2 = tuple(map(f32, (0.252660096, -0.394575347, 0.486686176, -0.720241804, 1.44257801)))
_EXP2 = tuple(map(f32, (0.00958285287, 0.0559064249, 0.240240986, 0.693124193, 1)))
_COS = tuple(map(f32, (-21.1626001, 58.8525484, -85.2868523, 64.9302791, -19.7390496)))
_LOG2_BEND = tuple(map(f32, (-0.081615728, 0.64514188, -2.1206741, 3.0700898, -1.5128543)))
_EXP2_BEND = tuple(map(f32, (0.078024517, -0.0080063867, 0.47777276, 0.45213433)))


@inlined
def _quartic(x: float, c: tuple[float, ...]) -> float:
    square = x * x
    return (c[0] * square + (c[1] * x + c[2])) * square + (c[3] * x + c[4])


@inlined
def clip(x: float, low: float, high: float) -> float:
    x = x if x > low else low
    return x if x < high else high


@inlined
def log2(x: float) -> Any:
    """Within 2e-5, for x > 0."""
    bits = f32(x).view(np.int32)
    exponent = i32(i32(bits - 0x3F3504F3) >> 23)  # leaves a mantissa in [√½, √2)
    t = i32(bits - (exponent << 23)).view(np.float32) - f32(1)
    return f32(exponent) + t * _quartic(t, _LOG2)


@inlined
def exp2(x: float) -> Any:
    """Within a relative 3e-6; saturates at 2^±120."""
    x = clip(f32(x), f32(-120), f32(120))
    shifted = x + f32(3 * 2**22)  # rounds x into the low bits
    bits = f32(_quartic(x - (shifted - f32(3 * 2**22)), _EXP2)).view(np.int32)
    return i32(bits + (f32(shifted).view(np.int32) << 23)).view(np.float32)


@inlined
def power(x: float, exponent: float) -> Any:
    """max(x, 0) to a power."""
    return exp2(f32(exponent) * log2(x)) if x > f32(0) else f32(0)


@inlined
def _mantissa(bits: int) -> Any:
    return i32(bits & 0x007FFFFF | 0x3F800000).view(np.float32)


@inlined
def power_first_half(x: float, exponent: float) -> Any:
    """With `power_second_half`, |x| to a power up to 4, within a relative 5e-4.

    Distances are the hottest loop. A float's bits are already a piecewise linear logarithm, which a
    short polynomial bends into shape; and two short loops fill the processor better than one.
    """
    bits, c = i32(f32(x).view(np.int32) & 0x7FFFFFFF), _LOG2_BEND
    m, unit = _mantissa(bits), exponent * f32(2**23)
    bend = (((unit * c[0] * m + unit * c[1]) * m + unit * c[2]) * m + unit * c[3]) * m
    half = bend + (exponent * f32(bits) + (unit * (c[4] - f32(127)) + f32(127 * 2**23)))
    return half if half > f32(0) else f32(0)


@inlined
def power_second_half(half: float) -> Any:
    bits, c = i32(half), _EXP2_BEND
    m = _mantissa(bits)
    return i32(bits & 0x7F800000).view(np.float32) * (((c[0] * m + c[1]) * m + c[2]) * m + c[3])


@inlined
def cos_turns(turns: float) -> Any:
    """cos(2π turns), within 2e-6."""
    t = turns - np.rint(turns)
    return f32(1) + t * t * _quartic(t * t, _COS)
