"""The seconds of one fit of `auto` as simulated feedback grows, beside its fit to 200 searches.

In a small library, more feedback names the same images again. So the last row makes the library ten times
as large, with mixtures of two images of a class.

    python -m benchmarks.adaptation_cost PATH
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import first_feedback
from benchmarks.tables import print_header, print_row
from likewise.learning.evidence import Evidence, GradedPair
from likewise.learning.learners.registry import learn
from likewise.learning.types import Rows


def classmates(data: LabelledSet, rows: Rows, rng: np.random.Generator) -> Rows:
    members = {label: np.flatnonzero(data.labels == label) for label in set(data.labels)}
    return np.array([rng.choice(members[label]) for label in data.labels[rows]])


def pairs_from_labels(data: LabelledSet, count: int, rng: np.random.Generator) -> Evidence:
    """Half of them within a class, and half at random."""
    firsts, seconds = rng.integers(len(data.points), size=(2, count))
    seconds[::2] = classmates(data, firsts[::2], rng)
    grades = (data.labels[firsts] == data.labels[seconds]).astype(np.float64)
    pairs = map(GradedPair, firsts.tolist(), seconds.tolist(), grades.tolist())
    return replace(data.evidence(), pairs=tuple(pairs))


def enlarged(data: LabelledSet, factor: int, rng: np.random.Generator) -> LabelledSet:
    rows = np.tile(np.arange(len(data.points)), factor)
    points = (data.points[rows] + data.points[classmates(data, rows, rng)]) / np.float32(2)
    return replace(data, points=points, labels=data.labels[rows])


def workloads(data: LabelledSet) -> Iterator[tuple[str, Evidence]]:
    rng = np.random.default_rng(0)
    yield "200 searches", first_feedback(data, 200)
    yield "2,000 searches", first_feedback(data, 2000)
    yield "20,000 pairs", pairs_from_labels(data, 20_000, rng)
    yield "2,000 searches", first_feedback(enlarged(data, 10, rng), 2000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", metavar="PATH[:COLUMN]", help=ARGUMENT_HELP)
    data = load_set(parser.parse_args().set)
    learn("weights+blend", first_feedback(data, 5))  # pays for the imports
    print_header("feedback", "images", "chosen", "CPU s", "wall s", "CPU to the first row")
    cpu_seconds = []
    for title, evidence in workloads(data):
        cpu_start, wall_start = time.process_time(), time.perf_counter()
        recipe = learn("auto", evidence).recipe
        cpu, wall = time.process_time() - cpu_start, time.perf_counter() - wall_start
        cpu_seconds.append(cpu)
        figures = f"{cpu:.1f}", f"{wall:.1f}", f"{cpu / cpu_seconds[0]:.1f}×"
        print_row(title, f"{evidence.library_size:,}", f"`{recipe}`", *figures)


if __name__ == "__main__":
    main()
