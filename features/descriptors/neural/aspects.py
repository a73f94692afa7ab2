"""The descriptors that share DINOv2's quick look at a picture: its class token, and the four aspects."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from likewise.features.decoding.decode import SIDE, Pixels
from likewise.features.descriptors.base import Aspect, ClassicalDescriptor
from likewise.features.descriptors.foreground import Mask
from likewise.features.descriptors.neural.descriptor import Network, NeuralDescriptor
from likewise.features.descriptors.neural.dinov2 import (
    DINOV2,
    WIDTH,
    prepare,
    tokens_for_cpu,
    tokens_for_torch,
    torch_tokens,
)
from likewise.features.descriptors.neural.graph import Floats
from likewise.features.descriptors.neural.sight import CROP_SIDE, REGIONS_SIDE, SETTINGS, WHOLE_SIDE, Sight
from likewise.features.descriptors.outline import OUTLINE, outline_of
from likewise.features.descriptors.palette import PALETTE, colours_under

# A thread describes a picture by one descriptor after another, so it keeps its last sight.
_last = threading.local()


def _reading(part: Callable[[Sight], Floats]) -> Callable[[Network, Pixels], Floats]:
    def read(network: Network, pixels: Pixels) -> Floats:
        sight: Sight | None = getattr(_last, "sight", None)
        if not (sight and sight.network is network and np.array_equal(sight.pixels, pixels)):
            sight = _last.sight = Sight(network, pixels.copy())
        return part(sight)

    return read


DINOV2_FAST = replace(
    DINOV2,
    name="dinov2-fast",
    checkpoint=replace(DINOV2.checkpoint, descriptor="dinov2-fast"),
    prepare=partial(prepare, side=WHOLE_SIDE, short_side=None),
    for_cpu=partial(tokens_for_cpu, sides=(WHOLE_SIDE, CROP_SIDE, REGIONS_SIDE)),
    for_torch=tokens_for_torch,
    torch_output=torch_tokens,
    read=_reading(lambda sight: sight.tokens.whole),
    side=SIDE,
)
_guest = partial(replace, DINOV2_FAST, host=DINOV2_FAST, settings=SETTINGS)

SUBJECT = _guest(name="dinov2-subject", size=2 * WIDTH, components=64, read=_reading(Sight.subject))
PATTERN = _guest(
    name="dinov2-pattern", aspect="pattern", components=24, weight=1.2, read=_reading(Sight.pattern)
)


def _masked(
    aspect: Aspect, like: ClassicalDescriptor, weight: float, under: Callable[[Pixels, Mask], Floats]
) -> NeuralDescriptor:
    """Makes a descriptor that computes what a classical one does, under the network's mask."""
    return _guest(
        name=f"dinov2-{aspect}",
        aspect=aspect,
        size=like.size,
        components=like.components,
        weight=weight,
        settings=(SETTINGS, like.fingerprint),
        read=_reading(lambda sight: under(sight.pixels, sight.mask)),
    )


COLOUR = _masked("colour", PALETTE, 1.4, colours_under)
SHAPE = _masked("shape", OUTLINE, 1.0, outline_of)
