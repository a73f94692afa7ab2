"""Pairs each RAW file with the JPEG, or other picture, that shows the same shot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import product
from typing import NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among
from likewise.storage.db.tables import IS_RAW, images
from likewise.storage.records import revisions

_SAME_SHOT = timedelta(seconds=2)
_CAMERA_FORMATS = ("JPEG", "HEIC")
# A program may upload any number of pictures under one name, and each must not read all the others.
_MOST_NAMESAKES = 200
# In a `sort_name`, where `.cr2` is `.cr12`. All are cut off, so that `a.cr2` and `a.cr2.jpg` meet.
_EXTENSIONS = re.compile(r"(\.(?=[0-9]*[a-z])[a-z0-9]{3,4})*(\.[^.]*)?$")


class _File(NamedTuple):
    id: int
    folder: str
    name: str
    sort_name: str
    format: str
    taken_at: datetime | None
    missing: bool
    partner_id: int | None

    @property
    def stem(self) -> str:
        return self.name.casefold().rsplit(".", 1)[0]

    @property
    def family(self) -> tuple[str, str]:
        """What it has in common with any file that could be its partner."""
        return self.folder, _EXTENSIONS.sub("", self.sort_name, count=1)


_SELECT = sa.select(*(images.c[name] for name in _File._fields)).where(images.c.source_id.is_(None))
_NAMESAKES = _SELECT.where(
    images.c.folder == sa.bindparam("folder"),
    images.c.sort_name >= sa.bindparam("first"),
    images.c.sort_name < sa.bindparam("end"),
).limit(_MOST_NAMESAKES)
_SET = images.update().where(images.c.id == sa.bindparam("image"))


def renew(tx: sa.Connection, ids: Iterable[int]) -> None:
    """Pairs images anew. Call it after they arrive or go missing, or their paths or capture times change."""
    files = _by_ids(tx, ids)
    files += _by_ids(tx, {file.partner_id for file in files if file.partner_id})
    with_raw = sa.select(images.c.folder).where(IS_RAW).distinct()
    folders = {row.folder for row in execute_among(tx, with_raw, images.c.folder, {f.folder for f in files})}
    families: dict[tuple[str, str], set[_File]] = {}
    for file in files:
        if file.partner_id or file.folder in folders:
            families.setdefault(file.family, set()).add(file)
    changes = []
    for (folder, base), family in families.items():
        rows = tx.execute(_NAMESAKES, {"folder": folder, "first": f"{base}.", "end": f"{base}/"})
        family.update(file for file in map(_File._make, rows) if file.family == (folder, base))
        partner_of = dict(_pairs(list(family)))
        changed = (file.id for file in family if partner_of.get(file.id) != file.partner_id)
        changes += [{"image": image_id, "partner_id": partner_of.get(image_id)} for image_id in changed]
    if changes:
        revisions.relabel(tx)
        tx.execute(_SET, changes)


def of_images(tx: sa.Connection, ids: Iterable[int]) -> dict[int, int]:
    """Gives the partner's id for each of these images that has one."""
    select = sa.select(images.c.id, images.c.partner_id).where(images.c.partner_id.is_not(None))
    return dict(execute_among(tx, select, images.c.id, ids))


def _by_ids(tx: sa.Connection, ids: Iterable[int]) -> list[_File]:
    return list(map(_File._make, execute_among(tx, _SELECT, images.c.id, ids)))


def _pairs(family: Sequence[_File]) -> Iterator[tuple[int, int]]:
    """Yields each pair both ways round. A file is in one at most: the surest, and then the camera's own."""
    raws = [file for file in family if file.format == "RAW"]
    others = [file for file in family if file.format != "RAW"]
    times = {file.taken_at for file in family if file.taken_at}
    # Where a camera's counter has come round again, a file without a time could belong to either shot.
    is_one_shot = not times or max(times) - min(times) <= _SAME_SHOT
    candidates = []
    for raw, other in product(raws, others):
        gap = abs(raw.taken_at - other.taken_at) if raw.taken_at and other.taken_at else None
        is_named_alike = other.stem in (raw.stem, raw.name.casefold())
        # A missing file must not hide one that is there, nor take it along to the trash.
        if (
            is_named_alike
            and raw.missing == other.missing
            and (is_one_shot if gap is None else gap <= _SAME_SHOT)
        ):
            doubts = gap is None, other.format not in _CAMERA_FORMATS, other.stem != raw.stem
            candidates.append((doubts, raw.id, other.id))
    taken = set[int]()
    for _, raw_id, other_id in sorted(candidates):
        if taken.isdisjoint((raw_id, other_id)):
            taken.update((raw_id, other_id))
            yield from ((raw_id, other_id), (other_id, raw_id))
