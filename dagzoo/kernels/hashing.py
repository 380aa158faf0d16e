"""Random draws inside kernels, as hashes of a key and a counter."""

from typing import Any

import numpy as np

from dagzoo.kernels.compiling import f32, i32, inlined, intp, u32, u64
from dagzoo.kernels.elementary import exp2, log2


@inlined
def mix(key: int) -> Any:
    """SplitMix64's output for step number `key`."""
    x = u64(key) * u64(0x9E3779B97F4A7C15)
    x = (x ^ x >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> u64(27)) * u64(0x94D049BB133111EB)
    return x ^ x >> u64(31)


@inlined
def derive(key: int, label: int) -> Any:
    """A new key, independent of the old one and of its draws."""
    return intp(mix(intp(mix(~key)) + label) >> u64(2))


@inlined
def uniform_at(key: int, counter: int) -> Any:
    """Draw number `counter` of a key, in (0, 1): a hash, so that draws need no order."""
    mixed = mix(key)  # the compiler lifts this out of loops
    x = u32(u32(counter) * u32(0x9E3779B9) + u32(mixed))
    x = u32(u32((x ^ x >> u32(16)) + u32(mixed >> u64(32))) * u32(0x21F0AAAD))
    x = u32((x ^ x >> u32(15)) * u32(0x735A2D97))
    return (f32(i32((x ^ x >> u32(15)) >> u32(9))) + f32(0.5)) * f32(2.0**-23)


@inlined
def log_uniform_at(key: int, counter: int, low: float, high: float) -> Any:
    return f32(low) * exp2(log2(f32(high / low)) * uniform_at(key, counter))


@inlined
def index_at(key: int, counter: int, count: int) -> Any:
    """Draw number `counter` of a key, uniform on 0..count-1."""
    return u64(i32(np.float64(uniform_at(key, counter)) * count))
