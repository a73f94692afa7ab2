"""Finds the sidecars of a directory's pictures, and reads those that have changed."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from likewise.app.errors import InvalidRequest
from likewise.app.images.photos import beside, renew_facts
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.text_files import lines_of
from likewise.features.decoding.facts.takeout import from_takeout
from likewise.features.decoding.facts.values import MOST_METADATA_BYTES, Facts
from likewise.features.decoding.facts.xmp import from_xmp
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import locations
from likewise.storage.records.photos import Json

_BATCH = 256
_TAKEOUT_STEM = 46  # Google cuts a sidecar's name to so many characters, before any number and ".json".
_TAKEOUT_VARIANT = re.compile(r"(.*?)(?:-edited|-bearbeitet|-modifié|-editado|-modificato)?(\(\d+\))?", re.S)


class _Found(NamedTuple):
    name: str
    byte_size: int
    modified_ns: int


class Sidecars:
    """The sidecars among the files of one directory."""

    def __init__(self, directory: Path, names: Iterable[str], exclusions: Exclusions) -> None:
        self._directory = directory
        self._names = {
            _spelt_plainly(name): name
            for name in sorted(filter(is_sidecar, names))
            if not exclusions.has_file(directory, name)
        }

    def stamp(self, picture: str) -> str | None:
        """Returns what changes whenever a picture's sidecars do, or None if it has none. Opens no file."""
        if not (self._names and (found := self._of(picture))):
            return None
        return hashlib.blake2s(ascii(list(map(tuple, found))).encode(), digest_size=12).hexdigest()

    def read(self, picture: str) -> Json | None:
        """Reads a picture's sidecars, or raises `OSError`. One that is too large or no text says nothing."""
        xmp, takeout = [], []
        for found in self._of(picture):
            with (self._directory / found.name).open("rb") as file:
                content = file.read(min(found.byte_size, MOST_METADATA_BYTES) + 1)
            if len(content) <= MOST_METADATA_BYTES:
                with suppress(InvalidRequest):
                    text = "".join(lines_of(content))
                    if found.name.lower().endswith(".xmp"):
                        xmp.append(from_xmp(text))
                    else:
                        takeout.append(from_takeout(text))
        return beside(Facts.combined(xmp), Facts.combined(takeout))

    def _of(self, picture: str) -> list[_Found]:
        name = unicodedata.normalize("NFC", picture)
        stem, extension = os.path.splitext(name)  # noqa: PTH122 - It runs for every file of a scan.
        xmp = [found for wanted in dict.fromkeys((name, stem)) if (found := self._at(f"{wanted}.xmp"))]
        # Only the best match: the later ones may be those of the picture that this one is a variant of.
        takeout = next(filter(None, map(self._at, _takeout_names(stem, extension))), None)
        return [*xmp, takeout] if takeout else xmp

    def _at(self, wanted: str) -> _Found | None:
        if name := self._names.get(wanted):
            with suppress(OSError):
                if stat.S_ISREG((status := (self._directory / name).lstat()).st_mode):
                    return _Found(name, status.st_size, status.st_mtime_ns)
        return None


def is_sidecar(name: str) -> bool:
    return name.lower().endswith((".xmp", ".json"))


def sync_sidecars(
    database: Database,
    exclusions: Exclusions,
    directory: Path,
    pictures: Collection[str] | None = None,
    on_batch: Callable[[], None] = lambda: None,
) -> int:
    """Records the new, changed and removed sidecars of a directory's images, or of those `pictures`.

    Returns how many images changed. `on_batch` may raise, to stop.
    """
    try:
        names = set(os.listdir(directory))  # noqa: PTH208 - No paths are needed.
    except OSError:
        return 0
    sidecars = Sidecars(directory, names, exclusions)
    among = None if pictures is None else list(map(os.fsencode, pictures))
    with database.reading() as tx:
        known = locations.in_directory(tx, os.fsencode(directory), among)
    # A missing image keeps what its sidecar said, since the two mostly go and return together.
    stale = [
        (name, place._replace(sidecar_stamp=stamp))
        for place in known.values()
        if place.image_id and (name := os.fsdecode(place.file_name)) in names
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


def _spelt_plainly(name: str) -> str:
    stem, _, extension = unicodedata.normalize("NFC", name).rpartition(".")
    return f"{stem}.{extension.lower()}"


def _takeout_names(stem: str, extension: str) -> Iterator[str]:
    """Yields the names that Google may have given a picture's sidecar, the likeliest first.

    `a-edited.jpg` shares that of `a.jpg`, and `a(1).jpg` has `a.jpg(1).json`.
    """
    variant = _TAKEOUT_VARIANT.fullmatch(stem)
    assert variant
    for base, number in dict.fromkeys([(stem, ""), (variant[1], variant[2] or "")]):
        for start in (f"{base}{extension}.supplemental-metadata", f"{base}{extension}", base):
            yield f"{start[:_TAKEOUT_STEM]}{number}.json"
            yield f"{start}{number}.json"
