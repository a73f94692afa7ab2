"""Finds the library images that a file speaks of: by content, else by name."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self
from urllib.parse import unquote

import sqlalchemy as sa
from pydantic import AfterValidator, ConfigDict, StringConstraints, model_validator

from likewise.app.common.lookups import ids_by_own_id
from likewise.app.common.places import Parts, split_fragment
from likewise.app.common.schemas import StrictModel
from likewise.app.common.text import clean, listed, split_path
from likewise.storage.db.base import chunks
from likewise.storage.records import catalogue, images, sources

SHA256 = r"^[0-9a-fA-F]{64}$"

_MOST_COUNTED = 20
_WHICH_PART = "has several shots or pages. End its path in a time or a page, such as #t=65.2 or #page=3."
_FILE_CHANGED = "is a shot or a page of another version of that file. To go by its place, remove its hash."
_NO_SUCH_PART = "names a time, a page or a picture that its file does not have."


class Reference(StrictModel):
    """Names a library image, by its content, its path or the user's own id.

    The path of a shot or a page ends in its time or page, such as `#t=65.2` or `#page=3`.
    """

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
    problems, named = dict[Reference, str](), set(references) - ids.keys()
    if named:
        with closing(PathIndex(tx)) as index:
            found = index.find(tx, {path for r in named for path in _paths_of(r)})
        for reference in named:
            outcomes = [found[path] for path in _paths_of(reference)]
            if known := [outcome for outcome in outcomes if isinstance(outcome, int)]:
                ids[reference] = known[0]
            else:
                problems[reference] = str(outcomes[-1])
    first_of, parts_of = sources.firsts_of(tx, ids.values()), cache(lambda i: Parts(sources.places_in(tx, i)))
    for reference in [r for r in ids if ids[r] in first_of]:
        parts, fragment = parts_of(first_of[ids[reference]]), split_fragment(reference.path or "")[1]
        if reference.sha256 and reference.sha256 not in by_hash:
            # After an edit, another page may have that number. An external id stays with its page.
            if reference in named and (fragment or len(parts) > 1):
                problems[reference] = _FILE_CHANGED
                del ids[reference]
        elif fragment and (part := parts.at(fragment)):
            ids[reference] = part
        elif fragment or (reference in named and len(parts) > 1):
            problems[reference] = _NO_SUCH_PART if fragment else _WHICH_PART
            del ids[reference]
    told = [f"{reference} {problems[reference]}" for reference in sorted(problems, key=str)]
    return Matches(ids, told, sum(bool(r.sha256) and r.sha256 not in by_hash for r in ids))


def _paths_of(reference: Reference) -> list[str]:
    """Lists what the file's path may be: a name can end like a fragment."""
    path = reference.path or ""
    return list(dict.fromkeys((path, split_fragment(path)[0])))


class PathIndex:
    """Finds files' first images by the end of a path, at a cost that does not grow with their namesakes.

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
        names = json.dumps(list({name for pairs in readings.values() for _, name in pairs}))
        load = "INSERT OR IGNORE INTO loaded SELECT value FROM json_each(?) RETURNING name"
        for new in chunks([name for (name,) in self._index.execute(load, [names])]):
            self._add(catalogue.places_named(tx, new))
        return {path: self._one(pairs) for path, pairs in readings.items()}

    def _add(self, places: Iterable[tuple[int, str, str]]) -> None:
        rows = ((name, folder[::-1], image_id) for image_id, folder, name in places)
        self._index.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", rows)

    def _one(self, readings: list[tuple[str, str]]) -> int | str:
        for folder, name in readings:
            ids = self._fitting("DISTINCT image_id", name, folder[::-1])
            if len(ids) == 1:
                return int(ids.pop())
            if ids:
                count = len(ids) if len(ids) <= _MOST_COUNTED else "many"
                folders = (repr(backwards[::-1]) for backwards in self._fitting("folder", name, folder[::-1]))
                return f"is ambiguous: {count} images have that name, in {listed(sorted(folders))}."
        return "is not in the library."

    def _fitting(self, column: str, name: str, backwards: str) -> set[Any]:
        """Reads a column of the first places that fit a folder.

        Libraries start at different depths, so one may end the other.
        """

        def ask(condition: str, *values: str) -> set[Any]:
            select = f"SELECT {column} FROM paths WHERE name = ? AND {condition} LIMIT ?"
            return {value for (value,) in self._index.execute(select, (name, *values, _MOST_COUNTED + 1))}

        if not backwards:
            return ask("true")
        if exact := ask("folder = ?", backwards):
            return exact
        found = ask("folder >= ? AND folder < ?", f"{backwards}/", f"{backwards}0")  # "0" follows "/"
        while backwards := backwards.rpartition("/")[0]:
            found |= ask("folder = ?", backwards)
        return found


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
