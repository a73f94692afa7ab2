"""Stores the parts of a file that has been read, all in one transaction."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self, cast

import sqlalchemy as sa

from likewise.app.images.photos import renew_facts
from likewise.app.images.records import discard_unused, note_copies
from likewise.app.ingest.arrivals import (
    Arrival,
    admit,
    drop_parts,
    file_facts,
    replace_vectors,
    turn_boxes,
    was_sketched_otherwise,
)
from likewise.app.ingest.sources.edits import Edit
from likewise.app.ingest.sources.reading import Reading, ReadPart
from likewise.app.lenses.scheduling import schedule_builds
from likewise.features.decoding.geometry import UPRIGHT
from likewise.storage.records import boxes, catalogue, images, photos
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.images import Image, ImageFacts, PartFacts


@dataclass(frozen=True)
class SourceArrival:
    """A video or a document that is read, and ready to be stored."""

    reading: Reading
    file: ImageFacts  # what all its images share
    edit: Edit = field(default_factory=Edit)

    @classmethod
    def of(
        cls, reading: Reading, path: str, byte_size: int, modified: datetime | None, *, uploaded: bool
    ) -> Self:
        first, of = next(reading.stretches())[0], reading.file_format
        kind = {"format": of.name, "media_type": of.media_type, "width": 0, "height": 0}
        own = {"sha256": reading.sha256, "byte_size": byte_size, "uploaded": uploaded}
        return cls(reading, file_facts(path, first.facts.taken_at, modified, **kind, **own))

    @classmethod
    def splitting(cls, reading: Reading, image: Image) -> Self:
        """Makes a picture the first page of its file, and gives that its other pages."""
        shared = ImageFacts(**{each.name: getattr(image, each.name) for each in fields(ImageFacts)})
        return cls(reading, shared, Edit([image], {0: image}))

    def store(self, tx: sa.Connection) -> int:
        """Adds the images, and returns the first one's id. The caller sees to the file's locations.

        After an edit, the images that remain keep their ids and all that refers to them. The others go.
        """
        kept = {image.id for image in self.edit.kept.values()}
        described = catalogue.fields_of(tx, (image.id for image in self.edit.earlier))
        drop_parts(tx, [image for image in self.edit.earlier if image.id not in kept])
        first_id = 0
        for parts in self.reading.stretches():
            if not first_id:
                self._store(tx, parts[:1], None)
                first_id = images.ids_by_hash(tx, [self.file.sha256])[self.file.sha256]
                images.update(tx, first_id, source_id=first_id)
            self._store(tx, [part for part in parts if part.number], first_id)
        if described and self.edit.earlier[0].sha256 != self.file.sha256:
            _pass_on_fields(tx, list(described.values()), first_id, is_asked=self.file.uploaded)
        renew_facts(tx, [first_id])
        note_copies(tx, [first_id])
        return first_id

    def tidy(self) -> None:
        """Drops what is no longer needed, once the transaction is over."""
        self.reading.discard()
        discard_unused(self.reading.stores, {image.sha256 for image in self.edit.earlier})

    def _store(self, tx: sa.Connection, parts: list[ReadPart], first_id: int | None) -> None:
        arrivals = {part.number: self._arrival(part, first_id) for part in parts}
        for number in arrivals.keys() & self.edit.kept.keys():
            _carry_over(tx, self.edit.kept[number], arrivals[number])
        admit(tx, (arrival for number, arrival in arrivals.items() if number not in self.edit.kept))
        schedule_builds(tx, [part.vectors for part in parts])

    def _arrival(self, part: ReadPart, first_id: int | None) -> Arrival:
        assert self.reading.last
        last = self.reading.last.within
        extent = {"duration": last["end"]} if "end" in last else {"pages": last["page"]}
        own: dict[str, Any] = {"sha256": part.sha256, "width": part.width, "height": part.height}
        own["within"] = {**part.within, **extent, "images": self.reading.count}
        for first in self.edit.earlier[:1]:
            own |= {"name": first.name, "folder": first.folder}
        own |= {"kind": self.reading.file_format.kind, "source_id": first_id, "part": part.number}
        facts = PartFacts(**vars(self.file) | own)
        return Arrival(facts, part.sketch, part.vectors, part.facts)


def _pass_on_fields(
    tx: sa.Connection, earlier: list[CatalogueFields], first_id: int, *, is_asked: bool
) -> None:
    """Gives a new version's images the fields that were the whole file's. Those that remain keep their own.

    A field can make an image public, so one that may have been a single image's goes to no other, unless
    the user has asked for this file to take the other's place.
    """
    first, shared = earlier[0], CatalogueFields()
    alike = [
        name for name in ("group", "metadata") if all(one.get(name) == first.get(name) for one in earlier)
    ]
    if is_asked or len(earlier) > 1:
        shared = cast("CatalogueFields", {name: first.get(name) for name in alike if first.get(name)})
    names = [one["external_id"] for one in earlier if one["external_id"]]
    is_the_files = len(names) == 1 and len(alike) == 2 and (is_asked or shared)
    if is_the_files and not catalogue.ids_by_external_id(tx, names):
        shared["external_id"] = names[0]
    catalogue.put_for_file(tx, first_id, shared)


def _carry_over(tx: sa.Connection, image: Image, arrival: Arrival) -> None:
    """Makes an image a part of the new file. If it looks as it did, it keeps all its vectors."""
    facts, looks_otherwise = arrival.facts, was_sketched_otherwise(tx, image.id, arrival.sketch)
    turn_boxes(tx, image, UPRIGHT)
    if facts.sha256 == image.sha256:
        photos.put_redrawn(tx, image, facts.width, facts.height, UPRIGHT)
        images.update(tx, image.id, **{name: vars(facts)[name] for name in ("kind", "part", "within")})
        images.touch(tx, [image.id])
    else:
        images.replace(tx, image.id, facts)
    if looks_otherwise:
        boxes.forget_marked(tx, image.id)
        replace_vectors(tx, image.id, arrival.sketch, arrival.vectors)
    photos.mark_read(tx, [image.id])
    renew_facts(tx, [image.id], {image.id: arrival.embedded})
