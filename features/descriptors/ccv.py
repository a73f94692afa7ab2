"""Colour coherence vector.

Pass, Zabih and Miller, "Comparing images using color coherence vectors", ACM Multimedia 1996.
"""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels, checked_pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import hsv_bins
from likewise.features.descriptors.jit import kernel

LEVELS = 8
COLOURS = LEVELS**3
COHERENT_PERCENT = 1


def colour_coherence(pixels: Pixels) -> NDArray[np.float64]:
    """Returns fractions of the picture: `2 * colour` in large regions, and `2 * colour + 1` in small ones."""
    colours = hsv_bins(box_blur(pixels), LEVELS, LEVELS)
    return coherence_counts(colours) / colours.size


def box_blur(pixels: Pixels) -> Pixels:
    """Returns the rounded mean of each 3×3 neighbourhood, with the border repeated."""
    pixels = checked_pixels(pixels)
    rows, blurred = pixels.reshape(len(pixels), -1), np.empty_like(pixels)
    _blur(rows, np.empty(rows.shape[1] + 6, np.uint16), blurred.reshape(rows.shape))
    return blurred


def coherence_counts(colours: NDArray[np.uint16]) -> NDArray[np.int64]:
    """Counts each colour's pixels by the size of their 8-connected region: union-find over row runs."""
    height, width = colours.shape
    framed = np.full((height + 2, width + 1), COLOURS, np.uint16)  # One column parts each row from the next.
    framed[1:-1, 1:] = colours
    lists, links = np.empty((4, framed.size), np.uint32), np.empty((2 * framed.size, 2), np.uint32)
    counts = np.zeros(2 * COLOURS + 2, np.int64)
    _count_regions(framed.ravel(), height, width + 1, lists, links, counts)
    return counts[: 2 * COLOURS]


@kernel("void(uint8[:, ::1], uint16[::1], uint8[:, ::1])")
def _blur(rows: NDArray[np.uint8], sums: NDArray[np.uint16], blurred: NDArray[np.uint8]) -> None:
    height, length = rows.shape
    for y in range(height):
        above, below = rows[max(y - 1, 0)], rows[min(y + 1, height - 1)]
        for x in range(length):
            sums[x + 3] = above[x] + rows[y, x] + below[x]
        for channel in range(3):
            sums[channel] = sums[channel + 3]
            sums[length + 3 + channel] = sums[length + channel]
        for x in range(length):
            total = np.uint16(sums[x] + sums[x + 3] + sums[x + 6] + 4)
            blurred[y, x] = (total * 7282) >> 16  # a ninth, exactly, of any such total


@kernel("void(uint16[::1], int64, int64, uint32[:, ::1], uint32[:, ::1], int64[::1])")
def _count_regions(
    colours: NDArray[np.uint16],
    height: int,
    stride: int,
    lists: NDArray[np.uint32],
    links: NDArray[np.uint32],
    counts: NDArray[np.int64],
) -> None:
    # Lists grow by writing always and advancing sometimes: branches on pixels are mispredicted.
    # Indices are unsigned, which spares numba's test for negative ones.
    run_at, starts, parents, areas = lists[0], lists[1], lists[2], lists[3]
    runs, end = 0, (height + 1) * stride
    for at in range(stride + 1, end):
        starts[np.uint32(runs)] = at
        runs += colours[np.uint32(at)] != colours[np.uint32(at - 1)]
        run_at[np.uint32(at)] = runs - 1
    starts[runs] = end
    # If two runs touch, the one that starts later has the other beside or diagonally before its start.
    linked = np.uint32(0)
    for run in range(runs):
        start = starts[run]
        colour, above, below = colours[start], np.uint32(start - stride), np.uint32(start + stride - 1)
        parents[run], areas[run] = run, starts[run + 1] - start
        above = np.uint32(above - ((colours[above] != colour) & (colour < COLOURS)))
        for neighbour in (above, below):
            links[linked, 0], links[linked, 1] = neighbour, run
            linked = np.uint32(linked + ((colours[neighbour] == colour) & (colour < COLOURS)))
    for link in range(linked):
        one, other = parents[run_at[links[link, 0]]], parents[links[link, 1]]
        while (parents[one] != one) | (parents[other] != other):
            parents[one] = parents[parents[one]]
            parents[other] = parents[parents[other]]
            one, other = parents[one], parents[other]
        parents[max(one, other)] = min(one, other)
    # Every parent comes before its children, so an area is whole when its turn comes.
    for run in range(runs - 1, -1, -1):
        area, is_root = np.int64(areas[run]), parents[run] == run
        areas[parents[run]] += area
        scattered = 100 * area < COHERENT_PERCENT * height * (stride - 1)
        counts[2 * colours[starts[run]] + scattered] += area * is_root


CCV = ClassicalDescriptor(
    name="ccv",
    size=2 * COLOURS,
    components=120,
    weight=1.0,
    aspect="colour",
    scaling=Scaling.SQUARE_ROOT,
    function=colour_coherence,
    settings=(LEVELS, COHERENT_PERCENT),
)
