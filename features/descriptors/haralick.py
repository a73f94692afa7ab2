"""Haralick's texture statistics of grey-level co-occurrence matrices.

Haralick, Shanmugam and Dinstein, "Textural features for image classification", IEEE Trans. SMC 3(6), 1973.
"""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import grey_levels
from likewise.features.descriptors.jit import kernel

Doubles = NDArray[np.float64]

LEVELS = 32
DISTANCES = (1, 3, 5, 7, 11)
STATISTICS = 13


def haralick_features(pixels: Pixels) -> Doubles:
    """Computes the 13 statistics at each distance in turn."""
    return statistics(cooccurrences(grey_levels(pixels) // (256 // LEVELS), DISTANCES)).ravel()


def cooccurrences(levels: NDArray[np.uint8], distances: tuple[int, ...]) -> Doubles:
    """Returns, for each distance, the mean of the four directions' symmetric, normalised matrices."""
    (height, width), margin = levels.shape, max(distances)
    # Beyond the edges lies one more level, whose pairs are dropped.
    framed = np.full((height + margin, width + 2 * margin), LEVELS, np.uint8)
    framed[:height, margin:-margin] = levels
    counts = np.zeros((len(distances), LEVELS, 4, LEVELS + 1), np.uint32)
    weights = np.zeros((len(distances), 1, 1, 4))
    for index, straight in enumerate(distances):
        diagonal = round(straight / 2**0.5)
        _count_pairs(framed, margin, straight, diagonal, counts[index].ravel())
        for direction, (down, across) in enumerate(
            [(0, straight), (diagonal, diagonal), (straight, 0), (diagonal, diagonal)]
        ):
            weights[index, 0, 0, direction] = 1 / max((height - down) * (width - across), 1)
    matrices: Doubles = (weights @ counts)[:, :, 0, :LEVELS]
    for distance, matrix in zip(distances, matrices, strict=True):
        if distance >= max(height, width) and not matrix.any():
            # In a picture too small for any step, each pixel is its own neighbour.
            np.fill_diagonal(matrix, np.bincount(levels.ravel(), minlength=LEVELS))
    matrices = matrices + matrices.transpose(0, 2, 1)
    matrices /= matrices.sum(axis=(1, 2), keepdims=True)
    return matrices


def statistics(matrices: Doubles) -> Doubles:
    """Computes the paper's f1 to f13 for symmetric matrices of shape (n, levels, levels), as (n, 13).

    Levels count from 0 and logarithms are natural. f7 is taken about f6: the paper's f8 is a misprint.
    """
    count, levels, _ = matrices.shape
    distributions = np.zeros((3, count, 2 * levels))
    _fill_distributions(np.ascontiguousarray(matrices), distributions)
    joint, k = matrices.reshape(count, -1), np.arange(2.0 * levels)
    mean, _, mean_difference = distributions @ k
    square, sum_square, contrast = distributions @ (k * k)
    entropy, (marginal_entropy, sum_entropy, difference_entropy) = _entropy(joint), _entropy(distributions)
    variance = square - mean * mean
    information = np.maximum(2 * marginal_entropy - entropy, 0)  # HXY1 = HXY2 = 2 HX, by symmetry
    columns = [
        np.vecdot(joint, joint),  # angular second moment
        contrast,
        1 - contrast / np.maximum(2 * variance, 1e-12),  # correlation: 1 for a flat picture
        variance,
        distributions[2] @ (1 / (1 + k * k)),  # inverse difference moment
        2 * mean,  # sum average
        sum_square - 4 * mean * mean,  # sum variance
        sum_entropy,
        entropy,
        contrast - mean_difference * mean_difference,  # difference variance
        difference_entropy,
        -information / np.maximum(marginal_entropy, 1e-12),
        np.sqrt(1 - np.exp(-2 * information)),
    ]
    return np.array(columns).T


def _entropy(distributions: Doubles) -> Doubles:
    return np.asarray(-np.vecdot(distributions, np.log(np.maximum(distributions, 1e-30))))


@kernel("void(uint8[:, ::1], int64, int64, int64, uint32[::1])")
def _count_pairs(
    framed: NDArray[np.uint8], margin: int, straight: int, diagonal: int, counts: NDArray[np.uint32]
) -> None:
    """Adds to `counts`, flattened from (level, direction, neighbour's level) for its constant strides."""
    for y in range(len(framed) - margin):
        here, below, aslant = framed[y, margin:-margin], framed[y + straight], framed[y + diagonal]
        right, down = framed[y, margin + straight :], below[margin:]
        down_right, down_left = aslant[margin + diagonal :], aslant[margin - diagonal :]
        # All four directions in turn: in a flat area, one counter would wait for its own last increment.
        for x in range(len(here)):
            row = here[x] * 4 * (LEVELS + 1)
            counts[row + right[x]] += 1
            counts[row + down_right[x] + (LEVELS + 1)] += 1
            counts[row + down[x] + 2 * (LEVELS + 1)] += 1
            counts[row + down_left[x] + 3 * (LEVELS + 1)] += 1


@kernel("void(float64[:, :, ::1], float64[:, :, ::1])")
def _fill_distributions(matrices: Doubles, distributions: Doubles) -> None:
    """Sums each matrix into the distributions of i, of i + j and of |i - j|."""
    count, levels, _ = matrices.shape
    for matrix in range(count):
        for i in range(levels):
            for j in range(levels):
                distributions[0, matrix, j] += matrices[matrix, i, j]
                distributions[1, matrix, i + j] += matrices[matrix, i, j]
                distributions[2, matrix, abs(i - j)] += matrices[matrix, i, j]


HARALICK = ClassicalDescriptor(
    name="haralick",
    size=STATISTICS * len(DISTANCES),
    components=40,
    weight=0.6,
    scaling=Scaling.STANDARDISE,
    function=haralick_features,
    settings=(LEVELS, DISTANCES),
)
