"""What descriptors have in common: their scaling, and the form of the classical ones."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import SIDE, Pixels, checked_pixels


class Scaling(IntEnum):
    """How raw vectors are scaled before PCA. Stored projections hold these numbers."""

    NONE = 0
    # For histograms: Euclidean distance becomes Hellinger's, and large bins stop drowning small ones.
    SQUARE_ROOT = 1
    # For statistics in unrelated units.
    STANDARDISE = 2


@dataclass(frozen=True)
class ClassicalDescriptor:
    """A descriptor that a plain function computes.

    `settings` holds every constant that shapes the vector. Raise `revision` when the code changes it.
    """

    name: str
    size: int
    components: int
    weight: float
    scaling: Scaling
    function: Callable[[Pixels], NDArray[np.floating]]
    settings: tuple[object, ...]
    revision: int
    joint_components: int = 60
    side: int = SIDE

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.size, self.settings, self.revision)).encode()).hexdigest()
        return f"{self.name}-{digest[:8]}"

    def describe(self, pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        vectors = np.empty((len(pictures), self.size), np.float32)
        for row, pixels in enumerate(pictures):
            vectors[row] = self.function(checked_pixels(pixels))
        return vectors
