"""Shows example searches of an evaluation, before and after learning."""

import base64
import io
from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image

from likewise.app.evaluation.dataset import Collection
from likewise.app.evaluation.results import Figures, title_of
from likewise.app.evaluation.run import Trials
from likewise.app.evaluation.svg import tag
from likewise.features.decoding.decode import encode_jpeg

_QUERIES = 5
_RESULTS = 10
_SIDE = 128


def example_searches(figures: Figures, pictures: Collection, trials: Trials) -> Iterator[Element]:
    queries = trials.queries[0]
    library = np.setdiff1d(np.arange(len(pictures.names)), queries)
    address = cache(lambda row: _inlined(pictures.thumbnails[row]))

    def picture(row: int) -> Element:
        words = f"{pictures.names[row]} ({pictures.labels[row]})"
        return tag("img", src=address(row), alt=words, title=words)

    def result(row: int, is_right: bool) -> Element:
        word = "right" if is_right else "wrong"
        mark = tag("b", "✓" if is_right else "✗", role="img", aria_label=word)
        return tag("li", picture(row), mark, tag("span", str(pictures.labels[row])), class_=word)

    for number, place in enumerate(_chosen(figures, pictures, trials)):
        query, rows = queries[place], []
        for learner in figures.learners:
            found = library[trials.finished[learner.name][0].scores.first_page[place, :_RESULTS]]
            hits = pictures.labels[found] == pictures.labels[query]
            score = tag("small", f"{hits.sum()} of {len(hits)} right")
            heading = tag("p", title_of(learner.name), " ", score)
            rows.append(tag("div", heading, tag("ol", *map(result, found, hits)), class_="results"))
        words = tag("span", tag("b", str(pictures.labels[query])), " ", tag("small", pictures.names[query]))
        state = {"open": ""} if number < 2 else {}
        yield tag("details", tag("summary", picture(query), words), *rows, class_="example", **state)


def _chosen(figures: Figures, pictures: Collection, trials: Trials) -> list[int]:
    """Picks a query each of classes from hard to easy, by scores without learning, to flatter no one."""
    precisions = trials.finished[figures.unlearned.name][0].scores.average_precision
    by_class: dict[str, list[int]] = {}
    for place in np.argsort(precisions, kind="stable").tolist():
        by_class.setdefault(pictures.labels[trials.queries[0][place]], []).append(place)
    typical = sorted((places[len(places) // 2] for places in by_class.values()), key=lambda p: precisions[p])
    # A class too small to fill a row shows crosses under every learner, and so compares none.
    labels = pictures.labels[trials.queries[0]]
    in_library = {label: figures.classes[label] - len(places) for label, places in by_class.items()}
    typical = [place for place in typical if in_library[labels[place]] >= _RESULTS] or typical
    count = min(_QUERIES, len(typical))
    return [typical[(2 * step + 1) * len(typical) // (2 * count)] for step in range(count)]


def _inlined(thumbnail: bytes) -> str:
    with Image.open(io.BytesIO(thumbnail)) as image:
        image.thumbnail((_SIDE, _SIDE))
        small = encode_jpeg(np.asarray(image), quality=70)
    return f"data:image/jpeg;base64,{base64.b64encode(small).decode()}"
