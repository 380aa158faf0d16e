"""How kernels are compiled, and the types of their arrays."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

# Latent states are (columns, rows), so that the long loop runs over contiguous memory.
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

# Numba widens mixed arithmetic to 64 bits, which halves a vector; these narrow it again.
f32: Any = np.float32
i32: Any = np.int32
u32: Any = np.uint32
u64: Any = np.uint64
# Also hides a constant from Numba, which would compile a callee once more for it.
intp: Any = np.intp

# Numba's cache misses a change to a callee in another file, so cached names carry this digest.
_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
_DIGEST = zlib.crc32(b"".join(source for source in _SOURCES if b"kernels.compiling" in source))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk.

    No fastmath, so that a task's last digits do not rest on the compiler's choices.
    """
    function.__qualname__ += f"_{_DIGEST:08x}"
    options: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the home folder can be written
        compiled = numba.njit(**options)(function)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A scalar function for kernels to call."""
    options = {"error_model": "numpy", "forceinline": True}
    return register_jitable(**options)(function)
