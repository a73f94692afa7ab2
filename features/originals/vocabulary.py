"""Turns a point's descriptor into a word to look it up by, and a signature to compare it by."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from likewise.features.originals.points import Floats, Points, of_query
from likewise.features.photos import PHOTOS, bundled_photo

WORDS = 256 * 256
POINT = np.dtype(
    [("word", "<u2"), ("place", "u1", 2), ("size", "u1"), ("angle", "u1"), ("signature", "<u8", 2)]
)
"""A point as it is stored. Its size is in 16ths of an octave, and its angle in 256ths of a turn."""
Coded = NDArray[np.void]

_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A word is the pair of centres nearest to a descriptor's halves: an inverted multi-index."""

    centres: Floats  # (2, 256, 64)
    rotation: Floats  # (128, 128)
    medians: Floats

    @classmethod
    def fit(cls, sample: Iterable[Points]) -> Self:
        """Fits to a library's points, and to those of a few bundled photos, as the library may be empty."""
        bundled = (of_query(np.asarray(bundled_photo(file, "L"))) for file in PHOTOS)
        rows = np.concatenate([points.descriptors for points in (*sample, *bundled)])
        rng = np.random.default_rng(0)
        centres = np.stack([_k_means(half, rng) for half in np.split(rows, 2, axis=1)])
        rotation = np.linalg.qr(rng.standard_normal((128, 128))).Q.astype(np.float32)
        return cls(centres, rotation, np.median(rows @ rotation, axis=0))

    def code(self, points: Points, probes: int = 1) -> tuple[Coded, NDArray[np.int64]]:
        """Returns the points as they are stored, and the `probes` nearest words of each (n, probes)."""
        gaps = np.array(list(map(_gaps, np.split(points.descriptors, 2, axis=1), self.centres)))
        near = np.argsort(gaps, axis=2)[..., :probes]
        first, second = np.take_along_axis(gaps, near, 2)
        sums = first[:, :, None] + second[:, None]
        pairs = (256 * near[0][:, :, None] + near[1][:, None]).reshape(-1, probes**2)
        words = np.take_along_axis(pairs, np.argsort(sums.reshape(pairs.shape), axis=1)[:, :probes], 1)
        coded = np.empty(len(words), POINT)
        coded["word"], coded["place"] = words[:, 0], points.places.clip(0, 255)
        coded["size"] = np.rint(64 + 16 * np.log2(points.sizes)).clip(0, 255)
        coded["angle"] = np.rint(256 * points.angles) % 256
        signs = points.descriptors @ self.rotation > self.medians
        coded["signature"] = np.packbits(signs, axis=1).view("<u8")
        return coded, words


def differing_bits(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.uint8]:
    """Compares signatures (…, 2), which may broadcast."""
    first, second = (np.bitwise_count(a[..., half] ^ b[..., half]) for half in (0, 1))
    return np.asarray(first + second, np.uint8)


def _gaps(rows: Floats, centres: Floats) -> Floats:
    """Gives squared distances, less each row's own squared length."""
    return np.asarray(np.square(centres).sum(axis=1) - 2 * rows @ centres.T)


def _k_means(rows: Floats, rng: np.random.Generator) -> Floats:
    centres, ones = rng.choice(rows, 256, replace=False), np.ones(len(rows), np.float32)
    for _ in range(_ROUNDS):
        nearest = _gaps(rows, centres).argmin(axis=1)
        members = csr_array((ones, (nearest, np.arange(len(rows)))), (256, len(rows)))
        # Counting each centre as a member of its own keeps an empty one in place.
        centres = (members @ rows + centres) / (members.sum(axis=1)[:, None] + 1)
    return centres
