"""Finds the library images that a file speaks of: by content, else by name."""

import re
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import unquote

import sqlalchemy as sa
from pydantic import AfterValidator, ConfigDict, StringConstraints, model_validator

from likewise.app.common.lookups import ids_by_own_id
from likewise.app.common.schemas import StrictModel
from likewise.app.common.text import clean, listed, split_path
from likewise.storage.db.base import chunks
from likewise.storage.records import catalogue, images

SHA256 = r"^[0-9a-fA-F]{64}$"

_MOST_COUNTED = 20
_PLACES = f"SELECT image_id, folder FROM paths WHERE name = ? AND {{}} LIMIT {_MOST_COUNTED + 1}"
_ANYWHERE, _AT, _ENDING = map(_PLACES.format, ("1", "folder = ?", "folder >= ? AND folder < ?"))


class Reference(StrictModel):
    """Names a library image, by its content, its path or the user's own id."""

    model_config = ConfigDict(frozen=True)

    sha256: Annotated[str, StringConstraints(pattern=SHA256, to_lower=True)] | None = None
    path: Annotated[str, AfterValidator(clean)] | None = None
    external_id: Annotated[str, AfterValidator(clean)] | None = None

    @model_validator(mode="after")
    def _names_an_image(self) -> Self:
        if not (self.sha256 or self.path or self.external_id):
            raise ValueError("an image needs a `sha256` or a `path`, or an `external_id`")
        return self

    def __str__(self) -> str:
        return repr((self.path or self.external_id or self.sha256 or "")[:300])


@dataclass(frozen=True)
class Matches:
    ids: dict[Reference, int]
    problems: list[str]  # one for each reference without an id
    by_name_only: int  # references with a hash that no image has, which were found by their path


def match(tx: sa.Connection, references: Collection[Reference]) -> Matches:
    by_hash = images.ids_by_hash(tx, {r.sha256 for r in references if r.sha256})
    ids = {r: by_hash[r.sha256] for r in references if r.sha256 in by_hash}
    by_own_id = ids_by_own_id(tx, {r.external_id for r in references if r.external_id})
    ids = {r: by_own_id[r.external_id] for r in references if r.external_id in by_own_id} | ids
    problems = []
    if others := sorted(set(references) - ids.keys(), key=str):
        with closing(PathIndex(tx)) as index:
            for some in chunks(others):
                found = index.find(tx, [reference.path or "" for reference in some])
                for reference in some:
                    if isinstance(outcome := found[reference.path or ""], int):
                        ids[reference] = outcome
                    else:
                        problems.append(f"{reference} {outcome}")
    return Matches(ids, problems, sum(bool(r.sha256) and r.sha256 not in by_hash for r in ids))


class PathIndex:
    """Finds images by the end of a path, at a cost that does not grow with those that share a name.

    It lies in a temporary database, so that memory stays flat. Folders are stored backwards, which
    makes those with the same end neighbours.
    """

    def __init__(self, tx: sa.Connection) -> None:
        self._index = sqlite3.connect("")
        self._index.executescript("""
            CREATE TABLE paths (name, folder, image_id, PRIMARY KEY (name, folder, image_id)) WITHOUT ROWID;
            CREATE TABLE loaded (name PRIMARY KEY) WITHOUT ROWID;
        """)
        self._add((image_id, *split_path(label)) for image_id, label in catalogue.paths_of_copies(tx))

    def close(self) -> None:
        self._index.close()

    def find(self, tx: sa.Connection, paths: Collection[str]) -> dict[str, int | str]:
        """Gives each path its image's id, or the end of a sentence that says why it has none."""
        readings = {path: _readings(path) for path in paths}
        known = set[str]()
        for some in chunks(list({name for pairs in readings.values() for _, name in pairs})):
            new = catalogue.names_in_use(tx, set(some) - self._among("loaded", some))
            self._index.executemany("INSERT INTO loaded VALUES (?)", zip(new))
            self._add(catalogue.places_named(tx, new))
            known |= self._among("paths", some)
        return {path: self._one([pair for pair in readings[path] if pair[1] in known]) for path in readings}

    def _among(self, table: str, names: Collection[str]) -> set[str]:
        asked = ",".join(["(?)"] * len(names))
        select = f"SELECT * FROM (VALUES {asked}) WHERE EXISTS (SELECT 1 FROM {table} WHERE name = column1)"
        return {name for (name,) in self._index.execute(select, list(names))}

    def _add(self, places: Iterable[tuple[int, str, str]]) -> None:
        rows = ((name, folder[::-1], image_id) for image_id, folder, name in places)
        self._index.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", rows)

    def _one(self, readings: list[tuple[str, str]]) -> int | str:
        for folder, name in readings:
            places = self._places(name, folder[::-1])
            ids, are_all = {image_id for image_id, _ in places}, len(places) <= _MOST_COUNTED
            if len(ids) == 1 and (are_all or not self._has_rival(name, folder[::-1], places[0][0])):
                return ids.pop()
            if ids:
                count = len(ids) if are_all else "many"
                folders = listed(sorted({repr(backwards[::-1]) for _, backwards in places}))
                return f"is ambiguous: {count} images have that name, in {folders}."
        return "is not in the library."

    def _places(self, name: str, backwards: str) -> list[tuple[int, str]]:
        """Finds the places that fit a folder.

        Libraries start at different depths, so one may end the other.
        """
        ask = self._index.execute
        if not backwards:
            return ask(_ANYWHERE, (name,)).fetchall()
        if exact := ask(_AT, (name, backwards)).fetchall():
            return exact
        places = ask(_ENDING, (name, f"{backwards}/", f"{backwards}0")).fetchall()  # "0" follows "/"
        while backwards := backwards.rpartition("/")[0]:
            places += ask(_AT, (name, backwards))
        return places

    def _has_rival(self, name: str, backwards: str, image_id: int) -> bool:
        """Tells whether another image lies behind the many copies of this one."""
        ends = (f"{backwards}/", f"{backwards}0") if backwards else ("", "\U0010ffff")
        select = _PLACES.format("folder >= ? AND folder < ? AND image_id != ?")
        return self._index.execute(select, (name, *ends, image_id)).fetchone() is not None


def is_address(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def path_in(address: str) -> str:
    """Gives the path of an address, without its host and its query."""
    return unquote(re.split("[?#]", address.partition("://")[2].partition("/")[2])[0])


def _readings(path: str) -> list[tuple[str, str]]:
    """Splits the path as written, and again with Windows' slashes and pasted spaces made plain."""
    if is_address(path):
        folder, name = split_path(path_in(path))
        return [(folder, name), ("", name)]
    plain = path.replace("\\", "/").replace("\N{NO-BREAK SPACE}", " ")
    return [split_path(spelling) for spelling in dict.fromkeys((path, plain)) if spelling]
