"""Finds a folder's pictures, and what has changed among them, without reading any."""

# ruff: noqa: PTH112, PTH113, PTH114 - Unlike the tests of `Path`, these do not raise on a stale mount.

import errno
import json
import os
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from os.path import isdir, isfile, islink
from pathlib import Path
from typing import NamedTuple

from likewise.app.common.text import clean, sentence
from likewise.app.ingest.folders.exclusions import Exclusions, Kind, kind_of
from likewise.app.ingest.folders.sidecars import Sidecars
from likewise.app.ingest.schemas import ImportSummary, Refusal
from likewise.app.ingest.sidecars import is_sidecar
from likewise.storage.db.base import Database
from likewise.storage.records import locations, refusals
from likewise.storage.records.locations import Location

# The coarsest times that a file system keeps are FAT's.
_CLOCK_TICK_NS = 2_000_000_000
_EPOCH = datetime.fromisoformat("1970-01-01")
_LINK = "a symbolic link is not followed. Import its target by itself"

Unreadable = Callable[[Path, OSError], None]


class Signature(NamedTuple):
    """What changes when a directory's entries or permissions do, or a drive is mounted there."""

    device: int
    inode: int
    modified_ns: int
    changed_ns: int


@dataclass(frozen=True)
class FoundFile:
    path: Path
    byte_size: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> "FoundFile | None":
        """Looks at a path. None for anything but a regular file. Symbolic links are not followed."""
        status = path.lstat()
        return cls(path, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

    @classmethod
    def from_json(cls, line: str) -> "FoundFile":
        path, *facts = json.loads(line)
        return cls(Path(path), *facts)

    @property
    def modified(self) -> datetime:
        """In UTC."""
        return _EPOCH + timedelta(microseconds=min(max(self.modified_ns, 0), 2**63) // 1000)

    def as_json(self) -> str:
        """Gives one line of ASCII, also for a path that is no text."""
        return json.dumps([str(self.path), self.byte_size, self.modified_ns])

    def is_as_known(self, place: Location) -> bool:
        return (self.byte_size, self.modified_ns) == (place.byte_size, place.modified_ns)


@dataclass
class Listing:
    """What a directory holds. `signature` is None if it is so new that it may change again unnoticed."""

    directory: Path
    files: list[FoundFile] = field(default_factory=list)
    skipped: Counter[Kind] = field(default_factory=Counter)
    signature: Signature | None = None
    sidecars: Sidecars | None = None  # only if the whole directory was listed, and no marker keeps it out

    def add(self, names: Iterable[str], exclusions: Exclusions, unreadable: Unreadable) -> None:
        for name in sorted(names):
            if exclusions.has_file(self.directory, name):
                continue
            if (kind := kind_of(name)) != "candidate":
                self.skipped[kind] += 1
                continue
            path = self.directory / name
            try:
                if found := FoundFile.at(path):
                    self.files.append(found)
                elif islink(path) and not (isdir(path) and exclusions.has_subdirectory(self.directory, name)):
                    unreadable(path, OSError(errno.ELOOP, _LINK))
            except FileNotFoundError:
                continue
            except OSError as error:
                unreadable(path, error)


@dataclass(frozen=True)
class Scope:
    """The part of a folder to compare."""

    paths: Collection[Path] = ()  # files, and directories with all below them; they may be gone
    directories: Collection[Path] = ()  # without those of their subdirectories that are `listed`
    listed: Container[Path] = ()
    on_listing: Callable[[Listing], None] = lambda listing: None  # may raise, to stop the import


@dataclass
class FolderChanges:
    """Compares a scope with the library. The lists are complete once `new_files` is exhausted."""

    database: Database
    exclusions: Exclusions
    scope: Scope
    with_deleted: bool
    summary: ImportSummary = field(default_factory=ImportSummary)
    errors: dict[Path, str] = field(default_factory=dict)  # why files and directories cannot be read
    altered: dict[FoundFile, Location] = field(default_factory=dict)
    vanished: list[Location] = field(default_factory=list)
    unsure: set[int] = field(default_factory=set)  # images that may have gone missing, or have returned
    # Directories whose sidecars may have changed: those of some pictures, or with None, of any.
    stale_sidecars: dict[Path, list[str] | None] = field(default_factory=dict)
    _listed: set[Path] = field(default_factory=set)

    def new_files(self) -> Iterator[FoundFile]:
        root, paths = self.exclusions.root, set(self.scope.paths)
        outermost = sorted(path for path in paths if paths.isdisjoint(path.parents))
        shallow = sorted(d for d in self.scope.directories if paths.isdisjoint((d, *d.parents)))
        trees = [path for path in outermost if path == root or isdir(path)]
        visited: set[bytes] = set()
        for tops, but in ((trees, ()), (shallow, self.scope.listed)):
            for top in tops:
                if os.fsencode(top) in visited or self._is_left_out(top):
                    continue
                for listing in listings(top, self.exclusions, self._unreadable, but):
                    self.scope.on_listing(listing)
                    self._listed.add(listing.directory)
                    if listing.sidecars:
                        visited.add(os.fsencode(listing.directory))
                        yield from self._compared(listing, None)
        names = defaultdict(list)
        for path in outermost:
            if path != root and os.fsencode(path.parent) not in visited:
                names[path.parent].append(path.name)
        for directory, some in names.items():
            if not self.exclusions.has_directory(directory):
                listing = Listing(directory)
                present = (name for name in some if isfile(directory / name) or islink(directory / name))
                listing.add(present, self.exclusions, self._unreadable)
                self.stale_sidecars[directory] = None if any(map(is_sidecar, some)) else some
                yield from self._compared(listing, some)
        self._note_unvisited(outermost, visited)

    def record_refusals(self) -> None:
        """Makes `errors` the refusals of the part of the folder that has been compared."""
        with self.database.reading() as tx:
            stored = refusals.under(tx, {*self.scope.paths, *self.scope.directories})
        found = {path: (label_of(path, self.exclusions.root), why) for path, why in self.errors.items()}
        new = {path: found[path] for path in sorted(found) if stored.get(path) != found[path]}
        lifted = [path for path in stored if path not in found and self._covers(path)]
        # A scan that finds nothing new must not look like a change of the library.
        if new or lifted:
            with self.database.writing() as tx:
                refusals.change(tx, new, lifted)

    def _covers(self, path: Path) -> bool:
        """Tells whether the finished comparison would have met what lies at this path."""
        if any(part in self.scope.paths for part in (path, *path.parents)):
            return True
        return path in self._listed or (path.parent in self._listed and path not in self.scope.listed)

    def _unreadable(self, path: Path, error: OSError) -> None:
        self.summary.refused.append(Refusal(path=clean(str(path)), reason=sentence(error.strerror)))
        if not isinstance(error, FileNotFoundError):
            self.errors[path] = sentence(error.strerror)

    def _is_left_out(self, top: Path) -> bool:
        """Tells whether a directory is excluded. The walk finds its own marker, so a watch sees that go."""
        rules = self.exclusions
        return top != rules.root and (
            islink(top) or rules.has_subdirectory(top.parent, top.name) or rules.has_directory(top.parent)
        )

    def _compared(self, listing: Listing, names: list[str] | None) -> Iterator[FoundFile]:
        """Yields the listing's new files, and notes the others. With `names`, it speaks of those alone."""
        with self.database.reading() as tx:
            known = locations.in_directory(tx, listing.directory, names)
            missing = locations.missing_in_directory(tx, listing.directory, names)
        self.summary.skipped_videos += listing.skipped["video"]
        self.summary.skipped_documents += listing.skipped["document"]
        for file in listing.files:
            place = known.pop(file.path.name, None)
            stamp = None  # A file that is read again gets a new location, which knows of no sidecar.
            if place and place.image_id and file.is_as_known(place):
                self.summary.unchanged += 1
                self.unsure |= {place.image_id} & missing
                stamp = place.sidecar_stamp
            elif place and place.image_id:
                self.altered[file] = place
            elif place and file.is_as_known(place) and not self.with_deleted:
                self.summary.deleted_earlier += 1
                continue
            else:
                yield file
            is_unsure = listing.directory not in self.stale_sidecars
            if is_unsure and listing.sidecars and listing.sidecars.stamp(file.path.name) != stamp:
                self.stale_sidecars[listing.directory] = None
        for name, place in known.items():
            self._note_absent(place, is_excluded=self.exclusions.has_file(listing.directory, name))

    def _note_unvisited(self, tops: list[Path], visited: set[bytes]) -> None:
        # Where letter case is ignored, a renamed directory still answers to its old name.
        spellings = {os.fsdecode(directory).casefold() for directory in visited}
        with self.database.reading() as tx:
            known = {found for top in tops for found in locations.directories_under(tx, top)}
            for directory in map(Path, map(os.fsdecode, known - visited)):
                places = locations.in_directory(tx, directory).values()
                is_gone = str(directory).casefold() in spellings or not isdir(directory)
                if is_gone or self.exclusions.has_directory(directory):
                    for place in places:
                        self._note_absent(place, is_excluded=not is_gone)
                else:
                    self.unsure.update(place.image_id for place in places if place.image_id)

    def _note_absent(self, place: Location, *, is_excluded: bool) -> None:
        """Notes a known file that the scan did not meet. An excluded one keeps its image while it exists."""
        if is_excluded and place.image_id and os.path.lexists(place.path):
            self.summary.excluded += 1
        else:
            self.vanished.append(place)


def file_at(place: Location) -> FoundFile | None:
    with suppress(OSError):
        return FoundFile.at(place.path)
    return None


def is_there(place: Location) -> bool:
    """Tells whether a file lies at this place, and is unchanged."""
    return (found := file_at(place)) is not None and found.is_as_known(place)


def label_of(path: Path, root: Path) -> str:
    """Gives the path as it is shown: from the imported folder's name on."""
    return clean("/".join(path.parts[len(root.parent.parts) :]))


def walk(root: Path, unreadable: Unreadable) -> Iterator[tuple[Path, list[FoundFile]]]:
    """Yields each directory and its candidate files, by the built-in exclusions."""
    for listing in listings(root, Exclusions(root), unreadable):
        yield listing.directory, listing.files


def listings(
    top: Path, exclusions: Exclusions, unreadable: Unreadable, but: Container[Path] = ()
) -> Iterator[Listing]:
    """Lists `top` and the directories below it, except those in `but`. Follows no link."""
    waiting = [top]
    while waiting:
        listing = Listing(directory := waiting.pop())
        signature = signature_of(directory)
        try:
            with os.scandir(directory) as entries:
                is_directory = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError as error:
            unreadable(directory, error)
            continue
        if not exclusions.is_marked(directory, is_directory):
            listing.add((name for name in is_directory if not is_directory[name]), exclusions, unreadable)
            listing.sidecars = Sidecars(directory, is_directory, exclusions)
            waiting += (
                directory / name
                for name in sorted(filter(is_directory.get, is_directory), reverse=True)
                if directory / name not in but and not exclusions.has_subdirectory(directory, name)
            )
        now, times = time.time_ns(), (file.modified_ns for file in listing.files)
        if signature and all(abs(now - at) > _CLOCK_TICK_NS for at in (signature.modified_ns, *times)):
            listing.signature = signature
        yield listing


def signature_of(directory: Path) -> Signature | None:
    """Looks at a directory. None if it is gone."""
    with suppress(OSError):
        status = directory.stat()
        return Signature(status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return None
