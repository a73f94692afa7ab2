"""One export of a set: it reads the members, names their files and notes what is left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.app.images.schemas import ImageSet, LeftOut, SetSummary
from likewise.app.images.selection import ids_in, images_as_in
from likewise.app.images.sets.names import folded, names_for
from likewise.storage.db.base import chunks
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records import tags
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location


@dataclass(frozen=True)
class Member:
    image: Image
    tags: list[str]
    place: Location | None  # None unless it was imported

    @property
    def path(self) -> str:
        """The folder and name that it is shown under."""
        return f"{self.image.folder}/{self.image.name}".removeprefix("/")


class Export:
    def __init__(
        self, files: ImageFiles, chosen: ImageSet, progress: Callable[[int, int], None] = lambda *_: None
    ) -> None:
        self._files, self._progress, self._names = files, progress, set[str]()
        self.summary = SetSummary()
        with files.stores.database.reading() as tx:
            self.ids, self._folders = ids_in(tx, chosen)

    def members(self) -> Iterator[Member]:
        """Reads the images in batches, so that no transaction waits for a slow consumer."""
        done = 0
        for some in chunks(self.ids):
            with self._files.stores.database.reading() as tx:
                found, tags_of = images_as_in(tx, some, self._folders), tags.of_images(tx, some)
            for i in some:
                self._progress(done := done + 1, len(self.ids))
                if i in found:
                    yield Member(found[i][0], tags_of[i], found[i][1])
                else:
                    self.summary.left_out.append(LeftOut(i, "", f"Image {i} was deleted meanwhile."))

    def original(self, member: Member) -> BinaryIO | None:
        """Opens a member's file, or notes why it cannot. An outage is raised: the file may well be there."""
        try:
            return self._files.open_original(member.image.id, member.place)[1]
        except Unavailable:
            raise
        except (NotFound, StorageError) as error:
            self.summary.left_out.append(LeftOut(member.image.id, member.path, str(error)))
            return None

    def name_for(self, image: Image, is_usable: Callable[[str], bool] = lambda _: True) -> str:
        """Takes the image's first name that is free. Those that differ only in case count as one."""
        name = next(name for name in names_for(image) if folded(name) not in self._names and is_usable(name))
        self._names.add(folded(name))
        return name
