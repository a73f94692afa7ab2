"""Finds the sidecars of a directory's pictures, and reads those that have changed."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text_files import lines_of
from likewise.app.images.photos import renew_facts
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.features.decoding.facts.outside import from_takeout
from likewise.features.decoding.facts.values import MOST_METADATA_BYTES, NO_FACTS, Facts
from likewise.features.decoding.facts.xmp import from_xmp
from likewise.features.decoding.formats import RAW_EXTENSIONS
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import locations
from likewise.storage.records.photos import Json

_BATCH = 256
_TAKEOUT_STEM = 46  # Google cuts a sidecar's name to so many characters, before any number and ".json".
_NUMBER = re.compile(r"\(\d+\)\Z")
_WITH_WORDS = re.compile(r"(.+)-([^-_.()\d]{0,30})", re.S)
# Google adds "-edited" in the account's language. Any words beyond ASCII count, and else these roots do:
# `party-cake.jpg` must not get the date and place of `party.jpg`.
_EDITED = re.compile(
    "[^ -~]|edit|edyt|bearb|bewerk|geredig|gewysig|modif|redig|redag|muok|muudet|uprav|ured|urej|izmen|szerk"
    "|breytt|labot|sunting|haririwa|binago|effects|smile|^mix$",
    re.IGNORECASE,
)
# An edit may be saved in another format than its original has.
_ORIGINALS_EXTENSIONS = [form for e in (".jpg", ".jpeg", ".heic", ".png", ".dng") for form in (e, e.upper())]


class _Found(NamedTuple):
    name: str
    byte_size: int
    modified_ns: int
    is_of_a_raw: bool = False  # one with the picture's name, which may lie otherwise than the picture


class Sidecars:
    """The sidecars among the files of one directory."""

    def __init__(self, directory: Path, names: Collection[str], exclusions: Exclusions) -> None:
        self._directory = directory
        self._names = {
            _spelt_plainly(name): name
            for name in sorted(filter(is_sidecar, names))
            if not exclusions.has_file(directory, name)
        }
        parts = (_spelt_plainly(name).rpartition(".") for name in (names if self._names else ()))
        self._raw_stems = {stem for stem, _, extension in parts if f".{extension}" in RAW_EXTENSIONS}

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
                        said = from_xmp(text, picture.rpartition(".")[2])
                        xmp.append(replace(said, orientation=None) if found.is_of_a_raw else said)
                    else:
                        takeout.append(from_takeout(text))
        both = {"xmp": Facts.combined(xmp), "takeout": Facts.combined(takeout)}
        return {kind: facts.as_json() for kind, facts in both.items() if facts != NO_FACTS} or None

    def _of(self, picture: str) -> list[_Found]:
        name = unicodedata.normalize("NFC", picture)
        stem, extension = os.path.splitext(name)  # noqa: PTH122 - It runs for every file of a scan.
        is_beside_raw = stem in self._raw_stems and extension.lower() not in RAW_EXTENSIONS
        xmp = [
            found._replace(is_of_a_raw=is_beside_raw and wanted == stem)
            for wanted in dict.fromkeys((name, stem))
            if (found := self._at(f"{wanted}.xmp"))
        ]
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


def _spelt_plainly(name: str) -> str:
    stem, _, extension = unicodedata.normalize("NFC", name).rpartition(".")
    return f"{stem}.{extension.lower()}"


def _takeout_names(stem: str, extension: str) -> Iterator[str]:
    """Yields the names that Google may have given a picture's sidecar, the likeliest first.

    `a-edited.jpg` shares that of `a.jpg`, and `a(1).jpg` has `a.jpg(1).json`.
    """
    yield from _spellings(stem, [extension])
    edited, number = _without_number(stem)
    if number:
        yield from _spellings(edited, [extension], number)
    found = _WITH_WORDS.fullmatch(edited)
    # In a long name, the word is cut short.
    if found and (_EDITED.search(found[2]) or len(edited) >= _TAKEOUT_STEM):
        extensions = list(dict.fromkeys([extension, *_ORIGINALS_EXTENSIONS]))
        yield from _spellings(found[1], extensions, number)
        original, own_number = _without_number(found[1])
        if own_number and not number:
            yield from _spellings(original, extensions, own_number)


def _without_number(stem: str) -> tuple[str, str]:
    return (stem[: found.start()], found[0]) if (found := _NUMBER.search(stem)) else (stem, "")


def _spellings(stem: str, extensions: list[str], number: str = "") -> Iterator[str]:
    whole = (f"{stem}{extension}{end}" for extension in extensions for end in (".supplemental-metadata", ""))
    for start in (*whole, stem):
        yield f"{start[:_TAKEOUT_STEM]}{number}.json"
        yield f"{start}{number}.json"
