"""What a descriptor is, and the table of those that exist."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import Scaling
from likewise.features.descriptors.ccv import CCV
from likewise.features.descriptors.facet import FACET
from likewise.features.descriptors.haralick import HARALICK
from likewise.features.descriptors.histogram import HISTOGRAM
from likewise.features.descriptors.hog import HOG
from likewise.features.descriptors.neural.dinov2 import DINOV2, DINOV2_FAST
from likewise.features.descriptors.neural.siglip import SIGLIP, SIGLIP2
from likewise.features.descriptors.own import OwnDescriptor
from likewise.features.errors import UnknownDescriptor


class Descriptor(Protocol):
    """A named function from a picture to a vector."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """The length of a raw vector."""

    @property
    def fingerprint(self) -> str:
        """Identifies the computation. Raw vectors are comparable only if it is equal."""

    @property
    def components(self) -> int:
        """How many dimensions its own PCA keeps."""

    @property
    def joint_components(self) -> int:
        """How many dimensions the joint PCA of a lens with this descriptor keeps at least."""

    @property
    def side(self) -> int:
        """The longest side, in pixels, of the pictures that it reads."""

    @property
    def weight(self) -> float:
        """How much its block counts beside others before any learning."""

    @property
    def scaling(self) -> Scaling: ...

    def describe(self, pictures: Sequence[Pixels]) -> NDArray[np.float32]:
        """Returns finite raw vectors of shape (len(pictures), size). Threads may call it at once."""


NEURAL = MappingProxyType({model.name: model for model in (DINOV2, DINOV2_FAST, SIGLIP, SIGLIP2)})
DESCRIPTORS: Mapping[str, Descriptor] = MappingProxyType(
    {"ccv": CCV, "histogram": HISTOGRAM, "haralick": HARALICK, "hog": HOG, **NEURAL, "facet": FACET}
)

DEFAULT_DESCRIPTORS = ("ccv", "histogram", "haralick", "hog")
# The networks are nearly blind to colour, which the classical two bring.
NEURAL_LENS = ("dinov2", "siglip", "ccv", "histogram")
OBJECTS_LENS = ("dinov2-fast", "ccv", "histogram")


def descriptor_named(name: str) -> Descriptor:
    if name not in DESCRIPTORS:
        raise UnknownDescriptor(f"unknown descriptor {name!r}: choose from {', '.join(DESCRIPTORS)}")
    return DESCRIPTORS[name]


def treatment_of(name: str, size: int) -> Descriptor:
    """Gives a descriptor that says how to project and weigh such vectors, be they ours or the user's."""
    return DESCRIPTORS.get(name) or OwnDescriptor(name, size)
