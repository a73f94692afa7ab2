"""Tells an edit in place from another photo that has taken the file's name."""

import io
from datetime import time

import numpy as np
import PIL.Image

from app.services.arrivals import Arrival
from features.decoding import Pixels
from storage.blobs import BlobStore
from storage.errors import BlobMissing
from storage.images import Image


def is_edit_of(image: Image, arrival: Arrival, thumbnails: BlobStore) -> bool:
    """By the capture times, and by the thumbnails where those cannot decide."""
    from features.edits import is_edit, is_unaltered  # SciPy is slow to load

    # Midnight sharp is a date without a time, or a clock that was never set.
    times = [t for t in (image.taken_at, arrival.facts.taken_at) if t and t.time() != time.min]
    if len(times) == 2 and times[0] == times[1]:
        return True
    try:
        before, after = (_thumbnail(thumbnails, facts.sha256) for facts in (image, arrival.facts))
    except (BlobMissing, OSError):
        return False
    return is_unaltered(before, after) if len(times) == 2 else is_edit(before, after)


def _thumbnail(thumbnails: BlobStore, sha256: str) -> Pixels:
    with thumbnails.open(sha256) as file:
        return np.asarray(PIL.Image.open(io.BytesIO(file.read()), formats=["JPEG"]).convert("RGB"))
