"""Writes an evaluation as one HTML page, from the template `report.html`, and lays out its charts."""

import io
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache

import jinja2
import numpy as np
from PIL import Image

from likewise.app.common.text import counted, jpeg_url
from likewise.app.evaluation.dataset import Collection
from likewise.app.evaluation.results import REASONS, Evaluation, title_of
from likewise.app.evaluation.run import Trials
from likewise.features.decoding.decode import encode_jpeg
from likewise.learning.types import Rows

Point = tuple[float, float]

# A line differs from the next in more than colour.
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
_QUERIES = 5
_RESULTS = 10
_SIDE = 128
_HABITS = {
    "careful": "marked every one",
    "hurried": "marked three at random",
    "right-only": "marked only the right ones",
    "shopper": "marked none and clicked a few, mostly right ones near the top",
}


def render(result: Evaluation, pictures: Collection, trials: Trials) -> str:
    loader = jinja2.PackageLoader("likewise.app.evaluation", "")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters.update(number="{:,}".format, title_of=title_of, tally=_tally)
    page = templates.get_template("report.html").render(
        result=result,
        pictures=pictures,
        classes=_class_scores(result),
        examples=_examples(result, pictures, trials),
        inlined=cache(lambda row: _inlined(pictures.thumbnails[row])),
        styles={learner.name: number for number, learner in enumerate(result.settings.learners)},
        dashes=_DASHES,
        markers=_MARKERS,
        habits=_HABITS,
        reasons=REASONS,
        counted=counted,
        Chart=Chart,
    )
    return page.lstrip()


def _class_scores(result: Evaluation) -> list[tuple[str, list[str]]]:
    """Lists each class with every learner's score, the leading learner's hardest class first."""
    scores = [learner.map_by_class for learner in result.learners]
    labels = sorted(result.classes, key=lambda label: scores[0].get(label, 2))
    return [(label, [f"{own[label]:.2f}" if label in own else "–" for own in scores]) for label in labels]


def _examples(result: Evaluation, pictures: Collection, trials: Trials) -> dict[int, dict[str, Rows]]:
    """Gives each learner's first results for a few queries, of classes from hard to easy.

    The queries are picked by their scores without learning, to flatter no one.
    """
    queries = trials.queries[0]
    scores = {one.name: trials.finished[one.name][0].scores for one in result.learners}
    labels, precisions = pictures.labels[queries], scores[result.unlearned.name].average_precision
    by_class: dict[str, list[int]] = {}
    for place in np.argsort(precisions, kind="stable").tolist():
        by_class.setdefault(labels[place], []).append(place)
    typical = sorted((places[len(places) // 2] for places in by_class.values()), key=lambda p: precisions[p])
    # A class too small to fill a row shows crosses under every learner, and so compares none.
    in_library = {label: result.classes[label] - len(places) for label, places in by_class.items()}
    typical = [place for place in typical if in_library[labels[place]] >= _RESULTS] or typical
    count, library = min(_QUERIES, len(typical)), np.setdiff1d(np.arange(len(pictures.names)), queries)
    return {
        queries[place]: {name: library[own.first_page[place, :_RESULTS]] for name, own in scores.items()}
        for place in (typical[(2 * step + 1) * len(typical) // (2 * count)] for step in range(count))
    }


def _tally(recipes: list[str]) -> str:
    counts = Counter(recipes).most_common()
    return ", ".join(f"{title_of(recipe)} in {counted(count, 'repeat')}" for recipe, count in counts)


def _inlined(thumbnail: bytes) -> str:
    with Image.open(io.BytesIO(thumbnail)) as image:
        image.thumbnail((_SIDE, _SIDE))
        small = encode_jpeg(np.asarray(image), quality=70)
    return jpeg_url(small)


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
