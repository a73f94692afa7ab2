"""Finding possible copies among many sketches, without comparing all pairs."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .sketches import Miniatures, look_the_same

Rows = NDArray[np.int64]

MOST_DIFFERING_BITS = 6
LARGEST_FAMILY = 2_048
_ORDERS = 24
_WINDOW = 4
_CHUNK = 4_096


def candidate_pairs(hashes: NDArray[np.int64]) -> Rows:
    """Pairs of rows (m, 2) whose hashes are close.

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
    """Sets of rows that look alike, and so may hold copies. `sizes` (n, 2) are widths and heights.

    A crowd is cut up by brightness, which copies share, so that the work for one image is bounded.
    """
    links = pairs[look_alike(pairs[:, 0], pairs[:, 1], miniatures, sizes)]
    if not len(links):
        return []
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(len(sizes), len(sizes)))
    linked = np.unique(links)
    labels = connected_components(graph, directed=False)[1][linked]
    order = np.lexsort((miniatures.sum(axis=1)[linked], labels))
    crowds = np.split(linked[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return [part for crowd in crowds for part in np.array_split(crowd, -(-len(crowd) // LARGEST_FAMILY))]


def look_alike(rows: Rows, others: Rows, miniatures: Miniatures, sizes: Rows) -> NDArray[np.bool_]:
    """For each pair of rows, whether their proportions and miniatures agree."""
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
