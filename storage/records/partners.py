"""Pairs a photo with its companion: the RAW file that shows the same shot, or a Live Photo's clip."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, product
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among
from likewise.storage.db.tables import IS_COMPANION, images
from likewise.storage.records import revisions

_SAME_SHOT = timedelta(seconds=2)
_ANY_ZONE = timedelta(hours=27)  # A photo has the time of its place, and a clip often that of UTC.
_LONGEST_CLIP_SECONDS = 4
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
    within: dict[str, Any] | None

    @property
    def is_clip(self) -> bool:
        said = self.within or {}
        return "duration" in said and said["duration"] <= _LONGEST_CLIP_SECONDS and said["images"] == 1

    @property
    def stem(self) -> str:
        return self.name.casefold().rsplit(".", 1)[0]

    @property
    def family(self) -> tuple[str, str]:
        """What it has in common with any file that could be its partner."""
        return self.folder, _EXTENSIONS.sub("", self.sort_name, count=1)


# An edit may have made a partner a later part of its file.
_SELECT = sa.select(*(images.c[name] for name in _File._fields)).where(
    (sa.func.coalesce(images.c.part, 0) == 0) | images.c.partner_id.is_not(None)
)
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
    mixed = sa.select(images.c.folder).where(IS_COMPANION).distinct()
    folders = {row.folder for row in execute_among(tx, mixed, images.c.folder, {f.folder for f in files})}
    families: dict[tuple[str, str], dict[int, _File]] = {}
    for file in files:
        if file.partner_id or file.folder in folders:
            families.setdefault(file.family, {})[file.id] = file
    changes = []
    for (folder, base), family in families.items():
        rows = tx.execute(_NAMESAKES, {"folder": folder, "first": f"{base}.", "end": f"{base}/"})
        family.update({file.id: file for file in map(_File._make, rows) if file.family == (folder, base)})
        partner_of = dict(_pairs(list(family.values())))
        changed = (file.id for file in family.values() if partner_of.get(file.id) != file.partner_id)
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
    pictures, taken = [file for file in family if not file.within], set[int]()
    clips = [file for file in family if file.is_clip]
    for _, companion, photo in chain(sorted(_with_raws(pictures)), sorted(_with_clips(pictures, clips))):
        # A missing file must not hide one that is there, nor take it along to the trash.
        if companion.missing == photo.missing and taken.isdisjoint((companion.id, photo.id)):
            taken.update((companion.id, photo.id))
            yield from ((companion.id, photo.id), (photo.id, companion.id))


_Candidate = tuple[tuple[bool, ...], _File, _File]
"""The doubts about a pair, its companion and its photo."""


def _with_raws(pictures: Sequence[_File]) -> Iterator[_Candidate]:
    raws = [file for file in pictures if file.format == "RAW"]
    others = [file for file in pictures if file.format != "RAW"]
    times = {file.taken_at for file in pictures if file.taken_at}
    # Where a camera's counter has come round again, a file without a time could belong to either shot.
    is_one_shot = not times or max(times) - min(times) <= _SAME_SHOT
    for raw, other in product(raws, others):
        gap, is_named_alike = _gap(raw, other), other.stem in (raw.stem, raw.name.casefold())
        if is_named_alike and (is_one_shot if gap is None else gap <= _SAME_SHOT):
            yield (gap is None, other.format not in _CAMERA_FORMATS, other.stem != raw.stem), raw, other


def _with_clips(pictures: Sequence[_File], clips: Sequence[_File]) -> Iterator[_Candidate]:
    for clip, photo in product(clips, (file for file in pictures if file.format in _CAMERA_FORMATS)):
        gap = _gap(clip, photo)
        if clip.stem == photo.stem and (gap is None or gap <= _ANY_ZONE):
            yield (gap is None, photo.format != "HEIC"), clip, photo


def _gap(one: _File, other: _File) -> timedelta | None:
    return abs(one.taken_at - other.taken_at) if one.taken_at and other.taken_at else None
