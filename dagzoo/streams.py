"""Keyed random streams: a draw depends on the path of keys to its stream, and on nothing else."""

import math
import random
from collections.abc import Sequence
from typing import Self, TypeVar

Item = TypeVar("Item")

_MASK = 2**64 - 1


class Stream(random.Random):
    """A generator that takes under a microsecond to start, since a task starts hundreds.

    Keys are mixed as in SplitMix64; draws are the top bits of Knuth's MMIX congruence.
    """

    __slots__ = ("_key", "_state")

    def __init__(self, key: int) -> None:
        self._key = self._state = key

    def child(self, label: int) -> Self:
        """An independent stream, the same however much has been drawn from this one."""
        key = (self._key + (label + 1) * 0x9E3779B97F4A7C15) & _MASK
        key = ((key ^ key >> 30) * 0xBF58476D1CE4E5B9) & _MASK
        key = ((key ^ key >> 27) * 0x94D049BB133111EB) & _MASK
        return type(self)(key ^ key >> 31)

    def key(self) -> int:
        """63 fresh bits, from which a kernel makes a whole array of draws."""
        self._state = state = (self._state * 6364136223846793005 + 1442695040888963407) & _MASK
        return state >> 1

    def random(self) -> float:
        return (self.key() >> 10) * 2.0**-53

    def log_uniform(self, low: float, high: float) -> float:
        return low * math.pow(high / low, self.random())

    def integer(self, low: int, high: int) -> int:
        """Uniform on low..high, both included."""
        return low + (self.key() * (high - low + 1) >> 63)

    def log_integer(self, low: int, high: int) -> int:
        """Log-uniform on low..high, both included."""
        return min(high, int(self.log_uniform(low, high + 1)))

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.key() * len(items) >> 63]

    def spread(self, mean: float) -> float:
        """A share for one task: uniform on the widest interval in [0, 1] around `mean`."""
        return mean + (2 * self.random() - 1) * min(mean, 1 - mean)
