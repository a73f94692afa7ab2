"""Lays out the line charts of a report. The template draws them."""

import math
from collections.abc import Sequence

Point = tuple[float, float]

_COLOURS = 8  # as in report.css
_DASHES = ("2 3", "none", "8 3", "8 3 2 3", "4 3", "14 4")
_MARKERS = (
    "m-3.5 -3.5l7 7m0 -7l-7 7",
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0z",
    "m-3 -3h6v6h-6z",
    "m0 -4l4 7h-8z",
    "m0 -4.5l4 4.5l-4 4.5l-4 -4.5z",
    "m0 4l4 -7h-8z",
    "m-4.5 0h9m-4.5 -4.5v9",
)
_MARKERS_A_LINE = 6


def style(number: int) -> dict[str, object]:
    """Gives a line's look. It differs from the next in more than colour."""
    dashes, marker = _DASHES[number % len(_DASHES)], _MARKERS[number % len(_MARKERS)]
    return {"colour": number % _COLOURS, "dashes": dashes, "marker": marker}


class Chart:
    """Places `lines` of fractions from 0 to 1, each with a value for every one of `xs`."""

    LEFT, RIGHT, TOP, BOTTOM = 52, 328, 10, 238

    def __init__(self, xs: Sequence[float], lines: Sequence[Sequence[float]]) -> None:
        self._xs, self._lines = xs, lines
        self._low = min(math.floor(min(map(min, lines)) * 10), 9) / 10
        self._high = max(math.ceil(max(map(max, lines)) * 10) / 10, self._low + 0.1)

    def x_ticks(self) -> list[tuple[float, str]]:
        end = self._xs[-1]
        xs = [x for x in _ticks(0, end, 5) if x == int(x) or isinstance(end, float)]
        return [(self._across(x), f"{x:g}") for x in xs]

    def y_ticks(self) -> list[tuple[float, str]]:
        ys = _ticks(self._low, self._high, 10)
        decimals = max(len(f"{y:g}".partition(".")[2]) for y in ys)
        return [(self._up(y), f"{y:.{decimals}f}") for y in ys]

    def points(self, line: int) -> tuple[list[Point], list[Point]]:
        """Gives a line's points, and those with a marker: staggered, so that lines which coincide show."""
        points = [(self._across(x), self._up(y)) for x, y in zip(self._xs, self._lines[line], strict=True)]
        every = math.ceil(len(points) / _MARKERS_A_LINE)
        return points, points[line % every :: every]

    def _across(self, x: float) -> float:
        return round(self.LEFT + (self.RIGHT - self.LEFT) * x / self._xs[-1], 1)

    def _up(self, y: float) -> float:
        return round(self.BOTTOM - (self.BOTTOM - self.TOP) * (y - self._low) / (self._high - self._low), 1)


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Picks round numbers, with at most so many steps between them."""
    least = (high - low) / most * (1 - 1e-9)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [round(number * step, 6) for number in range(first, last + 1)]
