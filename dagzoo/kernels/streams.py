"""Keyed random streams: a draw depends on the path of keys to its stream, and on nothing else."""

from bisect import bisect
from collections.abc import Sequence
from itertools import count

from dagzoo.kernels.compiling import kernel, u64
from dagzoo.kernels.hashing import derive, mix


@kernel
def _derive(key: int, label: int) -> int:
    return derive(key, label)  # type: ignore[no-any-return]


@kernel
def _random(key: int) -> float:
    return (mix(key) >> u64(11)) * 2.0**-53  # type: ignore[no-any-return]


class Stream:
    """A source of draws that starts in under a microsecond, since a task starts a hundred.

    Its keys are consecutive numbers, and a draw is a hash of one. A kernel takes one `key()` and
    makes a whole array of draws from it.
    """

    __slots__ = ("_first", "key")

    def __init__(self, first: int) -> None:
        self._first = first
        self.key = count(first).__next__

    def child(self, label: int) -> Stream:
        """An independent stream, the same however much has been drawn from this one."""
        return Stream(_derive(self._first, label))

    def random(self) -> float:
        """Uniform on [0, 1)."""
        return _random(self.key())

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * _random(self.key())

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** _random(self.key())  # type: ignore[no-any-return]

    def integer(self, low: int, high: int) -> int:
        """Uniform on low..high, both included."""
        return low + int(_random(self.key()) * (high - low + 1))

    def log_integer(self, low: int, high: int) -> int:
        """Log-uniform on low..high, both included."""
        return min(high, int(self.log_uniform(low, high + 1)))

    def pick[Item](self, items: Sequence[Item]) -> Item:
        return items[int(_random(self.key()) * len(items))]

    def weighted[Item](self, items: Sequence[Item], cumulative: Sequence[float]) -> Item:
        """An item, by the running totals of their weights."""
        return items[bisect(cumulative, _random(self.key()) * cumulative[-1], 0, len(items) - 1)]

    def spread(self, mean: float) -> float:
        """A share for one task: uniform on the widest interval in [0, 1] around `mean`."""
        return mean + self.uniform(-1, 1) * min(mean, 1 - mean)
