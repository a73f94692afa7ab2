"""Finds the images of a set, which is named by ids or by a filter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import sqlalchemy as sa

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.app.common.lookups import require_images
from likewise.app.images.places import images_as_in
from likewise.storage.db.base import Database, chunks
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records import images, listing, tags
from likewise.storage.records.images import Image
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.locations import Location

ImageSet = Sequence[int] | ImageFilter


@dataclass(frozen=True)
class Member:
    image: Image
    tags: list[str]
    place: Location | None  # None unless it was imported

    @property
    def path(self) -> str:
        """The folder and name that it is shown under."""
        return f"{self.image.folder}/{self.image.name}".removeprefix("/")


@dataclass(frozen=True)
class LeftOut:
    """An image whose file an export lacks."""

    id: int
    path: str
    reason: str


def ids_in(tx: sa.Connection, chosen: ImageSet) -> list[int]:
    """Lists each image once: ids in their own order, and those of a filter ascending."""
    if not isinstance(chosen, ImageFilter):
        require_images(tx, chosen)
        return list(dict.fromkeys(chosen))
    ids: list[int] = images.all_ids(tx) if chosen.is_empty else listing.matching(tx, chosen).tolist()
    return ids


def members(database: Database, ids: Sequence[int], chosen: ImageSet) -> Iterator[Member | LeftOut]:
    """Reads the images in batches, so that no transaction waits for a slow consumer."""
    folders = chosen.folders if isinstance(chosen, ImageFilter) else frozenset()
    for some in chunks(ids):
        with database.reading() as tx:
            found, tags_of = images_as_in(tx, some, folders), tags.of_images(tx, some)
        for image_id in some:
            if image_id in found:
                image, place = found[image_id]
                yield Member(image, tags_of[image_id], place)
            else:
                yield LeftOut(image_id, "", f"Image {image_id} was deleted meanwhile.")


def original_of(files: ImageFiles, member: Member) -> BinaryIO | LeftOut:
    """Opens a member's file, or says why it cannot. An outage is raised: the file may well be there."""
    try:
        return files.open_original(member.image.id, member.place)[1]
    except Unavailable:
        raise
    except (NotFound, StorageError) as error:
        return LeftOut(member.image.id, member.path, str(error))
