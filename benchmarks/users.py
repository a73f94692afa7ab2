"""What `auto` learns from feedback as people give it, beside no learning and the part that needs no feedback.

Cells are mAP / precision at 20 of unseen queries, as the mean over seeds.

    python -m benchmarks.users PATH [PATH ...]
"""

import argparse
from dataclasses import replace
from functools import partial
from statistics import fmean

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import Quality, quality, simulate
from benchmarks.tables import print_header, print_row
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, OBJECTS_LENS
from likewise.learning.evidence import GradedPair
from likewise.learning.learners.registry import learn
from likewise.learning.simulation import USERS, User, unlearned_metric

# A user, the searches, and the adaptations that they are spread over.
ROWS: dict[str, tuple[User, int, int]] = {
    "20 searches, right results only": (USERS["right-only"], 20, 1),
    "60 searches, 3 marks each": (USERS["hurried"], 60, 1),
    "300 searches, 3 marks each": (USERS["hurried"], 300, 1),
    "800 searches' clicks": (USERS["shopper"], 800, 1),
    "200 searches, 20 marks each": (USERS["careful"], 200, 1),
    "the same, 10% wrong": (User(wrong=0.1), 200, 1),
    "the same in 10 rounds, none wrong": (USERS["careful"], 200, 10),
}


def without_feedback(data: LabelledSet) -> Quality:
    """Scores the blend's neighbour graph alone. It needs a pair to start, and gets one that says nothing."""
    twin = len(data.points)
    evidence = replace(data, points=data.points[[*range(twin), 0]]).evidence()
    evidence = replace(evidence, pairs=(GradedPair(0, twin, 1.0),))
    return quality(data, learn("blend", evidence, {"caution": 0.33}).metric)


def cell(results: list[Quality]) -> str:
    mean_ap = fmean(result.mean_average_precision for result in results)
    return f"{mean_ap:.3f} / {fmean(result.precision_at_20 for result in results):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", help=ARGUMENT_HELP)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--rows", type=int, default=len(ROWS), help="only the first so many kinds of feedback"
    )
    parser.add_argument("--objects", action="store_true", help="with the lens that recognises objects")
    arguments = parser.parse_args()
    descriptors = OBJECTS_LENS if arguments.objects else DEFAULT_DESCRIPTORS
    sets = [load_set(argument, descriptors) for argument in arguments.sets]
    print_header("feedback", *(data.name for data in sets))
    print_row("none", *(cell([quality(data, unlearned_metric(data))]) for data in sets))
    if not arguments.objects:  # That lens has the graph from the start.
        print_row("none, with the neighbour graph", *(cell([without_feedback(data)]) for data in sets))
    for name, (user, searches, rounds) in list(ROWS.items())[: arguments.rows]:
        run = partial(simulate, fit=partial(learn, "auto"), searches=searches, rounds=rounds, user=user)
        seeds = range(arguments.seeds)
        print_row(name, *(cell([run(data, seed=seed)[-1].quality for seed in seeds]) for data in sets))


if __name__ == "__main__":
    main()
