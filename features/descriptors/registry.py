"""The table of descriptors."""

from collections.abc import Collection, Mapping
from types import MappingProxyType

from likewise.features.descriptors.base import Aspect, Descriptor
from likewise.features.descriptors.ccv import CCV
from likewise.features.descriptors.facet import FACET
from likewise.features.descriptors.haralick import HARALICK
from likewise.features.descriptors.histogram import HISTOGRAM
from likewise.features.descriptors.hog import HOG
from likewise.features.descriptors.neural.dinov2 import DINOV2, DINOV2_FAST
from likewise.features.descriptors.neural.siglip import SIGLIP, SIGLIP2
from likewise.features.descriptors.own import OwnDescriptor
from likewise.features.errors import UnknownDescriptor

NEURAL = MappingProxyType({model.name: model for model in (DINOV2, DINOV2_FAST, SIGLIP, SIGLIP2)})
DESCRIPTORS: Mapping[str, Descriptor] = MappingProxyType(
    {"ccv": CCV, "histogram": HISTOGRAM, "haralick": HARALICK, "hog": HOG, **NEURAL, "facet": FACET}
)

DEFAULT_DESCRIPTORS = ("ccv", "histogram", "haralick", "hog")
# The networks are nearly blind to colour, which the classical two bring.
NEURAL_LENS = ("dinov2", "siglip", "ccv", "histogram")
OBJECTS_LENS = ("dinov2-fast", "ccv", "histogram")
# The descriptors that can search by each aspect, best first.
ASPECTS: Mapping[Aspect, tuple[str, ...]] = MappingProxyType(
    {
        "subject": ("dinov2", "siglip2", "siglip", "dinov2-fast"),
        "colour": ("ccv", "histogram"),
        "pattern": (),
        "shape": ("hog",),
    }
)


def aspects_among(descriptors: Collection[str]) -> dict[Aspect, str]:
    """Picks the best of these descriptors for each aspect, and leaves out the aspects that none can see."""
    usable = {aspect: [name for name in names if name in descriptors] for aspect, names in ASPECTS.items()}
    return {aspect: names[0] for aspect, names in usable.items() if names}


def descriptor_named(name: str) -> Descriptor:
    if name not in DESCRIPTORS:
        raise UnknownDescriptor(f"unknown descriptor {name!r}: choose from {', '.join(DESCRIPTORS)}")
    return DESCRIPTORS[name]


def treatment_of(name: str, size: int) -> Descriptor:
    """Gives a descriptor that says how to project and weigh such vectors, be they ours or the user's."""
    return DESCRIPTORS.get(name) or OwnDescriptor.of(name, size)
