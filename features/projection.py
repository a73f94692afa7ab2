"""Turns raw vectors into blocks of equal variance: scaling, then one PCA for each descriptor.

Each block leaves with a total variance of 1. Weighing the blocks is left to the metric.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from likewise.features.descriptors.base import Scaling
from likewise.features.descriptors.registry import Descriptor, treatment_of

Vectors = NDArray[np.float32]

# Below this fraction of the largest variance, an axis is float32 rounding noise.
_NOISE_FRACTION = 1e-6
# A few pictures can agree by chance, or be copies. Dividing by that spread would let one statistic or
# block drown the rest, so no spread is less than if one picture were off by this fraction of the mean.
_LEAST_DEVIATION = 0.25


@dataclass(frozen=True, eq=False)
class BlockProjection:
    """Projects one descriptor. `matrix` holds the standardisation, the principal axes and the scale."""

    scaling: Scaling
    mean: Vectors
    matrix: Vectors

    @classmethod
    def fit(cls, descriptor: Descriptor, raw: Vectors) -> Self:
        values = _rooted(raw, descriptor.scaling)
        rows = max(len(values), 1)
        mean = (values.sum(axis=0, dtype=np.float64) / rows).astype(np.float32)
        centred = values - mean
        spread = np.ones_like(mean)
        if descriptor.scaling is Scaling.STANDARDISE:
            spread = np.maximum(np.linalg.norm(centred, axis=0), _LEAST_DEVIATION * abs(mean)) / rows**0.5
            spread[spread < 1e-6] = 1
            centred /= spread
        axes = principal_axes(centred, descriptor.components).astype(np.float32)
        least = _LEAST_DEVIATION * np.linalg.norm(mean / spread)
        deviation = float(max(np.linalg.norm(centred @ axes), least)) / rows**0.5
        if deviation == 0:  # Nothing to go by: assume unit vectors, or unit variance in each statistic.
            deviation = descriptor.size**0.5 if descriptor.scaling is Scaling.STANDARDISE else 1.0
        return cls(descriptor.scaling, mean, axes / (spread[:, None] * deviation))

    def transform(self, raw: Vectors) -> Vectors:
        return (_rooted(raw, self.scaling) - self.mean) @ self.matrix


@dataclass(frozen=True, eq=False)
class Projection:
    """Projects each descriptor's raw vectors, and lays the blocks side by side."""

    blocks: Mapping[str, BlockProjection]

    @classmethod
    def fit(cls, raw: Mapping[str, Vectors]) -> Self:
        """Fits to arrays of shape (n, size), for any n ≥ 0, by descriptor name and in block order."""
        return cls({name: BlockProjection.fit(treatment_of(name, v.shape[1]), v) for name, v in raw.items()})

    @classmethod
    def unchanged(cls, descriptor: Descriptor) -> Self:
        """Leaves one descriptor's raw vectors as they are."""
        identity = np.eye(descriptor.size, dtype=np.float32)
        return cls({descriptor.name: BlockProjection(Scaling.NONE, np.zeros_like(identity[0]), identity)})

    @property
    def sizes(self) -> dict[str, int]:
        """Returns the number of columns of each block, in order."""
        return {name: block.matrix.shape[1] for name, block in self.blocks.items()}

    @property
    def raw_sizes(self) -> dict[str, int]:
        return {name: len(block.mean) for name, block in self.blocks.items()}

    def transform(self, raw: Mapping[str, Vectors]) -> Vectors:
        """Returns the blocks side by side, of shape (n, sum of sizes)."""
        return np.hstack([block.transform(raw[name]) for name, block in self.blocks.items()])

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Returns all that `from_arrays` needs, as plain numeric arrays whose order does not matter."""
        arrays: dict[str, NDArray[Any]] = {}
        for position, (name, block) in enumerate(self.blocks.items()):
            arrays[f"{name}.position"] = np.array([position])
            arrays[f"{name}.scaling"] = np.array([block.scaling.value])
            arrays[f"{name}.mean"] = block.mean
            arrays[f"{name}.matrix"] = block.matrix
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        names = [key.removesuffix(".position") for key in arrays if key.endswith(".position")]
        blocks = {}
        for name in sorted(names, key=lambda name: arrays[f"{name}.position"].item()):
            scaling = Scaling(arrays[f"{name}.scaling"].item())
            blocks[name] = BlockProjection(scaling, arrays[f"{name}.mean"], arrays[f"{name}.matrix"])
        return cls(blocks)


def principal_axes(centred: NDArray[np.float32], count: int) -> NDArray[np.float64]:
    """Returns orthonormal columns of shape (size, count), by falling variance.

    Where the rows span fewer directions, seeded random ones follow, so that later rows which differ
    only outside that span still land apart.
    """
    axes = _spanned_axes(centred, count)
    if axes.shape[1] < count:
        filler = np.random.default_rng(0).standard_normal((len(axes), count - axes.shape[1]))
        axes = np.linalg.qr(np.hstack([axes, filler])).Q.astype(np.float64)
    # An eigenvector's sign is up to the linear algebra library: fix it.
    signs: NDArray[np.float64] = np.sign(axes[abs(axes).argmax(axis=0), np.arange(count)])
    return axes * signs


def _spanned_axes(centred: NDArray[np.float32], count: int) -> NDArray[np.float64]:
    from scipy.linalg import eigh  # slow to import, and most commands fit nothing

    rows, size = centred.shape
    if not centred.any():
        return np.empty((size, 0))
    # The Gram matrix has the scatter matrix's eigenvalues, and is the smaller one for few rows.
    square = centred @ centred.T if rows < size else centred.T @ centred
    values, vectors = eigh(square, driver="evd")
    leading = np.flatnonzero(values > _NOISE_FRACTION * values[-1])[::-1][:count]
    axes: NDArray[np.float64] = vectors[:, leading].astype(np.float64)
    if rows < size:
        axes = centred.T @ axes
    axes /= np.linalg.norm(axes, axis=0)
    return axes


def _rooted(raw: Vectors, scaling: Scaling) -> Vectors:
    values = np.asarray(raw, dtype=np.float32)
    return np.sqrt(values) if scaling is Scaling.SQUARE_ROOT else values
