"""Haralick's texture statistics of grey-level co-occurrence matrices.

Haralick, Shanmugam and Dinstein, "Textural features for image classification", IEEE Trans. SMC 3(6), 1973.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from likewise.features.compilation import kernel
from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import grey_levels

LEVELS = 32

_CELLS = LEVELS * (LEVELS + 1)


def cooccurrences(levels: NDArray[np.uint8], distances: tuple[int, ...]) -> NDArray[np.float64]:
    """For each distance, the mean of the four directions' symmetric, normalised matrices."""
    (height, width), margin = levels.shape, max(distances)
    # Beyond the edges lies one more level, whose pairs are dropped. The margin serves both sides of a row.
    framed = np.full((height + margin + 1, width + margin), LEVELS, np.uint8)
    framed[:height, :width] = levels
    counts = np.empty((4, LEVELS, LEVELS + 1), np.uint32)
    shares = np.zeros((len(distances), LEVELS, LEVELS))
    for distance, matrix in zip(distances, shares, strict=True):
        _add_pair_shares(
            framed, height, width, width + margin, distance, round(distance / 2**0.5), counts, matrix
        )
        if distance >= max(height, width) and not matrix.any():
            # In a picture too small for any step, each pixel is its own neighbour.
            np.fill_diagonal(matrix, np.bincount(levels.ravel(), minlength=LEVELS))
    shares = shares + shares.transpose(0, 2, 1)
    shares /= shares.sum(axis=(1, 2), keepdims=True)
    return shares


@kernel
def _add_pair_shares(
    levels: NDArray[np.uint8],
    height: int,
    width: int,
    stride: int,
    straight: int,
    diagonal: int,
    counts: NDArray[np.uint32],
    shares: NDArray[np.float64],
) -> None:
    for cell in range(4 * _CELLS):
        counts[cell] = 0
    # All four directions in turn: in a flat area, one counter would wait for its own last increment.
    for y in range(height):
        for at in range(y * stride, y * stride + width):
            row = levels[at] * (LEVELS + 1)
            counts[row + levels[at + straight]] += 1
            counts[row + levels[at + diagonal * (stride + 1)] + _CELLS] += 1
            counts[row + levels[at + straight * stride] + 2 * _CELLS] += 1
            counts[row + levels[at + diagonal * (stride - 1)] + 3 * _CELLS] += 1
    for direction in range(4):
        down = diagonal if direction % 2 else straight * (direction == 2)
        across = diagonal if direction % 2 else straight * (direction == 0)
        if down < height and across < width:
            share = 1 / ((height - down) * (width - across))
            for i in range(LEVELS):
                for j in range(LEVELS):
                    shares[i * LEVELS + j] += share * counts[direction * _CELLS + i * (LEVELS + 1) + j]


Doubles: TypeAlias = NDArray[np.float64]

DISTANCES = (1, 3, 5, 7, 11)
STATISTICS = 13


def haralick_features(pixels: Pixels) -> NDArray[np.float64]:
    """The 13 statistics at each distance in turn."""
    return statistics(cooccurrences(grey_levels(pixels) // (256 // LEVELS), DISTANCES)).ravel()


def statistics(matrices: NDArray[np.float64]) -> NDArray[np.float64]:
    """The paper's f1 to f13 for symmetric matrices of shape (n, levels, levels), as (n, 13).

    Levels count from 0 and logarithms are natural. f7 is taken about f6: the paper's f8 is a misprint.
    """
    count, levels, _ = matrices.shape
    # In each row, one after another: the matrix, its marginal, and the shares of the sums and differences.
    shares = np.zeros((count, levels * levels + 4 * levels))
    _fill_distributions(np.ascontiguousarray(matrices), count, levels, shares)
    logarithms, table = np.log(np.maximum(shares, 1e-30)), np.empty((count, STATISTICS))
    _fill_statistics(shares, logarithms, count, levels, table)
    table[:, 12] = np.sqrt(1 - np.exp(-2 * table[:, 12]))
    return table


@kernel
def _fill_distributions(matrices: Doubles, count: int, levels: int, shares: Doubles) -> None:
    for matrix in range(count):
        joint = matrix * levels * (levels + 4)
        marginal = joint + levels * levels
        for i in range(levels):
            total = 0.0
            for j in range(levels):
                share = matrices[(matrix * levels + i) * levels + j]
                total += share
                shares[joint + i * levels + j] = share
                shares[marginal + levels + i + j] += share
                shares[marginal + 3 * levels + abs(i - j)] += share
            shares[marginal + i] = total


@kernel
def _fill_statistics(shares: Doubles, logarithms: Doubles, count: int, levels: int, table: Doubles) -> None:
    """Leaves the mutual information in the place of f13."""
    for matrix in range(count):
        joint, f = matrix * levels * (levels + 4), matrix * STATISTICS - 1
        marginal = joint + levels * levels
        energy = entropy = marginal_entropy = sum_entropy = difference_entropy = 0.0
        mean = square = sum_square = mean_difference = contrast = homogeneity = 0.0
        for cell in range(joint, marginal):
            energy += shares[cell] * shares[cell]
            entropy -= shares[cell] * logarithms[cell]
        for k in range(2 * levels):
            sum_square += shares[marginal + levels + k] * k * k
            sum_entropy -= shares[marginal + levels + k] * logarithms[marginal + levels + k]
        for k in range(levels):
            share, difference = shares[marginal + k], shares[marginal + 3 * levels + k]
            mean += share * k
            square += share * k * k
            marginal_entropy -= share * logarithms[marginal + k]
            mean_difference += difference * k
            contrast += difference * k * k
            homogeneity += difference / (1 + k * k)
            difference_entropy -= difference * logarithms[marginal + 3 * levels + k]
        variance = square - mean * mean
        information = max(2 * marginal_entropy - entropy, 0.0)  # HXY1 = HXY2 = 2 HX, by symmetry
        table[f + 1] = energy  # angular second moment
        table[f + 2] = contrast
        table[f + 3] = 1 - contrast / max(2 * variance, 1e-12)  # correlation: 1 for a flat picture
        table[f + 4] = variance
        table[f + 5] = homogeneity  # inverse difference moment
        table[f + 6] = 2 * mean  # sum average
        table[f + 7] = sum_square - 4 * mean * mean  # sum variance
        table[f + 8] = sum_entropy
        table[f + 9] = entropy
        table[f + 10] = contrast - mean_difference * mean_difference  # difference variance
        table[f + 11] = difference_entropy
        table[f + 12] = -information / max(marginal_entropy, 1e-12)
        table[f + 13] = information


HARALICK = ClassicalDescriptor(
    name="haralick",
    size=STATISTICS * len(DISTANCES),
    components=40,
    weight=0.6,
    scaling=Scaling.STANDARDISE,
    function=haralick_features,
    settings=(LEVELS, DISTANCES),
    revision=1,
)
