"""Turns raw vectors into blocks of equal variance: scaling, then one PCA for each descriptor.

Each block leaves with a total variance of 1. Weighing the blocks is left to the metric. The user's own
vectors may have any origin and any unit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from likewise.features.descriptors.base import Descriptor, Scaling
from likewise.features.descriptors.own import OwnDescriptor
from likewise.features.descriptors.registry import treatment_of

Vectors = NDArray[np.float32]

# Below this fraction of the largest variance, an axis is float32 rounding noise.
_NOISE_FRACTION = 1e-6
# A few pictures can agree by chance, or be copies. Dividing by that spread would let one statistic or
# block drown the rest, so no spread is less than if one picture were off by this fraction of the mean.
_LEAST_DEVIATION = 0.25
# These keep the user's vectors within single precision, however far apart their sizes are.
_LEAST_UNIT, _FARTHEST = 1e-20, 1e9


@dataclass(frozen=True, eq=False)
class BlockProjection:
    """Projects one descriptor. `matrix` holds the standardisation, the principal axes and the scale.

    A `matrix` of one dimension stands for the diagonal one with those entries.
    """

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
        least = _LEAST_DEVIATION * np.linalg.norm(mean / spread)
        if isinstance(descriptor, OwnDescriptor):
            spread *= _unit(centred, mean)
            centred, least = centred / spread, 0.0
        axes = principal_axes(centred, descriptor.components).astype(np.float32)
        deviation = float(max(np.linalg.norm(centred @ axes), least)) / rows**0.5
        if deviation == 0:  # Nothing to go by: assume unit vectors, or unit variance in each statistic.
            deviation = descriptor.size**0.5 if descriptor.scaling is Scaling.STANDARDISE else 1.0
        return cls(descriptor.scaling, mean, axes / np.maximum(spread[:, None] * deviation, _LEAST_UNIT))

    @classmethod
    def keeping_distances(cls, descriptor: Descriptor, raw: Vectors) -> Self:
        """Only shifts and scales. It goes by medians, so that an outlier costs the rest no digits."""
        centre = np.median(raw, axis=0) if len(raw) else np.zeros(raw.shape[1], np.float32)
        scale = descriptor.weight / _unit(raw - centre, centre, np.median)
        return cls(Scaling.NONE, centre, np.full_like(centre, scale))

    def transform(self, raw: Vectors) -> Vectors:
        centred = _rooted(raw, self.scaling) - self.mean
        projected = centred * self.matrix if self.matrix.ndim == 1 else centred @ self.matrix
        return np.clip(projected, -_FARTHEST, _FARTHEST, out=projected)


@dataclass(frozen=True, eq=False)
class Projection:
    """Projects each descriptor's raw vectors, and lays the blocks side by side."""

    blocks: Mapping[str, BlockProjection]

    @classmethod
    def fit(cls, raw: Mapping[str, Vectors]) -> Self:
        """Fits to arrays of shape (n, size), for any n ≥ 0, by descriptor name and in block order."""
        return cls({name: BlockProjection.fit(treatment_of(name, v.shape[1]), v) for name, v in raw.items()})

    @classmethod
    def keeping_distances(cls, raw: Mapping[str, Vectors]) -> Self:
        """Weighs the blocks, and drops no axis: within a block, all distances keep their ratios."""
        fit = BlockProjection.keeping_distances
        return cls({name: fit(treatment_of(name, v.shape[1]), v) for name, v in raw.items()})

    @classmethod
    def unchanged(cls, descriptor: Descriptor) -> Self:
        """Leaves one descriptor's raw vectors as they are."""
        identity = np.eye(descriptor.size, dtype=np.float32)
        return cls({descriptor.name: BlockProjection(Scaling.NONE, np.zeros_like(identity[0]), identity)})

    @property
    def sizes(self) -> dict[str, int]:
        """Returns the number of columns of each block, in order."""
        return {name: block.matrix.shape[-1] for name, block in self.blocks.items()}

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


def _unit(centred: Vectors, centre: Vectors, typical: Callable[[Any], Any] = np.max) -> float:
    """Measures how far rows lie from their centre, or if none does, how far that lies from zero."""
    lengths = np.linalg.norm(centred.astype(np.float64), axis=1)
    unit = typical(lengths[lengths > 0]) if lengths.any() else np.linalg.norm(centre.astype(np.float64))
    return max(float(unit) or 1.0, _LEAST_UNIT)


def _rooted(raw: Vectors, scaling: Scaling) -> Vectors:
    values = np.asarray(raw, dtype=np.float32)
    return np.sqrt(values) if scaling is Scaling.SQUARE_ROOT else values
