"""Builds the escaped markup and the charts of a report."""

import math
from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element

Content = Element | str

_WIDTH, _HEIGHT = 340, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 328, 10, 238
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

Point = tuple[float, float]


def tag(name: str, /, *contents: Content, **attributes: object) -> Element:
    """Builds an element. `class_` sets `class`, and `aria_label` sets `aria-label`."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): str(v) for key, v in attributes.items()})
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + content
        else:
            element.text = (element.text or "") + content
    return element


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Content]], kind: str = "") -> Element:
    """Builds a table whose rows are headed by their first cell. A wide one scrolls, also by keyboard."""
    head = tag("thead", tag("tr", *(tag("th", heading, scope="col") for heading in headings)))
    lines = (tag("tr", tag("th", first, scope="row"), *(tag("td", c) for c in rest)) for first, *rest in rows)
    whole = tag("table", head, tag("tbody", *lines), class_=kind)
    return tag("div", whole, class_="scrolls", role="group", aria_label=title, tabindex=0)


def line_chart(x_title: str, y_title: str, xs: Sequence[float], lines: Mapping[int, list[float]]) -> Element:
    """Draws a chart. `lines` holds fractions from 0 to 1, by style. The first is drawn on top."""
    values = [value for line in lines.values() for value in line]
    low = min(math.floor(min(values) * 10), 9) / 10
    high = max(math.ceil(max(values) * 10) / 10, low + 0.1)

    def across(x: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * x / xs[-1], 1)

    def up(y: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (y - low) / (high - low), 1)

    parts, ys = [], _ticks(low, high, 10)
    decimals = max(len(f"{y:g}".partition(".")[2]) for y in ys)
    for y in ys:
        parts.append(tag("path", d=f"M{_LEFT} {up(y)}H{_RIGHT}", class_="grid"))
        parts.append(tag("text", f"{y:.{decimals}f}", x=_LEFT - 6, y=up(y) + 4, text_anchor="end"))
    for x in _ticks(0, xs[-1], 5):
        if x == int(x) or isinstance(xs[-1], float):
            parts.append(tag("path", d=f"M{across(x)} {_BOTTOM}v4", class_="grid"))
            parts.append(tag("text", f"{x:g}", x=across(x), y=_BOTTOM + 17, text_anchor="middle"))
    parts.append(tag("text", x_title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 5, text_anchor="middle"))
    upright = f"translate(11 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    parts.append(tag("text", y_title, transform=upright, text_anchor="middle"))
    every = math.ceil(len(xs) / _MARKERS_A_LINE)
    for place, (style, line) in reversed(list(enumerate(lines.items()))):
        points = [(across(x), up(y)) for x, y in zip(xs, line, strict=True)]
        # Staggered, so that lines which coincide both show their markers.
        parts.append(_series(style, points, points[place % every :: every]))
    title = f"{y_title} by {x_title}, one line for each learner"
    return tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", class_="chart", role="img", aria_label=title)


def swatch(style: int) -> Element:
    line = _series(style, [(1, 7), (43, 7)], [(22, 7)])
    return tag("svg", line, viewBox="0 0 44 14", class_="swatch", aria_hidden="true")


def _series(style: int, points: Sequence[Point], marked: Sequence[Point]) -> Element:
    course = " ".join(f"{x},{y}" for x, y in points)
    return tag(
        "g",
        tag("polyline", points=course, stroke_dasharray=_DASHES[style % len(_DASHES)]),
        tag("path", d="".join(f"M{x} {y}{_MARKERS[style % len(_MARKERS)]}" for x, y in marked)),
        class_=f"series s{style % _COLOURS}",
    )


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Picks round numbers, with at most so many steps between them."""
    least = (high - low) / most * (1 - 1e-9)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [round(number * step, 6) for number in range(first, last + 1)]
