"""A descriptor that runs a pretrained network: the makers' own on a GPU, or else our graph of it."""

import hashlib
import importlib.util
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from likewise.features.decoding.decode import Pixels, checked_pixels
from likewise.features.descriptors.base import Aspect, Descriptor
from likewise.features.descriptors.neural.checkpoints import Checkpoint
from likewise.features.descriptors.neural.graph import Floats
from likewise.features.descriptors.neural.lazy import Lazy

_log = logging.getLogger(__name__)
_LARGEST_BATCH = 64

Network = Callable[[Floats], Floats]
"""From one prepared picture (3, height, width) to its output. Threads may call it at once."""


def pooled_output(model: Any, batch: Any) -> Any:
    return model(batch).pooler_output


@dataclass(frozen=True, kw_only=True)
class NeuralDescriptor(Descriptor):
    """Describes pictures with a network. The vectors of the CPU and of a GPU count as equal."""

    checkpoint: Checkpoint
    prepare: Callable[[Pixels], Floats]
    for_cpu: Callable[[Path], Network]
    for_torch: Callable[[Path], Any]  # a model of transformers
    torch_output: Callable[[Any, Any], Any] = pooled_output  # what it gives for a batch, like `for_cpu`
    read: Callable[[Network, Pixels], Floats] | None = None  # for a vector that is not just the output
    host: "NeuralDescriptor | None" = None  # a descriptor whose loaded network this one shares
    revision: int = 1  # Raise it when the code changes the vector.
    settings: tuple[object, ...] = ()  # those of other code that shapes the vector
    components: int = 192
    joint_components: int = 128
    weight: float = 3.0
    aspect: Aspect | None = "subject"
    side: int = 512  # leaves the networks' 256 pixels on the short side of an ordinary picture
    _network: Lazy[Network] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        network = self.host._network if self.host else Lazy(self._load, f"the model of {self.name}")
        object.__setattr__(self, "_network", network)

    @property
    def fingerprint(self) -> str:
        settings = self.checkpoint.revision, self.side, self.revision, *self.settings
        return f"{self.name}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"

    def network(self) -> Network:
        """Returns the network, which it loads on first use. Raises `ModelUnavailable`."""
        return self._network.get()

    def describe(self, pictures: Sequence[Pixels]) -> Floats:
        """Returns one unit vector for each picture. Raises `ModelUnavailable`."""
        network, vectors = self.network(), np.empty((len(pictures), self.size), np.float32)
        for row, pixels in enumerate(map(checked_pixels, pictures)):
            vector = self.read(network, pixels) if self.read else network(self.prepare(pixels))
            vectors[row] = unit_vector(vector)
        return vectors

    def _load(self) -> Network:
        folder = self.checkpoint.folder()

        def for_gpu() -> Network | None:
            return on_device(self.for_torch(folder), device, self.torch_output) if (device := gpu()) else None

        return Fallback(for_gpu, Lazy(partial(self.for_cpu, folder), f"the model of {self.name}"))


def gpu() -> str | None:
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        return None
    if version("torch").endswith("+cpu"):  # Importing it would take seconds, and tell nothing.
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


def on_device(model: Any, device: str, output: Callable[[Any, Any], Any] = pooled_output) -> Network:
    import torch

    model = model.to(device).eval()

    def run(batch: Floats) -> Floats:
        with torch.inference_mode():
            vectors: Floats = output(model, torch.from_numpy(batch).to(device)).cpu().numpy()
            return vectors

    by_shape: dict[tuple[int, ...], Batcher] = {}
    return lambda picture: by_shape.setdefault(picture.shape, Batcher(run))(picture)


class Fallback:
    """Runs a network on the GPU until that fails once, and on the CPU from then on.

    PyTorch also sees a GPU that is too old for its kernels, or whose memory another program holds.
    """

    def __init__(self, for_gpu: Callable[[], Network | None], cpu: Lazy[Network]) -> None:
        self._cpu = cpu
        try:
            self._gpu = for_gpu()
        except Exception as error:
            self._leave_gpu(error)
        if self._gpu is None:
            cpu.get()

    def __call__(self, picture: Floats) -> Floats:
        if run := self._gpu:
            try:
                return np.asarray_chkfinite(run(picture))
            except Exception as error:
                self._leave_gpu(error)
        return self._cpu.get()(picture)

    def _leave_gpu(self, error: Exception) -> None:
        self._gpu = None
        _log.warning("The GPU cannot run the model, so the CPU does. %s: %s", type(error).__name__, error)


class Batcher:
    """Batches the pictures that threads bring while the last batch runs. A lone one does not wait."""

    def __init__(self, run: Callable[[Floats], Floats]) -> None:
        self._run = run
        self._waiting: list[tuple[Floats, Future[Floats]]] = []
        self._running = threading.Lock()

    def __call__(self, picture: Floats) -> Floats:
        result = Future[Floats]()
        self._waiting.append((picture, result))
        with self._running:
            while not result.done():
                self._run_batch()
        return result.result()

    def _run_batch(self) -> None:
        batch = self._waiting[:_LARGEST_BATCH]
        del self._waiting[: len(batch)]
        try:
            vectors = self._run(np.stack([picture for picture, _ in batch]))
        except BaseException as error:
            for _, result in batch:
                result.set_exception(error)
        else:
            for (_, result), vector in zip(batch, vectors, strict=True):
                result.set_result(vector)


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
