"""mAP of unseen queries after 10, 50 and 200 simulated searches, for each learner and for ITML.

A cell holds the means over the seeds. The last columns are for the most searches, as means over the sets:
the ratio to ITML's mAP, and the CPU seconds of one fit. The first run installs metric-learn into an
environment of its own.

    python -m benchmarks.learners PATH [PATH:COLUMN ...]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.itml_peer import ItmlPeer
from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import first_feedback, quality
from benchmarks.tables import print_header, print_row
from likewise.learning.evidence import Evidence
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles

TimedFit = Callable[[Evidence], tuple[Metric, float]]


def timed_learner(learner: str, evidence: Evidence) -> tuple[Metric, float]:
    started = time.process_time()
    return learn(learner, evidence).metric, time.process_time() - started


def timed_peer(peer: ItmlPeer, evidence: Evidence) -> tuple[Metric, float]:
    return peer.fit(evidence).metric, peer.fit_seconds


def measure(fit: TimedFit, data: LabelledSet, by_seed: Sequence[Evidence]) -> Doubles:
    """The mean mAP, and the mean CPU seconds of a fit."""
    runs = [(quality(data, metric).mean_average_precision, seconds) for metric, seconds in map(fit, by_seed)]
    return np.asarray(np.mean(runs, axis=0), np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="PATH[:COLUMN]", help=ARGUMENT_HELP)
    parser.add_argument("--learners", nargs="+", choices=list(LEARNERS), default=list(LEARNERS))
    parser.add_argument("--searches", nargs="+", type=int, default=[10, 50, 200])
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    arguments = parser.parse_args()
    sets, counts = [load_set(argument) for argument in arguments.sets], sorted(arguments.searches)
    feedback = {
        data: [[first_feedback(data, count, seed) for seed in range(arguments.seeds)] for count in counts]
        for data in sets
    }
    fits: dict[str, TimedFit] = {"ITML": partial(timed_peer, ItmlPeer())}
    fits |= {f"`{learner}`": partial(timed_learner, learner) for learner in arguments.learners}
    print_header("learner", *(data.name for data in sets), "to ITML", "CPU s")
    scores: dict[str, Doubles] = {}
    for name, fit in fits.items():
        table = np.array([[measure(fit, data, by_seed) for by_seed in feedback[data]] for data in sets])
        scores[name], seconds = table[..., 0], table[:, -1, 1].mean()
        ratio = (scores[name] / scores["ITML"])[:, -1].mean()
        cells = (" / ".join(f"{score:.2f}" for score in row) for row in scores[name])
        print_row(name, *cells, f"{ratio:.2f}×", f"{seconds:.2f}")


if __name__ == "__main__":
    main()
