"""Axes that place values in percent, so a drawing fits any width and its text keeps its size."""

from collections.abc import Iterable
from math import ceil, floor, log10

MARGIN = 0.06


class Axis:
    """A linear axis that holds some values, with round ticks."""

    def __init__(self, values: Iterable[float | None], ticks: int = 5, unit: str = "") -> None:
        known = [value for value in values if value is not None] or [0]
        low, high = min(known), max(known)
        margin = MARGIN * (high - low) if high - low > 1e-9 else 0.01
        self.low, self.high = low - margin, high + margin
        least = (self.high - self.low) / ticks
        power = 10.0 ** floor(log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        digits = max(0, -floor(log10(step) + 1e-9) - 2 * (unit == "%"))
        self.ticks = {
            count * step: number(count * step, f".{digits}{unit or 'f'}")
            for count in range(ceil(self.low / step), floor(self.high / step) + 1)
        }

    def x(self, value: float) -> str:
        """From the left, in percent. What lies outside is put on the edge."""
        return f"{self._place(value):.2f}"

    def y(self, value: float) -> str:
        """From the top, in percent."""
        return f"{100 - self._place(value):.2f}"

    def _place(self, value: float) -> float:
        return min(max(100 * (value - self.low) / (self.high - self.low), 0), 100)


class LogAxis(Axis):
    """For counts above zero, with a tick at each."""

    def __init__(self, values: Iterable[float]) -> None:
        counts = list(values)
        super().__init__(map(log10, counts))
        self.ticks = {n: f"{n / 1e6:.3g}M" if n >= 1e6 else f"{n / 1e3:.3g}k" for n in counts}

    def _place(self, value: float) -> float:
        return super()._place(log10(value))


def number(value: float | None, form: str = ".4f") -> str:
    """With a true minus sign, and a dash for what is absent."""
    return "–" if value is None else format(value, form).replace("-", "−")
