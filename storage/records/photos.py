"""Stores what photos say of themselves, and reads what that is derived from."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among, fetch_ids, replace_rows
from likewise.storage.db.tables import (
    comparisons,
    images,
    locations,
    merged_copies,
    photo_facts,
    unread_photos,
    unturned_photos,
    uploaded_sidecars,
)
from likewise.storage.records import revisions, spellings
from likewise.storage.records.images import Image, update
from likewise.storage.records.locations import is_under

Json = dict[str, Any]


class PhotoFacts(NamedTuple):
    caption: str | None = None
    rating: int | None = None
    camera: str | None = None
    lens: str | None = None
    latitude: float | None = None
    longitude: float | None = None


class Photo(NamedTuple):
    """A row of `photo_facts`. An image without one is `Photo()`."""

    facts: PhotoFacts = PhotoFacts()
    embedded: Json | None = None
    offered_keywords: list[str] | None = None
    named_at: datetime | None = None
    own_date: datetime | None = None


_COLUMNS = (*PhotoFacts._fields, *Photo._fields[1:])
_OF_THE_IMAGE = locations.c.image_id == images.c.id


class Dates(NamedTuple):
    taken_at: datetime | None
    dated_at: datetime
    dated_from: str | None


def facts_of(tx: sa.Connection, ids: Sequence[int]) -> defaultdict[int, PhotoFacts]:
    rows = _rows(tx, photo_facts, PhotoFacts._fields, ids)
    return defaultdict(PhotoFacts, {image_id: PhotoFacts(*values) for image_id, *values in rows})


def camera_counts(tx: sa.Connection) -> dict[str, int]:
    return spellings.counts(tx, photo_facts.c.camera)


def by_ids(tx: sa.Connection, ids: Sequence[int]) -> defaultdict[int, Photo]:
    shown = len(PhotoFacts._fields)
    rows = _rows(tx, photo_facts, _COLUMNS, ids)
    return defaultdict(Photo, {i: Photo(PhotoFacts(*row[:shown]), *row[shown:]) for i, *row in rows})


def put(tx: sa.Connection, photos: Mapping[int, Photo]) -> None:
    if not photos:
        return
    revisions.relabel(tx)
    rows = [
        dict(zip(("image_id", *_COLUMNS), (image_id, *photo.facts, *photo[1:]), strict=True))
        for image_id, photo in photos.items()
        if photo != Photo()
    ]
    replace_rows(tx, photo_facts.c.image_id, photos, rows)


def put_dates(tx: sa.Connection, dates: Mapping[int, Dates]) -> None:
    if dates:
        revisions.relabel(tx)
        rows = [{"image": image_id, **each._asdict()} for image_id, each in dates.items()]
        tx.execute(images.update().where(images.c.id == sa.bindparam("image")), rows)


def of_sidecars(tx: sa.Connection, ids: Sequence[int]) -> dict[int, list[Json]]:
    """Reads what the sidecars at each image's paths say, in the order of the paths, then uploaded ones."""
    found = _listed(_rows(tx, locations, ("label", "sidecar_facts"), ids))
    for image_id, facts in of_uploaded_sidecars(tx, ids).items():
        found[image_id].append(facts)
    return found


def of_uploaded_sidecars(tx: sa.Connection, ids: Sequence[int]) -> dict[int, Json]:
    return {row[0]: row[1] for row in _rows(tx, uploaded_sidecars, ["facts"], ids)}


def put_uploaded_sidecars(tx: sa.Connection, said: Mapping[int, Json | None]) -> None:
    """Stores what each image's uploaded sidecars say, in place of what earlier ones did."""
    rows = [{"image_id": image_id, "facts": facts} for image_id, facts in said.items() if facts]
    replace_rows(tx, uploaded_sidecars.c.image_id, said, rows)


def of_merged_copies(tx: sa.Connection, ids: Sequence[int]) -> dict[int, list[Json]]:
    """Reads what the copies that were merged into each image said, by nearness and then by age."""
    rows = _rows(tx, merged_copies, ("depth", "copy_id", "facts"), ids)
    return _listed((image_id, order, facts) for image_id, *order, facts in rows)


def put_redrawn(tx: sa.Connection, image: Image, width: int, height: int, turn: int) -> None:
    """Records that the same bytes are shown otherwise, and forgets how they compared with others."""
    update(tx, image.id, width=width, height=height, turn=turn, redrawn=image.redrawn + 1)
    tx.execute(comparisons.delete().where((comparisons.c.a == image.id) | (comparisons.c.b == image.id)))


@dataclass(frozen=True)
class Backlog:
    """Images whose files are to be read. Those that are missing are left out until they are back."""

    _table: sa.Table

    def add(self, tx: sa.Connection, ids: Sequence[int]) -> None:
        replace_rows(tx, self._table.c.image_id, ids, [{"image_id": image_id} for image_id in ids])

    def ids(self, tx: sa.Connection) -> list[int]:
        found: list[int] = fetch_ids(tx, self._select(None, images.c.id)).tolist()
        return found

    def directories(self, tx: sa.Connection, under: Path | None = None) -> list[bytes]:
        """Lists the directories of the images: of all, or of those with a file `under` a directory."""
        select = self._select(under, locations.c.directory).join(locations, _OF_THE_IMAGE)
        return list(tx.scalars(select.distinct()))

    def files_in(self, tx: sa.Connection, directory: bytes, under: Path | None = None) -> dict[bytes, int]:
        """Returns those with a file in a directory, by its name."""
        select = self._select(under, locations.c.file_name, images.c.id).join(locations, _OF_THE_IMAGE)
        return {row.file_name: row.id for row in tx.execute(select.where(locations.c.directory == directory))}

    def uploads(self, tx: sa.Connection, under: Path | None = None) -> dict[str, int]:
        """Returns those that were uploaded, by their hash."""
        select = self._select(under, images.c.sha256, images.c.id).where(images.c.uploaded)
        return {row.sha256: row.id for row in tx.execute(select)}

    def _select(self, under: Path | None, *columns: sa.Column[Any]) -> sa.Select[Any]:
        select = sa.select(*columns).join_from(self._table, images).where(~images.c.missing)
        if under:
            return select.where(sa.exists().where(_OF_THE_IMAGE, is_under(under)).correlate(images))
        return select


BACKLOGS = UNREAD, UNTURNED = Backlog(unread_photos), Backlog(unturned_photos)


def unread_with_sidecars(tx: sa.Connection) -> list[Path]:
    """Lists the directories in which an unread image has had a sidecar."""
    select = sa.select(locations.c.directory).distinct().where(locations.c.sidecar_stamp.is_not(None))
    unread = select.where(locations.c.image_id.in_(sa.select(unread_photos.c.image_id)))
    return [Path(os.fsdecode(directory)) for directory in tx.scalars(unread)]


def mark_read(tx: sa.Connection, ids: Sequence[int]) -> set[int]:
    """Takes images off both backlogs, and returns those that were on one."""
    removed = []
    for table in (unread_photos, unturned_photos):
        removed += execute_among(tx, table.delete().returning(table.c.image_id), table.c.image_id, ids)
    return {row.image_id for row in removed}


def _rows(
    tx: sa.Connection, table: sa.Table, names: Iterable[str], ids: Sequence[int]
) -> list[Sequence[Any]]:
    select = sa.select(table.c.image_id, *(table.c[name] for name in names))
    return execute_among(tx, select, table.c.image_id, ids)


def _listed(rows: Iterable[Sequence[Any]]) -> dict[int, list[Json]]:
    found = defaultdict(list)
    for image_id, _, facts in sorted(rows, key=lambda row: row[1]):
        if facts:
            found[image_id].append(facts)
    return found
