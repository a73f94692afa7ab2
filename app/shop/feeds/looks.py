"""Reduces pictures to a few pixels, by which one is recognised in another size or encoding."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.app.analysis.analyser import Analyser
from likewise.app.common import limits
from likewise.features.errors import UndecodableImage
from likewise.storage.blobs.base import BlobStore
from likewise.storage.errors import BlobMissing

Look = NDArray[np.uint8]

_SIDE = 32
_DECODED_SIDE = 256


@dataclass(frozen=True)
class Looks:
    """Gives None for what cannot be read."""

    analyser: Analyser
    thumbnails: BlobStore

    def of_files(self, paths: Iterable[Path]) -> Iterator[Look | None]:
        return self.analyser.map(self._of_file, paths)

    def of_image(self, sha256: str) -> Look | None:
        with suppress(BlobMissing, UndecodableImage), self.thumbnails.open(sha256) as file:
            return self._of(file.read())
        return None

    def _of_file(self, path: Path) -> Look | None:
        with suppress(OSError, UndecodableImage):
            if (size := path.stat().st_size) <= limits.FILE_BYTES:
                with self.analyser.holding(size):
                    return self._of(path.read_bytes())
        return None

    def _of(self, content: bytes) -> Look:
        pixels = self.analyser.decoders.decode(content, side=_DECODED_SIDE).pixels
        return np.asarray(Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)).ravel()
