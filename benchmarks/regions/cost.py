"""The CPU time of finding a picture's regions, beside that of describing it by `dinov2-fast`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.descriptions import seeded_sample
from benchmarks.tables import print_header, print_row
from likewise.app.regions.index import regions_in
from likewise.features.decoding.decode import decode, encode_jpeg
from likewise.features.descriptors.neural.aspects import DINOV2_FAST

TURN, TURNS = 10, 21


def measure(pictures: Sequence[Path]) -> None:
    """Both begin with the thumbnail. They take turns, so that they meet the same disturbances."""
    thumbnails = [
        encode_jpeg(decode(path.read_bytes()).pixels) for path in seeded_sample(pictures, TURN * TURNS)
    ]
    works: dict[str, Callable[[bytes], object]] = {
        "`dinov2-fast`": lambda thumbnail: DINOV2_FAST.describe([decode(thumbnail).pixels]),
        "regions": regions_in,
    }
    turns = np.zeros((len(thumbnails) // TURN, len(works)))
    with threadpool_limits(1):  # as in the command
        for turn in range(len(turns)):
            for side, work in enumerate(works.values()):
                started = time.process_time()
                for thumbnail in thumbnails[turn * TURN : (turn + 1) * TURN]:
                    work(thumbnail)
                turns[turn, side] = time.process_time() - started
    costs = 1000 * turns[1:].mean(axis=0) / TURN  # The first turn loads the model.
    print_header("", "CPU ms a picture", "beside `dinov2-fast`")
    for name, cost in zip(works, costs, strict=True):
        print_row(name, f"{cost:.1f}", f"{cost / costs[0]:.2f}×")
