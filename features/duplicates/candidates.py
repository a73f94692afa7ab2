"""Sketches pictures, and finds the candidates for copies among many sketches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.channels import grey_levels

Rows = NDArray[np.int64]
Miniatures = NDArray[np.uint8]
"""Rows of 32 × 32 brightness values, and then 8 × 8 pairs of chroma values."""

SIDE = 32
COLOUR_SIDE = 8
MINIATURE_BYTES = SIDE**2 + 2 * COLOUR_SIDE**2

# In levels of 255. A copy at a quarter of the size and JPEG quality 30 stays within them.
CHROMA_TOLERANCE = 7
PATCH_TOLERANCE = 9.0
OVERALL_TOLERANCE = 3.2

MOST_DIFFERING_BITS = 6
LARGEST_FAMILY = 2_048
_ORDERS = 24
_WINDOW = 4
_CHUNK = 4_096
_PATCH = 4
_COSINES = np.cos(np.pi * np.outer(np.arange(1, 9), np.arange(SIDE) + 0.5) / SIDE)


class Sketch(NamedTuple):
    hash: int  # signed: the signs of 8 × 8 low frequencies
    miniature: bytes


def sketch(pixels: Pixels) -> Sketch:
    """Reduces a picture to its perceptual hash and its miniature."""
    bilinear = Image.Resampling.BILINEAR
    grey = np.asarray(Image.fromarray(grey_levels(pixels)).resize((SIDE, SIDE), bilinear))
    # Rows go first, as in the stored sketches: each pass rounds.
    rows = Image.fromarray(pixels).resize((pixels.shape[1], COLOUR_SIDE), bilinear)
    colour = rows.resize((COLOUR_SIDE, COLOUR_SIDE), bilinear).convert("YCbCr")
    # Above 0, or rounding would decide the frequencies that a flat or symmetric picture lacks.
    bits = np.packbits(_COSINES @ grey @ _COSINES.T > SIDE)
    return Sketch(int(bits.view("<i8")[0]), grey.tobytes() + np.asarray(colour)[..., 1:].tobytes())


def candidate_pairs(hashes: NDArray[np.int64]) -> Rows:
    """Finds pairs of rows (m, 2) whose hashes are close.

    Sorted with their bits shuffled, close hashes are neighbours in some of the orders.
    Unlike buckets, that bounds the pairs of an image however many flat pictures share its hash.
    """
    count, chance = len(hashes), np.random.default_rng(0)
    unsigned = hashes.view(np.uint64)
    bits = np.unpackbits(hashes.view(np.uint8)).reshape(count, 64)
    found = []
    for _ in range(_ORDERS):
        keys = np.packbits(bits.take(chance.permutation(64), axis=1)).view(">u8").astype(np.uint64)
        shuffled = chance.permutation(count)  # Equal hashes meet other neighbours each time.
        order = shuffled[np.argsort(keys[shuffled], kind="stable")]
        ordered = unsigned[order]
        for step in range(1, _WINDOW + 1):
            close = np.bitwise_count(ordered[:-step] ^ ordered[step:]) <= MOST_DIFFERING_BITS
            a, b = order[:-step][close], order[step:][close]
            found.append(np.minimum(a, b) * count + np.maximum(a, b))
    codes = np.sort(np.concatenate(found))
    return np.stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], max(count, 1)), axis=1)


def families(pairs: Rows, miniatures: Miniatures, sizes: Rows) -> list[Rows]:
    """Finds sets of rows that look alike, and so may hold copies. `sizes` (n, 2) are widths and heights.

    A crowd is cut up by brightness, which copies share, so that the work for one image is bounded.
    """
    from scipy.sparse import coo_array, csgraph  # slow to import, and the decoders only sketch

    links = pairs[look_alike(pairs[:, 0], pairs[:, 1], miniatures, sizes)]
    if not len(links):
        return []
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(len(sizes), len(sizes)))
    linked = np.unique(links)
    labels = csgraph.connected_components(graph, directed=False)[1][linked]
    order = np.lexsort((miniatures.sum(axis=1)[linked], labels))
    crowds = np.split(linked[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return [part for crowd in crowds for part in np.array_split(crowd, -(-len(crowd) // LARGEST_FAMILY))]


def look_alike(rows: Rows, others: Rows, miniatures: Miniatures, sizes: Rows) -> NDArray[np.bool_]:
    """Tells for each pair of rows whether their proportions and miniatures agree."""
    same = np.empty(len(rows), bool)
    for start in range(0, len(rows), _CHUNK):
        a, b = rows[start : start + _CHUNK], others[start : start + _CHUNK]
        (width, height), (other_width, other_height) = sizes[a].T, sizes[b].T
        # Resizing rounds a side by up to a pixel.
        slack = 0.005 + 1 / np.minimum(sizes[a], sizes[b]).min(axis=1)
        alike = np.abs(np.log(width * other_height / (height * other_width))) <= slack
        alike[alike] = look_the_same(miniatures, a[alike], b[alike])
        same[start : start + _CHUNK] = alike
    return same


def look_the_same(miniatures: Miniatures, rows: Rows, others: Rows) -> NDArray[np.bool_]:
    """Compares the miniatures of each pair of rows. Colour goes first: it rules out most, and cheaply."""
    grey, chroma = miniatures[:, : SIDE**2], miniatures[:, SIDE**2 :]
    shift = np.abs(np.subtract(chroma[rows], chroma[others], dtype=np.int16))
    same: NDArray[np.bool_] = shift.max(axis=1) <= CHROMA_TOLERANCE
    squares = np.square(np.subtract(grey[rows[same]], grey[others[same]], dtype=np.float32))
    close = squares.mean(axis=1) <= OVERALL_TOLERANCE**2
    # Two products on white may differ only in a print or a strap, which the overall error hides.
    patches = squares[close].reshape(-1, SIDE // _PATCH, _PATCH, SIDE // _PATCH, _PATCH).mean(axis=(2, 4))
    close[close] = (patches <= PATCH_TOLERANCE**2).all(axis=(1, 2))
    same[same] = close
    return same
