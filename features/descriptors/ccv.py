"""Colour coherence vector.

Pass, Zabih and Miller, "Comparing images using color coherence vectors", ACM Multimedia 1996.
"""

import numpy as np
from numpy.typing import NDArray

from likewise.features.compilation import kernel
from likewise.features.decoding.decode import Pixels, checked_pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import hsv_bins

LEVELS = 8
COLOURS = LEVELS**3
COHERENT_PERCENT = 1


def colour_coherence(pixels: Pixels) -> NDArray[np.float64]:
    """Shares of the picture: entry `2 * colour` in large regions, and `2 * colour + 1` in small ones."""
    colours = hsv_bins(box_blur(pixels), LEVELS, LEVELS)
    return coherence_counts(colours) / colours.size


def box_blur(pixels: Pixels) -> Pixels:
    """The rounded mean of each 3×3 neighbourhood, with the border repeated."""
    pixels = checked_pixels(pixels)
    height, width, _ = pixels.shape
    blurred = np.empty_like(pixels)
    _blur(pixels, height, 3 * width, np.empty(3 * (width + 2), np.uint16), blurred)
    return blurred


def coherence_counts(colours: NDArray[np.uint16]) -> NDArray[np.int64]:
    """Count each colour's pixels by the size of their 8-connected region: union-find over row runs."""
    height, width = colours.shape
    framed = np.full((height + 2, width + 1), COLOURS, np.uint16)  # One column parts each row from the next.
    framed[1:-1, 1:] = colours
    run_at, starts, parents, areas = np.empty((4, framed.size), np.int32)
    links, counts = np.empty(4 * framed.size, np.int32), np.zeros(2 * COLOURS + 2, np.int64)
    _count_regions(framed, height, width + 1, run_at, starts, parents, areas, links, counts)
    return counts[: 2 * COLOURS]


@kernel
def _blur(samples: Pixels, height: int, length: int, sums: NDArray[np.uint16], blurred: Pixels) -> None:
    for y in range(height):
        above, here, below = max(y - 1, 0) * length, y * length, min(y + 1, height - 1) * length
        for x in range(length):
            sums[x + 3] = samples[above + x] + samples[here + x] + samples[below + x]
        for channel in range(3):
            sums[channel] = sums[channel + 3]
            sums[length + 3 + channel] = sums[length + channel]
        for x in range(length):
            total = np.uint16(sums[x] + sums[x + 3] + sums[x + 6] + 4)
            blurred[here + x] = (total * 7282) >> 16  # a ninth, exactly, of any such total


@kernel
def _count_regions(
    colours: NDArray[np.uint16],
    height: int,
    stride: int,
    run_at: NDArray[np.int32],
    starts: NDArray[np.int32],
    parents: NDArray[np.int32],
    areas: NDArray[np.int32],
    links: NDArray[np.int32],
    counts: NDArray[np.int64],
) -> None:
    # Lists grow by writing always and advancing sometimes: a jump on a picture's content is a bad guess.
    runs, end = 0, (height + 1) * stride
    for at in range(stride + 1, end):
        starts[runs] = at
        runs += colours[at] != colours[at - 1]
        run_at[at] = runs - 1
    starts[runs] = end
    # If two runs touch, the one that starts later has the other beside or diagonally before its start.
    linked = 0
    for run in range(runs):
        at = starts[run]
        colour, above, below = colours[at], at - stride, at + stride - 1
        parents[run] = run
        areas[run] = starts[run + 1] - at
        above -= colours[above] != colour if colour < COLOURS else 0
        links[linked] = above
        links[linked + 1] = run
        linked += 2 * ((colours[above] == colour) & (colour < COLOURS))
        links[linked] = below
        links[linked + 1] = run
        linked += 2 * ((colours[below] == colour) & (colour < COLOURS))
    for link in range(0, linked, 2):
        one, other = parents[run_at[links[link]]], parents[links[link + 1]]
        while (parents[one] != one) | (parents[other] != other):
            parents[one] = parents[parents[one]]
            parents[other] = parents[parents[other]]
            one, other = parents[one], parents[other]
        parents[max(one, other)] = min(one, other)
    # Every parent comes before its children, so an area is whole when its turn comes.
    for run in range(runs - 1, -1, -1):
        area, is_root = areas[run], parents[run] == run
        areas[parents[run]] += area
        scattered = 100 * area < COHERENT_PERCENT * height * (stride - 1)
        counts[2 * colours[starts[run]] + scattered] += area * is_root


CCV = ClassicalDescriptor(
    name="ccv",
    size=2 * COLOURS,
    components=120,
    weight=1.0,
    scaling=Scaling.SQUARE_ROOT,
    function=colour_coherence,
    settings=(LEVELS, COHERENT_PERCENT),
    revision=1,
)
