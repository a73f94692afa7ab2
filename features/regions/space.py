"""The space in which a library's regions are compared: their principal axes, partly whitened."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.features.descriptors.neural.dinov2 import WIDTH
from likewise.features.regions.codes import Floats, Regions, colours_in, seen_in, unit

AXES = 160
_WHITENING = 0.25  # Each axis is divided by this power of its variance.
_COLOURS = np.float32(0.15**0.5)  # Their cosine counts 0.15 beside that of what the network sees.
_PRIOR = 200  # Unrelated regions, as if seen before. They keep a library of a few pictures sensible.


@dataclass(frozen=True, eq=False)
class Space:
    """A point has `AXES` numbers of unit length, and then the colours. Points are compared by products."""

    axes: Floats  # (WIDTH, AXES)
    centre: Floats  # along the axes
    length: float  # of a typical region along them, from the centre

    @classmethod
    def fit(cls, sample: Regions) -> Self:
        seen = seen_in(sample.ravel())
        mean = seen.sum(axis=0) / (len(seen) + _PRIOR)
        seen -= mean
        scatter = (seen.T @ seen).astype(np.float64) + _PRIOR / WIDTH * np.eye(WIDTH)
        variances, axes = np.linalg.eigh(scatter / (len(seen) + _PRIOR))
        scaled = (axes * variances**-_WHITENING)[:, -AXES:].astype(np.float32)
        return cls(scaled, mean @ scaled, float((variances[-AXES:] ** (1 - 2 * _WHITENING)).sum() ** 0.5))

    def of_regions(self, regions: Regions) -> Floats:
        flat = regions.ravel()
        points = self._points(seen_in(flat), colours_in(flat))
        return points.reshape(*regions.shape, points.shape[1])

    def of_things(self, vectors: Floats) -> Floats:
        return self._points(vectors[:, :WIDTH], vectors[:, WIDTH:])

    def unprojected(self, direction: Floats) -> tuple[Floats, Floats]:
        """Gives weights for what is seen in a region and for its colours, which order about as it does."""
        return self.axes @ direction[:AXES] / np.float32(self.length), _COLOURS * direction[AXES:]

    def roughly(self, regions: Regions, direction: Floats) -> Floats:
        """Scores what is seen in regions, as if all were of the typical length. That takes no projection."""
        scores: Floats = seen_in(regions) @ self.unprojected(direction)[0]
        return scores - self.centre @ direction[:AXES] / np.float32(self.length)

    @staticmethod
    def best_score(direction: Floats) -> float:
        """Gives the product with a direction that no region can exceed."""
        return float(np.linalg.norm(direction[:AXES]) + _COLOURS * np.linalg.norm(direction[AXES:]))

    def _points(self, seen: Floats, colours: Floats) -> Floats:
        return np.hstack([unit(seen @ self.axes - self.centre), _COLOURS * colours])
