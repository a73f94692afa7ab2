"""Rows of images."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import chunks, execute_among, fetch_among, fetch_ids, now, replace_rows
from likewise.storage.db.tables import images, merged_copies, removals, trash, unwanted
from likewise.storage.records import clicks, locations, partners, revisions, sources

DateSource = Literal["sidecar", "taken", "takeout", "name", "copy", "file", "added"]
Kind = Literal["picture", "video", "document"]

_OF_THE_FILE = ("name", "sort_name", "folder", "uploaded", "missing")  # All of a source's images share these.
_PLAIN = {"kind": "picture", "source_id": None, "part": None, "within": None}
_STILL_BYTES = 12_000_000


@dataclass(frozen=True)
class ImageFacts:
    """What is known of a file before it has an id."""

    sha256: str
    name: str
    folder: str
    format: str
    media_type: str
    width: int
    height: int
    byte_size: int
    uploaded: bool
    taken_at: datetime | None
    dated_at: datetime
    dated_by_file: bool  # `uploaded` cannot tell, since an imported image may be uploaded later


@dataclass(frozen=True)
class PartFacts(ImageFacts):
    """The same of a shot or a page. `tables.py` explains the fields."""

    kind: Kind
    source_id: int | None
    part: int | None
    within: dict[str, Any] | None


@dataclass(frozen=True)
class Image(PartFacts):
    id: int
    missing: bool
    added_at: datetime
    external_id: str | None
    group: str | None
    metadata: dict[str, Any] | None
    dated_from: DateSource | None  # set if the date is not the file's own
    dropped: bool
    turn: int  # the EXIF orientation that a sidecar adds to the file's own
    redrawn: int = field(compare=False)  # for caches alone
    partner_id: int | None = field(compare=False)

    @property
    def version(self) -> str:
        return _version(self)

    @property
    def file_id(self) -> int:
        """The image that has its file's hash and locations."""
        return self.source_id or self.id

    @property
    def picture_bytes(self) -> int:
        """About how much memory its encoded picture takes."""
        return _STILL_BYTES if self.source_id else self.byte_size

    @property
    def date_source(self) -> DateSource:
        return self.dated_from or ("taken" if self.taken_at else "file" if self.dated_by_file else "added")


class Brief(NamedTuple):
    id: int
    name: str
    width: int
    height: int
    sha256: str
    external_id: str | None
    group: str | None
    metadata_json: str | None
    missing: bool | int  # SQLite's driver gives 0 or 1
    dropped: bool | int
    redrawn: int
    folder: str
    partner_id: int | None
    source_id: int | None
    within_json: str | None

    @property
    def within(self) -> dict[str, Any] | None:
        return json.loads(self.within_json) if self.within_json else None

    @property
    def is_clip(self) -> bool:
        """Whether it is the clip of a Live Photo, and so left to that photo."""
        return bool(self.source_id and self.partner_id)

    @property
    def is_result(self) -> bool:
        return not (self.dropped or self.is_clip)

    @property
    def metadata(self) -> dict[str, Any]:
        return json.loads(self.metadata_json) if self.metadata_json else {}

    @property
    def version(self) -> str:
        return _version(self)


def _version(image: Image | Brief) -> str:
    """Names what the image looks like, for caches. Its start changes whenever the rest does."""
    return f"{image.redrawn}-{image.sha256}" if image.redrawn else image.sha256


SELECT_IMAGES = sa.select(*(images.c[each.name] for each in fields(Image)))
_BRIEFS = """SELECT id, name, width, height, sha256, external_id, "group", CAST(metadata AS TEXT), missing,
    dropped, redrawn, folder, partner_id, source_id, CAST("within" AS TEXT) FROM images WHERE id"""
_BY_HASH = SELECT_IMAGES.where(images.c.sha256 == sa.bindparam("sha256"))
_SEEN = sa.union_all(
    *(sa.select(t.c.sha256).where(t.c.sha256 == sa.bindparam("sha256")) for t in (images, unwanted))
)


def add(tx: sa.Connection, new: Sequence[ImageFacts]) -> list[int]:
    if not new:
        return []
    common = {"revision": revisions.advance(tx, added=len(new)), "added_at": now()}
    insert = images.insert().returning(images.c.sha256, images.c.id)
    ids = {row.sha256: row.id for row in tx.execute(insert, [_columns(facts) | common for facts in new])}
    partners.renew(tx, ids.values())
    return [ids[facts.sha256] for facts in new]


def _columns(facts: ImageFacts) -> dict[str, Any]:
    return _PLAIN | vars(facts) | {"sort_name": sort_name(facts.name), "missing": False}


def sort_name(name: str) -> str:
    """Makes a key whose order by code point ignores case, and has `IMG_2` before `IMG_10`.

    Each number gets its length in front, as nines and a last smaller digit that add up to it. The keys are
    stored, so a change here needs a migration.
    """

    def with_length(number: re.Match[str]) -> str:
        nines, rest = divmod(len(digits := number[0].lstrip("0")), 9)
        return f"{'9' * nines}{rest}{digits}"

    return re.sub("[0-9]+", with_length, name.casefold())


def replace(tx: sa.Connection, image_id: int, facts: ImageFacts) -> None:
    """Gives an image other content under the same id."""
    update(tx, image_id, **_columns(facts), dated_from=None, turn=1, revision=revisions.advance(tx))


def touch(tx: sa.Connection, ids: Sequence[int]) -> None:
    """Counts the images as changed."""
    tx.execute(images.update().where(images.c.id.in_(ids)).values(revision=revisions.advance(tx)))


def update(tx: sa.Connection, image_id: int, **values: Any) -> None:
    revisions.relabel(tx)
    tx.execute(images.update().where(images.c.id == image_id), values)
    if shared := {name: values[name] for name in _OF_THE_FILE if name in values}:
        tx.execute(images.update().where(images.c.source_id == image_id), shared)
    partners.renew(tx, [image_id])


def delete(tx: sa.Connection, doomed: Collection[Image]) -> None:
    """Deletes the images and all that refers to them, and remembers their hashes for later imports.

    The hash of a missing image is not remembered, so that it comes back with its file, unless it was merged.
    """
    revision = revisions.advance(tx, removed=len(doomed))
    tx.execute(removals.insert(), [{"image_id": image.id, "revision": revision} for image in doomed])
    keep_out(tx, [image.sha256 for image in doomed if image.id == image.file_id])
    is_awaited = images.c.missing & ~sa.exists().where(merged_copies.c.copy_id == images.c.id)
    for ids in chunks([image.id for image in doomed]):
        clicks.count_in(tx, clicks.lenses_searched_by(tx, ids), -1)
        awaited = sa.select(images.c.sha256).where(images.c.id.in_(ids), is_awaited)
        tx.execute(unwanted.delete().where(unwanted.c.sha256.in_(awaited)))
        locations.detach(tx, ids)
        left_alone = partners.of_images(tx, ids).values()
        tx.execute(images.delete().where(images.c.id.in_(ids)))
        partners.renew(tx, left_alone)


def keep_out(tx: sa.Connection, hashes: Sequence[str]) -> None:
    replace_rows(tx, unwanted.c.sha256, hashes, [{"sha256": sha256} for sha256 in hashes])


def let_in(tx: sa.Connection, hashes: Collection[str]) -> None:
    execute_among(tx, unwanted.delete(), unwanted.c.sha256, hashes)


def has_seen(tx: sa.Connection, sha256: str) -> bool:
    """Whether these bytes are an image, or were one that the user deleted or replaced."""
    return tx.execute(_SEEN, {"sha256": sha256}).first() is not None


def by_ids(tx: sa.Connection, ids: Iterable[int]) -> dict[int, Image]:
    return {row.id: Image(*row) for row in execute_among(tx, SELECT_IMAGES, images.c.id, ids)}


def of_file(tx: sa.Connection, image_id: int) -> list[Image]:
    """Reads all images of this one's file, in their order there. A plain picture is the only one."""
    return sorted(by_ids(tx, sources.whole(tx, [image_id])).values(), key=lambda image: image.part or 0)


def briefs(tx: sa.Connection, ids: Sequence[int]) -> dict[int, Brief]:
    """Reads what a list of results shows of these images."""
    return {row[0]: Brief._make(row) for row in fetch_among(tx, _BRIEFS, ids)}


def by_hash(tx: sa.Connection, sha256: str) -> Image | None:
    row = tx.execute(_BY_HASH, {"sha256": sha256}).first()
    return Image(*row) if row else None


def ids_by_hash(tx: sa.Connection, hashes: Iterable[str]) -> dict[str, int]:
    return dict(execute_among(tx, sa.select(images.c.sha256, images.c.id), images.c.sha256, hashes))


def unused_hashes(tx: sa.Connection, hashes: Collection[str]) -> set[str]:
    """Picks the hashes that belong to no image, in the library or in its trash."""
    used = (execute_among(tx, sa.select(table.c.sha256), table.c.sha256, hashes) for table in (images, trash))
    return set(hashes) - {row.sha256 for rows in used for row in rows}


def unknown(tx: sa.Connection, ids: Iterable[int]) -> list[int]:
    if not (wanted := set(ids)):
        return []
    return sorted(wanted - {row[0] for row in fetch_among(tx, "SELECT id FROM images WHERE id", wanted)})


def latest_revision(tx: sa.Connection, ids: Iterable[int]) -> int:
    """Returns the library's revision at which one of these images last arrived or changed."""
    return fetch_among(tx, "SELECT MAX(revision) FROM images WHERE id", ids)[0][0] or 0


def ids_in_pieces(tx: sa.Connection, size: int) -> Iterator[list[int]]:
    select, last = sa.select(images.c.id).order_by(images.c.id).limit(size), 0
    while ids := fetch_ids(tx, select.where(images.c.id > last)).tolist():
        yield ids
        last = ids[-1]


def all_ids(tx: sa.Connection) -> list[int]:
    ids: list[int] = fetch_ids(tx, sa.select(images.c.id)).tolist()
    return ids
