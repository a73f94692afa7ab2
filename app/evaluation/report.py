"""Writes an evaluation as one HTML page, from the template `report.html`."""

import base64
import io
from collections import Counter
from functools import cache

import jinja2
import numpy as np
from PIL import Image

from likewise.app.common.text import counted
from likewise.app.evaluation.chart import Chart, style
from likewise.app.evaluation.dataset import Collection
from likewise.app.evaluation.results import REASONS, Evaluation, title_of
from likewise.app.evaluation.run import Trials
from likewise.features.decoding.decode import encode_jpeg
from likewise.learning.types import Rows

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
        styles={learner.name: style(number) for number, learner in enumerate(result.settings.learners)},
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
    return f"data:image/jpeg;base64,{base64.b64encode(small).decode()}"
