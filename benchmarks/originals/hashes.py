"""The peers: pHash, and PDQ with its eight turns. Each scans all hashes, and answers with the nearest."""

import io
from collections.abc import Iterable
from typing import Any

import imagehash
import numpy as np
import pdqhash
from numpy.typing import NDArray
from PIL import Image


def _packed(bits: Any) -> NDArray[np.uint64]:
    return np.packbits(np.asarray(bits, bool).ravel()).view(np.uint64)


class Hashes:
    def __init__(self, thumbnails: Iterable[tuple[int, bytes]]) -> None:
        rows = []
        for image_id, content in thumbnails:
            picture = Image.open(io.BytesIO(content)).convert("RGB")
            pdq = pdqhash.compute(np.asarray(picture))[0]
            rows.append((image_id, _packed(imagehash.phash(picture).hash), _packed(pdq)))
        self._ids, self._phash, self._pdq = map(np.array, zip(*rows, strict=True))

    def by_phash(self, content: bytes) -> list[int]:
        return self._nearest(self._phash, [imagehash.phash(Image.open(io.BytesIO(content))).hash])

    def by_pdq(self, content: bytes) -> list[int]:
        pixels = np.asarray(Image.open(io.BytesIO(content)))
        return self._nearest(self._pdq, pdqhash.compute_dihedral(pixels)[0])

    def _nearest(self, stored: NDArray[np.uint64], asked: Iterable[Any]) -> list[int]:
        gaps = np.min([np.bitwise_count(stored ^ _packed(bits)).sum(axis=1) for bits in asked], axis=0)
        ids: list[int] = self._ids[np.argsort(gaps)[:3]].tolist()
        return ids
