"""What a descriptor is, and the form of the classical ones."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import SIDE, Pixels, checked_pixels

Aspect = Literal["subject", "colour", "pattern", "shape"]
"""One way in which pictures can be alike."""


class Scaling(IntEnum):
    """How raw vectors are scaled before PCA. Stored projections hold these numbers."""

    NONE = 0
    # For histograms: Euclidean distance becomes Hellinger's, and large bins stop drowning small ones.
    SQUARE_ROOT = 1
    # For statistics in unrelated units.
    STANDARDISE = 2


@dataclass(frozen=True, kw_only=True)
class Descriptor(ABC):
    """A named function from a picture to a vector."""

    name: str
    size: int  # the length of a raw vector
    components: int  # how many dimensions its own PCA keeps
    weight: float  # how much its block counts beside others before any learning
    joint_components: int = 60  # how many dimensions the joint PCA of a lens with it keeps at least
    aspect: Aspect | None = None  # what it mostly sees, if that is one thing
    scaling: Scaling = Scaling.NONE
    side: int = SIDE  # the longest side, in pixels, of the pictures that it reads

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Identifies the computation. Raw vectors are comparable only if it is equal."""

    @abstractmethod
    def describe(self, pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        """Returns finite raw vectors of shape (len(pictures), size). Threads may call it at once."""


@dataclass(frozen=True, kw_only=True)
class ClassicalDescriptor(Descriptor):
    """A descriptor that a plain function computes."""

    function: Callable[[Pixels], NDArray[np.floating]]
    settings: tuple[object, ...]  # every constant that shapes the vector
    revision: int = 1  # Raise it when the code changes the vector.

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.size, self.settings, self.revision)).encode()).hexdigest()
        return f"{self.name}-{digest[:8]}"

    def describe(self, pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        vectors = np.empty((len(pictures), self.size), np.float32)
        for row, pixels in enumerate(pictures):
            vectors[row] = self.function(checked_pixels(pixels))
        return vectors
