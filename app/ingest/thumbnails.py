"""Reads a stored thumbnail, by which an edited file is compared with what it was."""

import numpy as np
from PIL import Image

from likewise.features.decoding.decode import Pixels
from likewise.storage.blobs.base import BlobStore


def thumbnail_pixels(thumbnails: BlobStore, sha256: str) -> Pixels:
    with thumbnails.open(sha256) as file:
        return np.asarray(Image.open(file, formats=["JPEG"]).convert("RGB"))
