"""Search by words: precision at 20 for the names of the class folders, and what marks add.

A name is used as it stands, with spaces for underscores. Columns 2 to 4 rank by the raw vectors, as likewise
does, and by treating the text as a picture under a `siglip` lens before and after 200 simulated searches.
The last two are the share of a class found in four pages of 20, without marks and with them.

    python -m benchmarks.words PATH [PATH ...] [--without CLASS ...]
"""

import argparse
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors
from benchmarks.tables import print_header, print_row
from likewise.app.lenses.training_data import blocks_of
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.projection import Projection
from likewise.learning.learners.registry import learn
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.composition import Composition, refine_composition
from likewise.learning.simulation import PAGE, LabelledSet, adaptations, unlearned_metric
from likewise.learning.types import Floats

PAGES = 4


def found_in_pages(raw: Floats, fits: NDArray[np.bool_], words: Floats, *, marking: bool) -> float:
    background = raw[np.random.default_rng(0).permutation(len(raw))[:256]]
    wish, seen = Composition.of(raw[:0], words, None, background), np.zeros(len(raw), np.bool_)
    for _ in range(PAGES):
        marked = seen & marking
        distances = refine_composition(wish, raw[marked & fits], raw[marked & ~fits], background)(raw)
        seen[np.argsort(np.where(seen, np.inf, distances))[:PAGE]] = True
    return float((seen & fits).sum() / fits.sum())


def measure(folder: Path, without: Collection[str]) -> list[float]:
    paths = pictures_in_class_folders(folder)
    raw, labels = raw_vectors(paths, "siglip"), np.array([path.parent.name for path in paths])
    texts = {
        name: TEXT_TOWERS["siglip"].get()(name.replace("_", " "))
        for name in set(labels.tolist()) - set(without)
    }
    projection = Projection.fit({"siglip": raw})
    points = projection.transform({"siglip": raw})
    data = LabelledSet(folder.name, blocks_of(projection), points, labels, points[:0], labels[:0])
    [(_, learned)] = adaptations(data, partial(learn, "auto"), 200)

    def as_picture(metric: Metric) -> Callable[[Floats], Floats]:
        vectors = metric.embed(points)
        return lambda text: metric.distances(
            metric.embed(projection.transform({"siglip": text[None]}))[0], vectors
        )

    ways = [lambda text: -raw @ text, as_picture(unlearned_metric(data)), as_picture(learned.metric)]
    rows = [
        [(labels[np.argsort(way(text))[:PAGE]] == name).mean() for way in ways]
        + [found_in_pages(raw, labels == name, text, marking=marking) for marking in (False, True)]
        for name, text in texts.items()
    ]
    means: list[float] = np.mean(rows, axis=0).tolist()
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--without", nargs="+", default=[], metavar="CLASS", help="names that are not asked")
    arguments = parser.parse_args()
    print_header(
        "set", "raw vectors", "through the PCA", "learned metric", "found unmarked", "found with marks"
    )
    for folder in arguments.folders:
        print_row(folder.name, *(f"{value:.3f}" for value in measure(folder, arguments.without)))


if __name__ == "__main__":
    main()
