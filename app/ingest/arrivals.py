"""Turns analysed files into images: the last step of an upload and of an import."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from likewise.app.common.text import split_path
from likewise.app.images.photos import renew_facts
from likewise.app.images.trash import restore
from likewise.app.lenses.trigger import images_changed
from likewise.features.analyse import Analysis
from likewise.features.box import Box
from likewise.features.decoding.facts.outside import date_in_name
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.decoding.geometry import TURNS, UPRIGHT, turn_between
from likewise.features.duplicates.candidates import Sketch
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import now
from likewise.storage.records import (
    boxes,
    duplicates,
    images,
    merging,
    originals,
    photos,
    regions,
    trash,
)
from likewise.storage.records.queries import Edges
from likewise.storage.records.vectors import IMAGE_VECTORS

_CLEAR_DIFFERENCE = 1.5  # in mean levels of 255; another version of a codec stays below it
_STEPS = 10_000  # of a stored box's edges


@dataclass(frozen=True)
class Arrival:
    facts: images.ImageFacts
    sketch: Sketch
    vectors: dict[str, Vectors]
    embedded: Facts = NO_FACTS

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        path: str,
        sha256: str,
        byte_size: int,
        modified: datetime | None,
        *,
        uploaded: bool,
    ) -> Self:
        """Gathers what is stored of a picture's file."""
        shown = {name: getattr(analysis, name) for name in ("format", "media_type", "width", "height")}
        own = {"sha256": sha256, "byte_size": byte_size, "uploaded": uploaded}
        facts = file_facts(path, analysis.facts.taken_at, modified, **shown, **own)
        return cls(facts, analysis.sketch, analysis.vectors, analysis.facts)


def file_facts(
    path: str, taken_at: datetime | None, modified: datetime | None, **others: Any
) -> images.ImageFacts:
    """Names and dates a file. `modified`, in UTC, or else now stands in for a capture time."""
    folder, name = split_path(path)
    return images.ImageFacts(
        name=name,
        folder=folder,
        taken_at=taken_at,
        dated_at=taken_at or (modified or now()).replace(tzinfo=UTC).astimezone().replace(tzinfo=None),
        dated_by_file=bool(modified and not taken_at),
        **others,
    )


def admit(tx: sa.Connection, arrivals: Iterable[Arrival]) -> tuple[dict[str, int], set[str]]:
    """Adds those whose bytes the library lacks. Returns every arrival's id by hash, and the new hashes."""
    first: dict[str, Arrival] = {}
    for arrival in arrivals:
        first.setdefault(arrival.facts.sha256, arrival)
    returned = recover(tx, first)
    known = images.ids_by_hash(tx, first)
    new = [arrival for sha256, arrival in first.items() if sha256 not in known]
    added = dict(zip(images.add(tx, [arrival.facts for arrival in new]), new, strict=True))
    IMAGE_VECTORS.put(tx, {image_id: arrival.vectors for image_id, arrival in added.items()})
    duplicates.put_sketches(tx, {image_id: arrival.sketch for image_id, arrival in added.items()})
    # Most images without metadata have no facts to renew.
    saying = {i: a.embedded for i, a in added.items() if a.embedded != NO_FACTS or date_in_name(a.facts.name)}
    renew_facts(tx, saying, saying)
    ids = {arrival.facts.sha256: image_id for image_id, arrival in added.items()}
    return known | ids, {*ids, *returned}


def recover(tx: sa.Connection, hashes: Collection[str]) -> set[str]:
    """Restores the images in the trash whose bytes have arrived again, and returns their hashes.

    A merged copy has left its tags and marks to another image, so its bytes become a new one.
    """
    if not (found := trash.by_hashes(tx, hashes)):
        return set()
    free, _ = restore(tx, [entry for entry in found if not entry.merged_into])
    return {entry.sha256 for entry in free}


def put_in_place(tx: sa.Connection, image: images.Image, arrival: Arrival) -> None:
    """Gives the image the arrival's content. It keeps its id, its name and all that refers to it."""
    if image.source_id:  # A TIFF has lost all its pages but one.
        drop_parts(tx, [page for page in images.of_file(tx, image.id) if page.id != image.id])
    turn_boxes(tx, image, UPRIGHT)
    if was_sketched_otherwise(tx, image.id, arrival.sketch):  # A file that only got a keyword was not.
        boxes.forget_marked(tx, image.id)
    images.replace(tx, image.id, replace(arrival.facts, name=image.name, folder=image.folder))
    replace_vectors(tx, image.id, arrival.sketch, arrival.vectors)
    photos.mark_read(tx, [image.id])
    renew_facts(tx, [image.id], {image.id: arrival.embedded})


def drop_parts(tx: sa.Connection, gone: Collection[images.Image]) -> None:
    """Deletes the images that an edit has taken out of their file. Imports still take their bytes."""
    if ids := [image.id for image in gone]:
        images_changed(tx, ids)
        merging.erase(tx, ids)
        images.let_in(tx, [image.sha256 for image in gone])


def replace_vectors(tx: sa.Connection, image_id: int, sketch: Sketch, vectors: dict[str, Vectors]) -> None:
    """Stores a sketch and vectors in place of all that the image had. The caller advances its revision."""
    IMAGE_VECTORS.forget(tx, [image_id])
    IMAGE_VECTORS.put(tx, {image_id: vectors})
    duplicates.put_sketches(tx, {image_id: sketch})
    originals.forget(tx, image_id)
    regions.forget(tx, image_id)
    images_changed(tx, [image_id])


def turn_boxes(tx: sa.Connection, image: images.Image, turn: int) -> None:
    """Lets the boxes in an image follow it to another `turn`."""

    def turned(box: Edges) -> Edges:
        steps = Box(*box).in_pixels(_STEPS, _STEPS, TURNS[turn_between(turn, image.turn)])
        left, top, right, bottom = (step / _STEPS for step in steps)
        return left, top, right, bottom

    if turn != image.turn:
        boxes.move(tx, image.id, turned)


def was_sketched_otherwise(tx: sa.Connection, image_id: int, sketch: Sketch) -> bool:
    """Whether an image's stored sketch shows another picture than this one."""
    stored = (np.frombuffer(row.miniature, np.uint8) for row in duplicates.sketched(tx, [image_id]))
    return any(differ(miniature, np.frombuffer(sketch.miniature, np.uint8)) for miniature in stored)


def differ(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> bool:
    return a.shape != b.shape or bool(np.abs(a.astype(np.int16) - b).mean() > _CLEAR_DIFFERENCE)
