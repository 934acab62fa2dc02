"""Where things go in the page's pictures. Places are percentages, so a picture fits any width."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], steps: int = 4) -> Axis:
        """Round ticks, at least 1 apart, that enclose the values in about so many steps."""
        ordered = sorted(values)
        rough = max((ordered[-1] - ordered[0]) / steps, 1)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first, last = math.floor(ordered[0] / step), math.ceil(ordered[-1] / step)
        return cls([step * index for index in range(first, max(last, first + 1) + 1)])

    def place(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def depth(self, value: float) -> float:
        """The place on an upright axis, which SVG measures from the top."""
        return round(100 - self.place(value), 2)
