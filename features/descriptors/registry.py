"""The table of descriptors."""

from collections.abc import Collection, Mapping
from types import MappingProxyType

from likewise.features.descriptors.base import Aspect, Descriptor
from likewise.features.descriptors.ccv import CCV
from likewise.features.descriptors.facet import FACET
from likewise.features.descriptors.haralick import HARALICK
from likewise.features.descriptors.histogram import HISTOGRAM
from likewise.features.descriptors.hog import HOG
from likewise.features.descriptors.neural.aspects import COLOUR, DINOV2_FAST, PATTERN, SHAPE, SUBJECT
from likewise.features.descriptors.neural.dinov2 import DINOV2
from likewise.features.descriptors.neural.siglip import SIGLIP, SIGLIP2
from likewise.features.descriptors.outline import OUTLINE
from likewise.features.descriptors.own import OwnDescriptor
from likewise.features.descriptors.palette import PALETTE
from likewise.features.errors import UnknownDescriptor

MODELS = MappingProxyType({model.name: model for model in (DINOV2, DINOV2_FAST, SIGLIP, SIGLIP2)})
# These read the network of dinov2-fast.
_BY_NETWORK = {one.name: one for one in (SUBJECT, COLOUR, PATTERN, SHAPE)}
NEURAL = MappingProxyType({**MODELS, **_BY_NETWORK})
_CLASSICAL = {one.name: one for one in (CCV, HISTOGRAM, HARALICK, HOG, PALETTE, OUTLINE)}
DESCRIPTORS: Mapping[str, Descriptor] = MappingProxyType({**_CLASSICAL, **NEURAL, "facet": FACET})

DEFAULT_DESCRIPTORS = tuple(_CLASSICAL)
# CCV and the histogram bring the colours of the whole picture, with its background.
NEURAL_LENS = ("dinov2", "siglip", *_BY_NETWORK, "ccv", "histogram")
OBJECTS_LENS = ("dinov2-fast", *_BY_NETWORK, "ccv", "histogram")
# The descriptors that can search by each aspect, best first.
ASPECTS: Mapping[Aspect, tuple[str, ...]] = MappingProxyType(
    {
        "subject": ("dinov2-subject", "dinov2", "siglip2", "siglip", "dinov2-fast"),
        "colour": ("dinov2-colour", "palette", "ccv", "histogram"),
        "pattern": ("dinov2-pattern",),
        "shape": ("dinov2-shape", "outline", "hog"),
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
