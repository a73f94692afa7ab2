"""Divides a picture into regions, by Ward's clustering of the tokens of one pass of the network."""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.regions.cells import colours_of, tokens_of
from likewise.features.regions.codes import CELLS, COUNT, Regions, encoded, spread, unit

SCENE = 0.2
"""How much of the picture's mean is taken off a region. Every token also tells of the scene around it."""

# Neighbours within one region's grid, and none between two grids.
_NEIGHBOURS = np.pad(np.ones((1, 3, 3), np.bool_), ((1, 1), (0, 0), (0, 0)))


def regions_of(pixels: Pixels) -> Regions:
    """Gives `COUNT` regions. Raises `ModelUnavailable`."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    tokens = tokens_of(pixels)
    # A matrix product would wake BLAS's threads, which then spin beside the network.
    cosines = np.einsum("ik,jk->ij", tokens, tokens)[np.triu_indices(len(tokens), 1)]
    labels = fcluster(linkage(np.sqrt(2 * (1 - cosines).clip(0)), "ward"), COUNT, "maxclust")
    # Equal tokens may leave fewer clusters, and then some are there twice.
    members = labels == np.resize(np.unique(labels), COUNT)[:, None]
    seen = unit(np.einsum("ij,jk->ik", members.astype(np.float32), tokens))
    colours = np.sqrt(np.einsum("ij,jk->ik", members.astype(np.float32), colours_of(pixels)))
    return encoded(spread(unit(seen - SCENE * seen.mean(axis=0))), unit(colours), _boxes(members))


def _boxes(members: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Bounds each region's largest connected piece, in cells: a cluster may hold two things of a kind."""
    from scipy.ndimage import find_objects, label

    pieces = label(members.reshape(-1, CELLS, CELLS), _NEIGHBOURS)[0]
    sizes, places = np.bincount(pieces.ravel())[1:], find_objects(pieces)
    boxes = np.empty((len(members), 4), np.int64)
    for piece in np.argsort(sizes, kind="stable"):
        region, down, across = places[piece]
        boxes[region.start] = across.start, down.start, across.stop, down.stop
    return boxes
