"""Stores where the files of imported images lie."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.tables import images, locations, refusals
from likewise.storage.records import partners, revisions

_AT_PATH = (locations.c.directory == sa.bindparam("in_directory")) & (
    locations.c.file_name == sa.bindparam("named")
)
_IS_DELETED = locations.c.image_id.is_(None)


class Location(NamedTuple):
    directory: bytes
    file_name: bytes
    image_id: int | None  # None once the user has deleted or replaced the image; the file is then left alone
    label: str  # the folder and name to show
    byte_size: int
    modified_ns: int
    sidecar_stamp: str | None = None  # None if it had no sidecar when that was last looked for
    gaps: str | None = None  # the file's long runs of zeros
    deleted_sha256: str | None = None  # the file's hash, while it has no image

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.directory), os.fsdecode(self.file_name))

    @property
    def root(self) -> Path:
        """The imported folder. A label begins with its name, and so tells the file's depth."""
        return _above(self.directory, self.label.count("/") - 1)


_SELECT = sa.select(*(locations.c[name] for name in Location._fields))


def put(tx: sa.Connection, places: Sequence[Location]) -> None:
    if places:
        delete(tx, places)
        tx.execute(locations.insert(), [place._asdict() for place in places])


def delete(tx: sa.Connection, places: Sequence[Location]) -> None:
    if places:
        tx.execute(locations.delete().where(_AT_PATH), list(map(_at, places)))


def put_sidecars(tx: sa.Connection, facts: Mapping[Location, dict[str, Any] | None]) -> None:
    """Stores each place's `sidecar_stamp`, with what those sidecars say."""
    rows = [_at(p) | {"sidecar_stamp": p.sidecar_stamp, "sidecar_facts": said} for p, said in facts.items()]
    tx.execute(locations.update().where(_AT_PATH), rows)


def detach(tx: sa.Connection, ids: Sequence[int]) -> None:
    """Lets imports pass over the images' files. The paths of a missing image are forgotten instead."""
    missing = sa.select(images.c.id).where(images.c.id.in_(ids), images.c.missing)
    tx.execute(locations.delete().where(locations.c.image_id.in_(missing)))
    sha256 = sa.select(images.c.sha256).where(images.c.id == locations.c.image_id).scalar_subquery()
    theirs = locations.update().where(locations.c.image_id.in_(ids))
    tx.execute(theirs.values(image_id=None, deleted_sha256=sha256))


def reattach(tx: sa.Connection, ids: Collection[int]) -> None:
    """Gives images the files with their bytes that imports have passed over, wherever those have moved."""
    owner = sa.select(images.c.id).where(images.c.sha256 == locations.c.deleted_sha256).scalar_subquery()
    for some in chunks(list(ids)):
        hashes = sa.select(images.c.sha256).where(images.c.id.in_(some))
        theirs = locations.update().where(locations.c.deleted_sha256.in_(hashes))
        tx.execute(theirs.values(image_id=owner, deleted_sha256=None))


def deleted(tx: sa.Connection, labels: Sequence[str] | None) -> list[Location]:
    """Returns the files that imports pass over: all of them, or those with these labels."""
    select = _SELECT.where(_IS_DELETED)
    parts = [select] if labels is None else (select.where(locations.c.label.in_(c)) for c in chunks(labels))
    return [Location(*row) for part in parts for row in tx.execute(part)]


def deleted_labels(tx: sa.Connection, limit: int, after: str) -> list[str]:
    select = sa.select(locations.c.label).where(_IS_DELETED, locations.c.label > after).distinct()
    return list(tx.scalars(select.order_by(locations.c.label).limit(limit)))


def count_deleted(tx: sa.Connection) -> int:
    return tx.execute(sa.select(sa.func.count(locations.c.label.distinct())).where(_IS_DELETED)).scalar_one()


def forget_deleted(tx: sa.Connection, paths: Collection[Path]) -> None:
    """Forgets the files at these paths that imports pass over."""
    rows = [{"in_directory": os.fsencode(path.parent), "named": os.fsencode(path.name)} for path in paths]
    if rows and tx.execute(locations.delete().where(_AT_PATH, _IS_DELETED), rows).rowcount:
        revisions.relabel(tx)


def repeats(tx: sa.Connection, root: Path | None = None) -> int:
    """Counts the files beyond the first of each image: in the whole library, or below a directory."""
    image_id = locations.c.image_id
    select = sa.select(sa.func.count(image_id) - sa.func.count(image_id.distinct()))
    return tx.execute(select.where(is_under(root)) if root else select).scalar_one()


def image_at(tx: sa.Connection, place: Location) -> int | None:
    return tx.execute(sa.select(locations.c.image_id).where(_AT_PATH), _at(place)).scalar()


def displaced(tx: sa.Connection, folder: str, name: str) -> int | None:
    """Returns the latest missing image of this name whose every path another picture has taken."""
    has_path = sa.exists().where(locations.c.image_id == images.c.id)
    named = (images.c.name == name) & (images.c.folder == folder)
    return tx.execute(sa.select(sa.func.max(images.c.id)).where(named, images.c.missing, ~has_path)).scalar()


def in_directory(tx: sa.Connection, path: Path, names: Sequence[str] | None = None) -> dict[str, Location]:
    """Returns a directory's locations by file name: all of them, or those with these `names`."""
    rows = (row for wanted in _in_directory(path, names) for row in tx.execute(_SELECT.where(wanted)))
    return {os.fsdecode(row.file_name): Location(*row) for row in rows}


def missing_in_directory(tx: sa.Connection, path: Path, names: Sequence[str] | None) -> set[int]:
    select = sa.select(images.c.id).join(locations).where(images.c.missing)
    return {found for wanted in _in_directory(path, names) for found in tx.scalars(select.where(wanted))}


def toggle_missing(tx: sa.Connection, ids: Sequence[int]) -> None:
    theirs = images.c.id.in_(ids) | images.c.source_id.in_(ids)
    tx.execute(images.update().where(theirs).values(missing=~images.c.missing))
    partners.renew(tx, ids)


def directories_under(tx: sa.Connection, root: Path) -> list[bytes]:
    """Returns `root` and the directories below it, as far as they have locations."""
    return list(tx.scalars(sa.select(locations.c.directory).where(is_under(root)).distinct()))


def roots(tx: sa.Connection) -> set[Path]:
    """Returns each imported folder, from the files that the library knows in it."""
    label, directory = locations.c.label, locations.c.directory
    slashes = sa.func.length(label) - sa.func.length(sa.func.replace(label, "/", ""))
    directories = tx.execute(sa.select(directory, sa.func.max(slashes)).group_by(directory))
    refused = tx.execute(sa.select(refusals.c.path, refusals.c.label))
    found = {_above(path, depth - 1) for path, depth in directories}
    return found | {_above(path, shown.count("/")) for path, shown in refused}


def is_under(root: Path, column: sa.Column[bytes] = locations.c.directory) -> sa.ColumnElement[bool]:
    """Matches this path and those below it, as a range that an index can serve."""
    separator, path = os.sep.encode(), os.fsencode(root)
    stem = path.rstrip(separator)
    return (column == path) | ((column >= stem + separator) & (column < stem + bytes([separator[0] + 1])))


def of_image(tx: sa.Connection, image_id: int) -> list[Location]:
    return of_images(tx, [image_id]).get(image_id, [])


def of_images(tx: sa.Connection, ids: Sequence[int]) -> dict[int, list[Location]]:
    """Returns the locations of each of these images that has any, in the order of their labels."""
    found: dict[int, list[Location]] = {}
    for row in tx.execute(_SELECT.where(locations.c.image_id.in_(ids)).order_by(locations.c.label)):
        found.setdefault(row.image_id, []).append(Location(*row))
    return found


def _above(path: bytes, levels: int) -> Path:
    parts = Path(os.fsdecode(path)).parts
    return Path(*parts[: max(1, len(parts) - levels)])


def _at(place: Location) -> dict[str, Any]:
    return {"in_directory": place.directory, "named": place.file_name}


def _in_directory(path: Path, names: Sequence[str] | None) -> list[sa.ColumnElement[bool]]:
    there = locations.c.directory == os.fsencode(path)
    if names is None:
        return [there]
    return [there & locations.c.file_name.in_(list(map(os.fsencode, some))) for some in chunks(names)]
