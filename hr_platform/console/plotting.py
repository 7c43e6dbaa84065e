"""Lays out a line chart, in percentages of its box, so that its text keeps its size on a phone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple


class Point(NamedTuple):
    x: float
    y: float
    month: date
    value: float


@dataclass(frozen=True)
class LineChart:
    # Each line's label and points. A month without a value has None, and breaks the line.
    lines: list[tuple[str, list[Point | None]]]
    # Each grid line's place and value, and each labelled month's place.
    levels: list[tuple[float, float]]
    months: list[tuple[float, date]]


def line_chart(
    months: Sequence[date], series: Sequence[tuple[str, Mapping[date, float | None]]], unit: float
) -> LineChart | None:
    """`unit` is the least step between grid lines. Without any value, there is no chart."""
    values = [value for _, each in series for value in each.values() if value is not None]
    if not values:
        return None
    # A margin keeps a small change from looking like a large one.
    margin = max(unit, max(values) * 0.025)
    low, high = max(0, min(values) - margin), max(values) + margin
    steps = (unit * digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(each for each in steps if (high - low) / each <= 4)
    ticks = [each * step for each in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def y(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    def point(month: date, value: float | None) -> Point | None:
        return None if value is None else Point(xs[month], y(value), month, value)

    xs = {month: round(100 * (at + 0.5) / len(months), 2) for at, month in enumerate(months)}
    return LineChart(
        [(label, [point(month, each.get(month)) for month in months]) for label, each in series],
        [(y(each), each) for each in ticks],
        [(xs[each], each) for each in months[:: -math.ceil(len(months) / 4)]],
    )
