"""How well a collection gathers a class from one example and three pages of marks, and how well it knows.

Marks are simulated from the labels, for each class of 40 images or more. Later pictures are the fifth of the
set that is not in the library. An interval holds if the truth lies within it.

    python -m benchmarks.collection_quality PATH [PATH ...]
"""

import argparse
import random

import numpy as np
from numpy.typing import NDArray

from benchmarks.labelled_set import ARGUMENT_HELP, load_set
from benchmarks.tables import print_header, print_row
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.learning.collections.classifier import (
    BACKGROUND_SIZE,
    CANDIDATES_A_QUESTION,
    Classifier,
    certainty,
    most_informative,
)
from likewise.learning.collections.estimate import DEFAULT_THRESHOLD, Calibration
from likewise.learning.learners.base import NO_LEARNING
from likewise.learning.learners.registry import learn
from likewise.learning.types import Floats
from likewise.storage.index.base import sampled

PAGES, PAGE, SMALLEST_CLASS = 3, 20, 40

Mask = NDArray[np.bool_]


def taught(vectors: Floats, wanted: Mask, example: int) -> tuple[Classifier, Mask]:
    """Answers the collection's questions. Returns its last classifier, and which images are marked."""
    background = vectors[sampled(np.arange(1, len(vectors) + 1), BACKGROUND_SIZE) - 1]
    marked = np.arange(len(vectors)) == example

    def fit() -> Classifier:
        return Classifier.fit(vectors[marked & wanted], vectors[marked & ~wanted], background)

    for _ in range(PAGES):
        classifier, left = fit(), np.flatnonzero(~marked)
        candidates = left[certainty(classifier, vectors[left]).argsort()[: PAGE * CANDIDATES_A_QUESTION]]
        marked[candidates[most_informative(classifier, vectors[candidates], PAGE)]] = True
    return fit(), marked


def trial(vectors: Floats, wanted: Mask, later: Floats, later_wanted: Mask, example: int) -> list[float]:
    classifier, marked = taught(vectors, wanted, example)
    calibration, scores = Calibration.of(classifier), classifier.scores(vectors)
    members = np.where(marked, wanted, scores >= (cut := calibration.cut(DEFAULT_THRESHOLD)))
    estimate = calibration.estimate(scores[~marked], members[~marked], classifier.right_count)
    return [
        _f1(members, wanted),
        _f1(classifier.scores(later) >= cut, later_wanted),
        *_judged(estimate.precision, estimate.precision_interval, wanted[members].mean()),
        *_judged(estimate.recall, estimate.recall_interval, members[wanted].mean()),
    ]


def _f1(got: Mask, wanted: Mask) -> float:
    return float(2 * (got & wanted).sum() / max(got.sum() + wanted.sum(), 1))


def _judged(share: float | None, interval: tuple[float, float] | None, truth: float) -> tuple[float, ...]:
    """Gives the error, whether the interval holds, its width, and whether there is an estimate at all."""
    if share is None or interval is None:
        return np.nan, np.nan, np.nan, 0
    low, high = interval
    return abs(share - truth), low <= round(truth, 3) <= high, high - low, 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", help=ARGUMENT_HELP)
    parser.add_argument("--descriptors", nargs="+", default=DEFAULT_DESCRIPTORS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    judged = "off by; interval holds; its width; given"
    print_header("set", "F1", "F1 of later pictures", f"precision: {judged}", f"recall: {judged}")
    for argument in arguments.sets:
        data = load_set(argument, arguments.descriptors)
        metric = learn(NO_LEARNING, data.evidence()).metric
        vectors, later, trials = metric.embed(data.points), metric.embed(data.queries), []
        for chance in map(random.Random, arguments.seeds):
            for label in np.unique(data.labels):
                if (wanted := data.labels == label).sum() >= SMALLEST_CLASS:
                    example = chance.choice(np.flatnonzero(wanted).tolist())
                    trials.append(trial(vectors, wanted, later, data.query_labels == label, example))
        means = np.nanmean(trials, axis=0)
        shares = ("{:.2f}; {:.0%}; {:.2f}; {:.0%}".format(*part) for part in (means[2:6], means[6:]))
        print_row(data.name, f"{means[0]:.3f}", f"{means[1]:.3f}", *shares)


if __name__ == "__main__":
    main()
