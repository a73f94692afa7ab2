"""How a picture's regions are stored: each with its box, its colours, and two bits for each of its numbers.

A code owes nothing to the library, so it is never computed again as that grows or changes in kind.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likewise.features.descriptors.neural.dinov2 import DINOV2, WIDTH

Floats = NDArray[np.float32]
Regions = NDArray[np.void]
"""Records of the type `REGION`. The last axis of a picture's has the length `COUNT`."""

COUNT = 22  # Six pictures then fill one of SQLite's pages.
CELLS = 16  # across and down a picture
COLOURS = 16
SIZE = WIDTH + COLOURS
"""The length of a vector: what the network sees, and then the roots of the colours' shares."""
WORDS = WIDTH // 64
REGION = np.dtype(
    [("signs", "<u8", WORDS), ("large", "<u8", WORDS), ("colours", "u1", COLOURS), ("box", "u1", 4)]
)
FINGERPRINT = f"regions-{DINOV2.checkpoint.revision[:8]}-1"  # Raise it when the code changes a region.

# The best four levels for a normal distribution (Max, 1960), in units of its deviation.
_THRESHOLD, _LARGE = 0.982, 1.510
_FLIPS = 1 - 2 * np.unpackbits(np.frombuffer(hashlib.shake_128().digest(WIDTH // 8), np.uint8)).astype(
    np.int8
)


def spread(vectors: Floats) -> Floats:
    """Rotates the network's vectors (…, WIDTH), so that all their numbers are about equally large."""
    from scipy.fft import dct  # slow to import

    return np.asarray(dct(vectors * _FLIPS, norm="ortho"), np.float32)


def words_of(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(bits, axis=-1).view("<u8")


def encoded(seen: Floats, colours: Floats, boxes: NDArray[np.integer]) -> Regions:
    """Takes rows of unit length, of which `seen` is `spread`, and boxes in cells."""
    regions = np.empty(len(seen), REGION)
    regions["signs"], regions["large"] = words_of(seen > 0), words_of(abs(seen) * WIDTH**0.5 > _THRESHOLD)
    regions["colours"], regions["box"] = np.rint(255 * colours), boxes
    return regions


def seen_in(regions: Regions) -> Floats:
    """Decodes what the network saw, as (…, WIDTH)."""
    signs, large = _bits_of(regions["signs"]), _bits_of(regions["large"])
    # The levels are as 3 to 10, and small integers are the quickest to work on.
    return _scaled((2 * signs - 1) * (3 + 7 * large), _LARGE / 10 / WIDTH**0.5)


def roughly_seen(signs: NDArray[np.uint64]) -> Floats:
    """Estimates what the network saw from its signs alone."""
    return _scaled(2 * _bits_of(signs) - 1, (2 / np.pi / WIDTH) ** 0.5)


def colours_in(regions: Regions) -> Floats:
    return _scaled(regions["colours"], 1 / 255)


def boxes_in(regions: Regions) -> Floats:
    """Gives left, top, right and bottom as (…, 4), in fractions of the picture."""
    return _scaled(regions["box"], 1 / CELLS)


def unit(rows: Floats) -> Floats:
    """Scales the last axis to length 1. Zeros stay as they are."""
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    return np.asarray(rows / np.maximum(lengths, 1e-12), np.float32)


def _bits_of(words: NDArray[np.uint64]) -> NDArray[np.int8]:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1).view(np.int8)


def _scaled(levels: NDArray[Any], factor: float) -> Floats:
    return np.asarray(np.multiply(levels, np.float32(factor), dtype=np.float32))
