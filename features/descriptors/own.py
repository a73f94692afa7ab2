"""The user's own descriptors: vectors that they supply, and those that their ONNX model computes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

import numpy as np

from likewise.features.decoding.decode import SIDE, Pixels
from likewise.features.descriptors.base import Descriptor
from likewise.features.descriptors.neural.descriptor import square
from likewise.features.descriptors.neural.graph import Floats, session_of
from likewise.features.descriptors.neural.lazy import Lazy
from likewise.features.errors import ModelUnavailable, UnusableModel
from likewise.features.telemetry import without_telemetry

LARGEST_SIZE = 4096
LARGEST_VALUE = 1e15  # Sums of squares must fit single precision.
_SMALLEST_EMBEDDING = 64  # A shorter vector is taken for a few statistics.
_LARGEST_SIDE = 1024


@dataclass(frozen=True)
class Preprocessing:
    """Turns a picture into a model's input: RGB from 0 to 1, less `mean`, over `std`."""

    side: int = 224
    resize: int | None = None  # the short side, before the middle is cut out. None squeezes all of it in.
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    output: str | None = None  # needed if the model has several

    def __post_init__(self) -> None:
        if not (isinstance(self.side, int) and 1 <= self.side <= (self.resize or self.side) <= _LARGEST_SIDE):
            raise UnusableModel(f"`side` must be from 1 to {_LARGEST_SIDE}, and `resize` between it and that")
        for name in ("mean", "std"):
            if len(values := tuple(map(float, getattr(self, name)))) != 3 or not np.isfinite(values).all():
                raise UnusableModel(f"`{name}` must be three numbers: for red, green and blue")
            object.__setattr__(self, name, values)
        if min(self.std) <= 0:
            raise UnusableModel("`std` must be above 0")

    def apply(self, pixels: Pixels) -> Floats:
        """Returns an array of shape (side, side, 3)."""
        return np.asarray((square(pixels, self.side, self.resize) / 255 - self.mean) / self.std, np.float32)


@dataclass(frozen=True, kw_only=True)
class OwnDescriptor(Descriptor):
    """A descriptor that a library defines. Without `preprocessing`, the user supplies its vectors."""

    fingerprint: str = ""
    preprocessing: Preprocessing | None = None
    network: Lazy[Callable[[Pixels], Floats]] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, name: str, size: int, fingerprint: str = "", wanted: Preprocessing | None = None) -> Self:
        own = cls(name=name, size=size, components=min(size, 192), weight=1.0, fingerprint=fingerprint)
        if wanted:
            own = replace(own, preprocessing=wanted, side=max(2 * (wanted.resize or wanted.side), SIDE))
        return replace(own, joint_components=128, weight=3.0) if own.is_embedding else own

    @property
    def is_embedding(self) -> bool:
        return self.size >= _SMALLEST_EMBEDDING

    def describe(self, pictures: Sequence[Pixels]) -> Floats:
        if self.network is None:
            raise ModelUnavailable(f"likewise cannot compute {self.name}: you supply its vectors")
        network = self.network.get()
        try:
            return np.array([network(pixels) for pixels in pictures], np.float32).reshape(-1, self.size)
        except UnusableModel as error:
            raise ModelUnavailable(f"in the descriptor {self.name}, {error}") from error


def model_fingerprint(name: str, model: bytes, preprocessing: Preprocessing) -> str:
    settings = hashlib.sha256(repr(astuple(preprocessing)).encode()).hexdigest()
    return f"{name}-{hashlib.sha256(model).hexdigest()[:16]}-{settings[:8]}"


def network_of(model: bytes, preprocessing: Preprocessing) -> Callable[[Pixels], Floats]:
    """Loads a model as a function from a picture to a unit vector. Both raise `UnusableModel`.

    A model that names other files is unavailable: they would be looked for in the working directory.
    """
    from likewise.features.descriptors.weights import weight_files  # slow to import

    if outside := weight_files(model):
        raise ModelUnavailable(
            f"the model lacks its weights in {outside[0]!r}. Add it again from beside that file"
        )
    try:
        with without_telemetry():
            session = session_of(model)
    except Exception as error:  # ONNX Runtime's errors have no common base.
        raise UnusableModel(f"the file is no ONNX model that can be run: {error}") from error
    inputs, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
    if len(inputs) != 1 or len(inputs[0].shape) != 4:
        found = ", ".join(f"{one.name} {one.shape}" for one in inputs)
        raise UnusableModel(f"the model must take one batch of pictures, and it takes {found or 'nothing'}")
    if (preprocessing.output or len(outputs) > 1) and preprocessing.output not in outputs:
        raise UnusableModel(f"name the model's `output` to use: {', '.join(outputs)}")
    order = (0, 1, 2) if inputs[0].shape[3] == 3 != inputs[0].shape[1] else (2, 0, 1)

    def run(pixels: Pixels) -> Floats:
        batch = np.ascontiguousarray(preprocessing.apply(pixels).transpose(order)[None])
        try:
            result: Any = session.run([preprocessing.output or outputs[0]], {inputs[0].name: batch})[0]
            vector = np.asarray(result, np.float64).ravel()
        except Exception as error:
            raise UnusableModel(f"the model fails on a float32 input {batch.shape}: {error}") from error
        if not 0 < len(vector) <= LARGEST_SIZE:
            raise UnusableModel(
                f"the model's output has shape {result.shape}, and a vector has 1 to {LARGEST_SIZE:,} "
                "numbers. Choose a pooled output"
            )
        if not np.isfinite(vector).all():
            raise UnusableModel("the model gives NaN or infinity")
        return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)

    return run
