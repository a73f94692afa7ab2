"""A descriptor that runs a pretrained network, which is loaded on first use."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from likewise.features.decoding.decode import Pixels, checked_pixels
from likewise.features.descriptors.base import Scaling
from likewise.features.descriptors.neural.checkpoints import Checkpoint
from likewise.features.descriptors.neural.gpu import Fallback, gpu, on_device
from likewise.features.descriptors.neural.graph import Floats
from likewise.features.descriptors.neural.lazy import Lazy

Network = Callable[[Floats], Floats]
"""From one prepared picture (3, height, width) to its vector. Threads may call it at once."""


@dataclass(frozen=True)
class NeuralDescriptor:
    """Describes pictures with a network. The vectors of the CPU and of a GPU count as equal.

    Raise `revision` when the code changes the vector.
    """

    checkpoint: Checkpoint
    size: int
    components: int
    joint_components: int
    weight: float
    prepare: Callable[[Pixels], Floats]
    for_cpu: Callable[[Path], Network]
    for_torch: Callable[[Path], Any]  # a model of transformers, whose `pooler_output` is the vector
    revision: int
    scaling: Scaling = Scaling.NONE
    side: int = 512  # leaves the networks' 256 pixels on the short side of an ordinary picture
    _network: Lazy[Network] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_network", Lazy(self._load, f"the model of {self.name}"))

    @property
    def name(self) -> str:
        return self.checkpoint.descriptor

    @property
    def fingerprint(self) -> str:
        settings = self.checkpoint.revision, self.side, self.revision
        return f"{self.name}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"

    def describe(self, pictures: Sequence[Pixels]) -> Floats:
        """Returns one unit vector for each picture. Raises `ModelUnavailable`."""
        network, vectors = self._network.get(), np.empty((len(pictures), self.size), np.float32)
        for row, pixels in enumerate(pictures):
            vectors[row] = unit_vector(network(self.prepare(checked_pixels(pixels))))
        return vectors

    def _load(self) -> Network:
        folder = self.checkpoint.folder()

        def for_gpu() -> Network | None:
            return on_device(self.for_torch(folder), device) if (device := gpu()) else None

        return Fallback(for_gpu, Lazy(partial(self.for_cpu, folder), f"the model of {self.name}"))


def square(pixels: Pixels, side: int, short_side: int | None = None) -> Pixels:
    """Squeezes a picture into a square, or cuts that from its middle once it has this `short_side`."""
    (height, width, _), box = pixels.shape, None
    if short_side:
        half = min(height, width) * side / short_side / 2
        box = width / 2 - half, height / 2 - half, width / 2 + half, height / 2 + half
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC, box))


def unit_vector(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)


def patches(picture: Floats, side: int) -> Floats:
    """Returns one row for each square, in reading order, laid out like the weights of the convolution."""
    channels, height, width = picture.shape
    squares = picture.reshape(channels, height // side, side, width // side, side).transpose(1, 3, 0, 2, 4)
    return squares.reshape(-1, channels * side * side)
