"""Makes an image's size, thumbnail and vectors again, when its file is to be shown otherwise than it is."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from likewise.app.analysis.files import ImageFiles
from likewise.app.images.records import replace_vectors
from likewise.app.lenses.scheduling import needed_by_any, schedule_builds
from likewise.features.analyse import Analysis
from likewise.features.decoding.orientation import UPRIGHT, swaps_axes
from likewise.features.errors import UndecodableImage
from likewise.storage.errors import BlobMissing
from likewise.storage.records import duplicates, images, photos
from likewise.storage.records.images import Image

_CLEAR_DIFFERENCE = 1.5  # in mean levels of 255; another version of a codec stays below it


def was_misread(files: ImageFiles, image: Image, analysis: Analysis) -> bool:
    """Whether what is stored of an image shows another picture than a new analysis of its file."""
    size = (analysis.height, analysis.width) if swaps_axes(image.turn) else (analysis.width, analysis.height)
    if size != (image.width, image.height):
        return True
    decode = files.analyser.decoders.decode
    with suppress(BlobMissing, OSError, UndecodableImage), files.stores.thumbnails.open(image.sha256) as file:
        old = file.read()
        if old != analysis.thumbnail and _differ(decode(old).pixels, decode(analysis.thumbnail).pixels):
            return True
    # The sketch still tells once the thumbnail has been made again, as after a restore.
    with files.stores.database.reading() as tx:
        stored = [np.frombuffer(row.miniature, np.uint8) for row in duplicates.sketched(tx, [image.id])]
    new = np.frombuffer(analysis.sketch[1], np.uint8)
    return image.turn == UPRIGHT and any(_differ(miniature, new) for miniature in stored)


def redraw(files: ImageFiles, image: Image, content: bytes, thumbnail: bytes, turn: int) -> bool:
    """Describes the file after a `turn`, and stores it all at once. False if the image changed meanwhile.

    `thumbnail` is of the file alone, since it is stored by the file's hash and turned when it is read.
    """
    stores = files.stores
    with stores.database.reading() as tx:
        descriptors = needed_by_any(tx)
    analysis = files.analyser.analyse(content, descriptors, turn=turn)
    # First, because browsers keep for good what they find at the new address.
    stores.thumbnails.put(image.sha256, thumbnail)
    with stores.database.writing() as tx:
        now = images.by_ids(tx, [image.id]).get(image.id)
        if now is None or now.version != image.version:
            return False
        photos.put_redrawn(tx, image, analysis.width, analysis.height, turn)
        replace_vectors(tx, image.id, analysis.sketch, analysis.vectors)
        images.touch(tx, [image.id])
        schedule_builds(tx, [analysis.vectors])
    return True


def _differ(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> bool:
    return a.shape != b.shape or bool(np.abs(a.astype(np.int16) - b).mean() > _CLEAR_DIFFERENCE)
