"""The stage of the kernel learners: a point's Gaussian similarities to landmarks, combined linearly."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from likewise.learning.types import Floats, squared_distances

# Beyond this, exp gives subnormal numbers, which are slow to multiply and count for nothing.
LOWEST_EXPONENT = -60.0


def similarities(points: Floats, landmarks: Floats, gamma: float) -> Floats:
    exponents = squared_distances(points, landmarks)
    exponents *= -gamma
    return np.exp(np.maximum(exponents, LOWEST_EXPONENT, out=exponents), out=exponents)


class Part(TypedDict):
    """Some columns of the output, each raised to `sharpness` in size, then together scaled to `length`."""

    columns: int
    length: float
    sharpness: float
    softness: NotRequired[float]  # a squared length below which they are left short


@dataclass(frozen=True, eq=False)
class KernelMap:
    """x → the `parts` of (similarities(x) @ matrix − offset), followed by `carried` × x unless that is 0."""

    landmarks: Floats
    gamma: float
    matrix: Floats
    offset: Floats
    parts: list[Part]
    carried: float

    def apply(self, points: Floats) -> Floats:
        mapped = similarities(points, self.landmarks, self.gamma) @ self.matrix - self.offset
        pieces, start = [], 0
        for part in self.parts:
            piece = mapped[:, start : start + part["columns"]]
            if part["sharpness"] != 1:
                piece = np.copysign(np.abs(piece) ** part["sharpness"], piece)
            squares = np.einsum("ij,ij->i", piece, piece)[:, None] + part.get("softness", 0)
            pieces.append(part["length"] * piece / np.maximum(np.sqrt(squares), np.float32(1e-20)))
            start += part["columns"]
        return np.hstack([*pieces, self.carried * points] if self.carried else pieces)
