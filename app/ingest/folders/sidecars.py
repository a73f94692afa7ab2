"""Finds the sidecars of a directory's pictures, and reads those that have changed."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from likewise.app.images.photos import renew_facts
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.sidecars import SidecarNames, said_of, text_of
from likewise.features.decoding.facts.values import MOST_METADATA_BYTES
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import locations
from likewise.storage.records.photos import Json

_BATCH = 256


class _Found(NamedTuple):
    name: str
    byte_size: int
    modified_ns: int


class Sidecars:
    """The sidecars among the files of one directory."""

    def __init__(self, directory: Path, names: Collection[str], exclusions: Exclusions) -> None:
        self._directory = directory
        self._names = SidecarNames(names, lambda name: not exclusions.has_file(directory, name))

    def stamp(self, picture: str) -> str | None:
        """Returns what changes whenever a picture's sidecars do, or None if it has none. Opens no file."""
        found = [(*file, is_of_a_raw) for file, is_of_a_raw in self._names.of(picture, self._at)]
        return hashlib.blake2s(ascii(found).encode(), digest_size=12).hexdigest() if found else None

    def read(self, picture: str) -> Json | None:
        """Reads a picture's sidecars, or raises `OSError`. One that is too large or no text says nothing."""
        found = self._names.of(picture, self._at)
        return said_of(picture, [(file.name, self._text(file), is_of_a_raw) for file, is_of_a_raw in found])

    def _text(self, found: _Found) -> str:
        with (self._directory / found.name).open("rb") as file:
            return text_of(file.read(min(found.byte_size, MOST_METADATA_BYTES) + 1))

    def _at(self, name: str) -> _Found | None:
        with suppress(OSError):
            if stat.S_ISREG((status := (self._directory / name).lstat()).st_mode):
                return _Found(name, status.st_size, status.st_mtime_ns)
        return None


def sync_sidecars(
    database: Database,
    exclusions: Exclusions,
    directory: Path,
    pictures: Sequence[str] | None,
    on_batch: Callable[[], None],
) -> int:
    """Records the new, changed and removed sidecars of a directory's images, or of those `pictures`.

    Returns how many images changed. `on_batch` may raise, to stop.
    """
    try:
        names = set(os.listdir(directory))  # noqa: PTH208 - No paths are needed.
    except OSError:
        return 0
    sidecars = Sidecars(directory, names, exclusions)
    with database.reading() as tx:
        known = locations.in_directory(tx, directory, pictures)
    # A missing image keeps what its sidecar said, since the two mostly go and return together.
    stale = [
        (name, place._replace(sidecar_stamp=stamp))
        for name, place in known.items()
        if place.image_id and name in names
        if (stamp := sidecars.stamp(name)) != place.sidecar_stamp and not exclusions.has_file(directory, name)
    ]
    changed = 0
    for some in chunks(stale, _BATCH):
        on_batch()
        read = {}
        for name, place in some:
            with suppress(OSError):  # It keeps its old stamp, so the next look tries again.
                read[place] = sidecars.read(name)
        if read:
            with database.writing() as tx:
                locations.put_sidecars(tx, read)
                changed += renew_facts(tx, (place.image_id for place in read if place.image_id))
    return changed
