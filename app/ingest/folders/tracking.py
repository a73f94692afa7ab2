"""Follows an image through moves and edits of its files."""

import io
from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import time
from typing import Literal

import numpy as np
import PIL.Image
import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.common.text import split_path
from likewise.app.images.records import Arrival
from likewise.app.ingest.folders.scan import FoundFile
from likewise.features.decoding.decode import Pixels
from likewise.features.duplicates.candidates import SIDE
from likewise.storage.blobs.base import BlobStore
from likewise.storage.errors import BlobMissing
from likewise.storage.records import duplicates, images, locations, revisions
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location

Fate = Literal["moved", "missing"]


def reconcile(tx: sa.Connection, ids: Sequence[int], vanished: Container[Location] = ()) -> dict[int, Fate]:
    """Updates some images' paths. One with no intact file left keeps them, and returns with them unread."""
    fates, known, found = dict[int, Fate](), locations.of_images(tx, ids), images.by_ids(tx, ids)
    gone: list[Location] = []
    for image in found.values():
        places = known.get(image.id, [])
        present = [place for place in places if place not in vanished and is_there(place)]
        if not present and not image.uploaded:
            fates[image.id] = "missing"
            continue
        # A path whose file has changed stays, for the import of its own folder to read.
        gone += (p for p in places if p in vanished or (p not in present and not _exists(p)))
        labels = [split_path(place.label) for place in present]
        if not image.uploaded and (image.folder, image.name) not in labels:
            folder, name = labels[0]
            images.update(tx, image.id, folder=folder, name=name, sort_name=images.sort_name(name))
            fates[image.id] = "moved"
    locations.delete(tx, gone)
    # Every scan comes here again, and must raise the library's revision only for a change.
    if turned := [i for i, image in found.items() if image.missing != (fates.get(i) == "missing")]:
        locations.toggle_missing(tx, turned)
    if gone or turned:
        revisions.relabel(tx)
    return fates


def is_edit_of(image: Image, arrival: Arrival, stores: Stores) -> bool:
    """Tells by the thumbnails whether the arrival is an edit of the image.

    Equal capture times prove nothing: a burst shares one, and so do pictures exported from one template.
    """
    from likewise.features.duplicates.edits import is_edit, is_unaltered  # SciPy is slow to load

    # Midnight sharp is a date without a time, or a clock that was never set.
    times = [t for t in (image.taken_at, arrival.facts.taken_at) if t and t.time() != time.min]
    try:
        before, after = (_thumbnail(stores.thumbnails, facts.sha256) for facts in (image, arrival.facts))
    except (BlobMissing, OSError):
        with stores.database.reading() as tx:
            stored = [sketched.miniature for sketched in duplicates.sketched(tx, [image.id])]
        if not stored:
            return False
        # Like products look the same in a miniature, so a change needs the capture time too.
        if len(times) < 2 or times[0] != times[1]:
            return stored[0] == arrival.sketch.miniature
        before, after = _grey(stored[0]), _grey(arrival.sketch.miniature)
    return is_unaltered(before, after) if len(set(times)) == 2 else is_edit(before, after)


def is_intact(tx: sa.Connection, image: Image) -> bool:
    """Tells whether the image's bytes are still to be had."""
    return image.uploaded or any(map(is_there, locations.of_image(tx, image.id)))


def is_there(place: Location) -> bool:
    with suppress(OSError):
        return (found := FoundFile.at(place.path)) is not None and found.is_as_known(place)
    return False


def _exists(place: Location) -> bool:
    with suppress(OSError):
        return FoundFile.at(place.path) is not None
    return False


def _thumbnail(thumbnails: BlobStore, sha256: str) -> Pixels:
    with thumbnails.open(sha256) as file:
        return np.asarray(PIL.Image.open(io.BytesIO(file.read()), formats=["JPEG"]).convert("RGB"))


def _grey(miniature: bytes) -> Pixels:
    return np.asarray(PIL.Image.frombytes("L", (SIDE, SIDE), miniature[: SIDE**2]).convert("RGB"))
