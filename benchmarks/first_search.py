"""A lens's first search, before any feedback, beside the plain network.

Cells are mAP / precision at 1 / precision at 20 of unseen queries. The first descriptor is the network.

    python -m benchmarks.first_search PATH [PATH ...] [--descriptors dinov2-fast,ccv,histogram]
"""

import argparse
from dataclasses import replace

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import quality
from benchmarks.tables import print_header, print_row
from likewise.features.descriptors.registry import OBJECTS_LENS
from likewise.learning.metric.metric import Metric
from likewise.learning.simulation import score_queries, unlearned_metric


def cell(data: LabelledSet, metric: Metric) -> str:
    found, first = quality(data, metric), score_queries(data, metric).neighbour_purity[:, 0].mean()
    return f"{found.mean_average_precision:.3f} / {first:.3f} / {found.precision_at_20:.2f}"


def without_structure(data: LabelledSet) -> Metric:
    return unlearned_metric(replace(data, blocks=tuple(replace(b, is_neural=False) for b in data.blocks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", help=ARGUMENT_HELP)
    parser.add_argument("--descriptors", default=",".join(OBJECTS_LENS))
    arguments = parser.parse_args()
    descriptors = arguments.descriptors.split(",")
    alone, mixed = (
        [load_set(one, some) for one in arguments.sets] for some in (descriptors[:1], descriptors)
    )
    print_header("metric", *(data.name for data in mixed))
    print_row("the network alone", *(cell(data, Metric(())) for data in alone))
    print_row("the lens, without structure", *(cell(data, without_structure(data)) for data in mixed))
    print_row("version 0", *(cell(data, unlearned_metric(data)) for data in mixed))


if __name__ == "__main__":
    main()
