"""Follows an image through moves and edits of its files."""

from collections.abc import Container, Sequence
from datetime import time

import numpy as np
import PIL.Image
import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.common.text import split_path
from likewise.app.ingest.arrivals import Arrival
from likewise.app.ingest.folders.read import ReadFile
from likewise.app.ingest.folders.scan import file_at, is_there
from likewise.app.ingest.thumbnails import thumbnail_pixels
from likewise.features.decoding.decode import Pixels
from likewise.features.duplicates.candidates import SIDE
from likewise.features.sources.formats import TIFF
from likewise.storage.errors import BlobMissing
from likewise.storage.records import duplicates, images, locations, revisions
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location


def reconcile(
    tx: sa.Connection, ids: Sequence[int], vanished: Container[Location] = ()
) -> tuple[set[int], set[int]]:
    """Updates some images' paths, and returns those that have moved and those that are missing.

    One with no intact file left keeps its paths, and returns with them unread.
    """
    known, found = locations.of_images(tx, ids), images.by_ids(tx, ids)
    moved, missing, gone = set[int](), set[int](), list[Location]()
    # An edit may have made a file's first image a later one, which has no paths of its own.
    found = {i: image for i, image in found.items() if i == image.file_id}
    for image in found.values():
        places = known.get(image.id, [])
        present = [place for place in places if place not in vanished and is_there(place)]
        if not present and not image.uploaded:
            missing.add(image.id)
            continue
        # A path whose file has changed stays, for the import of its own folder to read.
        gone += (lost := [p for p in places if p in vanished or (p not in present and not file_at(p))])
        if image.uploaded:
            continue
        shown, labels = (image.folder, image.name), [split_path(place.label) for place in present]
        if shown not in labels:
            folder, name = labels[0]
            images.update(tx, image.id, folder=folder, name=name, sort_name=images.sort_name(name))
        # If the imported folder itself has moved, the new path has the label of the old one.
        if shown not in labels or any(split_path(place.label) == shown for place in lost):
            moved.add(image.id)
    locations.delete(tx, gone)
    # Every scan comes here again, and must raise the library's revision only for a change.
    if turned := [i for i, image in found.items() if image.missing != (i in missing)]:
        locations.toggle_missing(tx, turned)
    if gone or turned:
        revisions.relabel(tx)
    return moved, missing


def is_intact(tx: sa.Connection, image: Image) -> bool:
    """Tells whether the image's bytes are still to be had."""
    return image.uploaded or any(map(is_there, locations.of_image(tx, image.file_id)))


def edited_image(file: ReadFile, stores: Stores) -> str:
    """Returns the hash of the image whose place a changed file should take, if any."""
    with stores.database.reading() as tx:
        if not (file.arrival and file.was and (image := images.by_ids(tx, [file.was]).get(file.was))):
            return ""
        # A half-written edit may have passed for another picture, and pushed its image aside.
        displaced = locations.displaced(tx, image.folder, image.name) or 0
        before = images.by_ids(tx, [displaced]).get(displaced)
        # Any page of a TIFF may be the one that it has kept.
        pages = images.of_file(tx, image.id) if image.format == TIFF.name else [image]
    if file.completes != image.sha256:
        return next((page.sha256 for page in pages if _is_edit_of(page, file.arrival, stores)), "")
    return before.sha256 if before and _is_edit_of(before, file.arrival, stores) else image.sha256


def _is_edit_of(image: Image, arrival: Arrival, stores: Stores) -> bool:
    """Tells by the thumbnails whether the arrival is an edit of the image.

    Equal capture times prove nothing: a burst shares one, and so do pictures exported from one template.
    """
    from likewise.features.duplicates.edits import is_edit, is_unaltered  # SciPy is slow to load

    # Midnight sharp is a date without a time, or a clock that was never set.
    times = [t for t in (image.taken_at, arrival.facts.taken_at) if t and t.time() != time.min]
    try:
        before, after = (
            thumbnail_pixels(stores.thumbnails, facts.sha256) for facts in (image, arrival.facts)
        )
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


def _grey(miniature: bytes) -> Pixels:
    return np.asarray(PIL.Image.frombytes("L", (SIDE, SIDE), miniature[: SIDE**2]).convert("RGB"))
