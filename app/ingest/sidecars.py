"""Pairs pictures with their sidecars by name, and reads what those say, for imports and uploads alike."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text_files import lines_of
from likewise.features.decoding.facts.outside import from_takeout
from likewise.features.decoding.facts.values import MOST_METADATA_BYTES, NO_FACTS, Facts
from likewise.features.decoding.facts.xmp import from_xmp
from likewise.features.decoding.formats import RAW_EXTENSIONS
from likewise.storage.records.photos import Json

File = TypeVar("File")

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


class SidecarNames:
    """The names of the sidecars among the files of one directory."""

    def __init__(self, names: Collection[str], is_wanted: Callable[[str], bool] = lambda _: True) -> None:
        self._names = {
            _spelt_plainly(name): name for name in sorted(filter(is_sidecar, names)) if is_wanted(name)
        }
        parts = (_spelt_plainly(name).rpartition(".") for name in (names if self._names else ()))
        self._raw_stems = {stem for stem, _, extension in parts if f".{extension}" in RAW_EXTENSIONS}

    def of(self, picture: str, file_named: Callable[[str], File | None]) -> list[tuple[File, bool]]:
        """Lists a picture's sidecars, the most trusted first, as far as `file_named` finds them.

        Each comes with whether it is that of a RAW file with the picture's name, which may lie otherwise.
        """

        def at(wanted: str) -> File | None:
            return file_named(self._names[wanted]) if wanted in self._names else None

        if not self._names:
            return []
        name = unicodedata.normalize("NFC", picture)
        stem, extension = os.path.splitext(name)  # noqa: PTH122 - It runs for every file of a scan.
        is_beside_raw = stem in self._raw_stems and extension.lower() not in RAW_EXTENSIONS
        xmp = [
            (file, is_beside_raw and wanted == stem)
            for wanted in dict.fromkeys((name, stem))
            if (file := at(f"{wanted}.xmp")) is not None
        ]
        # Only the best match: the later ones may be those of the picture that this one is a variant of.
        takeout = next((file for file in map(at, _takeout_names(stem, extension)) if file is not None), None)
        return xmp if takeout is None else [*xmp, (takeout, False)]


def is_sidecar(name: str) -> bool:
    return name.lower().endswith((".xmp", ".json"))


def is_xmp(name: str) -> bool:
    return name.lower().endswith(".xmp")


def text_of(content: bytes) -> str:
    """Decodes a sidecar. One that is too large or no text is empty."""
    with suppress(InvalidRequest):
        return "".join(lines_of(content)) if len(content) <= MOST_METADATA_BYTES else ""
    return ""


def said_of(picture: str, sidecars: Iterable[tuple[str, str, bool]]) -> Json | None:
    """Gives what is stored of a picture's sidecars. Each is a name, a text, and if it is a RAW's."""
    xmp, takeout = [], []
    for name, text, is_of_a_raw in sidecars:
        if is_xmp(name):
            said = from_xmp(text, picture.rpartition(".")[2])
            xmp.append(replace(said, orientation=None) if is_of_a_raw else said)
        else:
            takeout.append(from_takeout(text))
    both = {"xmp": Facts.combined(xmp), "takeout": Facts.combined(takeout)}
    return {kind: facts.as_json() for kind, facts in both.items() if facts != NO_FACTS} or None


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
