"""Finds a folder's pictures, and what has changed among them, without reading any."""

import errno
import os
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from likewise.app.common.text import clean
from likewise.app.ingest.folders.exclusions import Exclusions, Kind, kind_of
from likewise.app.ingest.folders.sidecars import Sidecars, is_sidecar
from likewise.storage.db.base import Database
from likewise.storage.records import locations
from likewise.storage.records.locations import Location

# The coarsest times that a file system keeps are FAT's.
_CLOCK_TICK_NS = 2_000_000_000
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

    def is_as_known(self, place: Location) -> bool:
        return (self.byte_size, self.modified_ns) == (place.byte_size, place.modified_ns)


@dataclass
class Listing:
    """What a directory holds. `signature` is None if it is so new that it may change again unnoticed."""

    directory: Path
    files: list[FoundFile] = field(default_factory=list)
    skipped: Counter[Kind] = field(default_factory=Counter)
    signature: Signature | None = None
    marked: bool = False  # as one to leave out
    sidecars: Sidecars | None = None  # only if the whole directory was listed

    def add(self, names: Iterable[str], exclusions: Exclusions, unreadable: Unreadable) -> None:
        for name in sorted(names):
            if exclusions.has_file(self.directory, name):
                continue
            if (kind := kind_of(name)) != "candidate":
                self.skipped[kind] += 1
                continue
            try:
                if found := FoundFile.at(self.directory / name):
                    self.files.append(found)
                elif (path := self.directory / name).is_symlink() and not (
                    os.path.isdir(path) and exclusions.has_subdirectory(self.directory, name)  # noqa: PTH112
                ):
                    unreadable(path, OSError(errno.ELOOP, _LINK))
            except FileNotFoundError:
                continue
            except OSError as error:
                unreadable(self.directory / name, error)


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
    unchanged: int = 0
    deleted_earlier: int = 0
    excluded: int = 0  # files of images, at places that are now left out
    skipped: Counter[Kind] = field(default_factory=Counter)
    altered: list[tuple[FoundFile, Location]] = field(default_factory=list)
    vanished: list[Location] = field(default_factory=list)
    returned: set[int] = field(default_factory=set)
    unlisted: set[int] = field(default_factory=set)  # images in directories that cannot be read
    # Directories whose sidecars may have changed: those of some pictures, or with None, of any.
    stale_sidecars: dict[Path, list[str] | None] = field(default_factory=dict)
    _listed: set[Path] = field(default_factory=set)

    def new_files(self, unreadable: Unreadable) -> Iterator[FoundFile]:
        root, paths = self.exclusions.root, set(self.scope.paths)
        outermost = sorted(path for path in paths if paths.isdisjoint(path.parents))
        shallow = sorted(d for d in self.scope.directories if paths.isdisjoint((d, *d.parents)))
        trees = [path for path in outermost if path == root or os.path.isdir(path)]  # noqa: PTH112
        visited: set[bytes] = set()
        for tops, but in ((trees, ()), (shallow, self.scope.listed)):
            for top in tops:
                if os.fsencode(top) in visited or self._is_left_out(top):
                    continue
                for listing in listings(top, self.exclusions, unreadable, but):
                    self.scope.on_listing(listing)
                    self._listed.add(listing.directory)
                    if not listing.marked:
                        visited.add(os.fsencode(listing.directory))
                        yield from self._compared(listing, None)
        names = defaultdict(list)
        for path in outermost:
            if path != root and os.fsencode(path.parent) not in visited:
                names[path.parent].append(path.name)
        for directory, some in names.items():
            if not self.exclusions.has_directory(directory):
                listing = Listing(directory)
                listing.add(filter(partial(_is_file_or_link, directory), some), self.exclusions, unreadable)
                self.stale_sidecars[directory] = None if any(map(is_sidecar, some)) else some
                yield from self._compared(listing, some)
        self._note_unvisited(outermost, visited)

    def covers(self, path: Path) -> bool:
        """Tells whether the finished comparison would have met what lies at this path."""
        if any(part in self.scope.paths for part in (path, *path.parents)):
            return True
        return path in self._listed or (path.parent in self._listed and path not in self.scope.listed)

    def _is_left_out(self, top: Path) -> bool:
        """Tells whether a directory is excluded. The walk finds its own marker, so a watch sees that go."""
        return top != self.exclusions.root and (
            os.path.islink(top)  # noqa: PTH114 - never raises
            or self.exclusions.has_subdirectory(top.parent, top.name)
            or self.exclusions.has_directory(top.parent)
        )

    def _compared(self, listing: Listing, names: list[str] | None) -> Iterator[FoundFile]:
        """Yields the listing's new files, and notes the others. With `names`, it speaks of those alone."""
        directory = os.fsencode(listing.directory)
        among = None if names is None else [os.fsencode(name) for name in names]
        with self.database.reading() as tx:
            known = locations.in_directory(tx, directory, among)
            missing = locations.missing_in_directory(tx, directory, among)
        self.skipped += listing.skipped
        for file in listing.files:
            place = known.pop(os.fsencode(file.path.name), None)
            if listing.sidecars and listing.directory not in self.stale_sidecars:
                self._compare_sidecars(listing.sidecars, file, place)
            if place is None or (
                place.image_id is None and (self.with_deleted or not file.is_as_known(place))
            ):
                yield file
            elif place.image_id is None:
                self.deleted_earlier += 1
            elif not file.is_as_known(place):
                self.altered.append((file, place))
            else:
                self.unchanged += 1
                self.returned |= {place.image_id} & missing
        for name, place in known.items():
            if self.exclusions.has_file(listing.directory, os.fsdecode(name)):
                self._note_excluded(place)
            else:
                self.vanished.append(place)

    def _compare_sidecars(self, sidecars: Sidecars, file: FoundFile, place: Location | None) -> None:
        if place and place.image_id is None and not self.with_deleted and file.is_as_known(place):
            return
        # A file that is read again gets a new location, which knows of no sidecar.
        known = place.sidecar_stamp if place and place.image_id and file.is_as_known(place) else None
        if sidecars.stamp(file.path.name) != known:
            self.stale_sidecars[file.path.parent] = None

    def _note_unvisited(self, tops: list[Path], visited: set[bytes]) -> None:
        # Where letter case is ignored, a renamed directory still answers to its old name.
        spellings = {os.fsdecode(directory).casefold() for directory in visited}
        with self.database.reading() as tx:
            known = {found for top in tops for found in locations.directories_under(tx, os.fsencode(top))}
            for directory in known - visited:
                name = os.fsdecode(directory)
                if name.casefold() in spellings or not os.path.isdir(name):  # noqa: PTH112 - never raises
                    self.vanished += locations.in_directory(tx, directory).values()
                elif self.exclusions.has_directory(Path(name)):
                    for place in locations.in_directory(tx, directory).values():
                        self._note_excluded(place)
                else:
                    places = locations.in_directory(tx, directory).values()
                    self.unlisted.update(place.image_id for place in places if place.image_id)

    def _note_excluded(self, place: Location) -> None:
        """Notes a place that is now excluded. Its image stays as it is, while its file does."""
        if place.image_id and os.path.lexists(place.path):
            self.excluded += 1
        else:
            self.vanished.append(place)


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
        try:
            signature = signature_of(directory)
            with os.scandir(directory) as entries:
                is_directory = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError as error:
            unreadable(directory, error)
            continue
        listing.marked = exclusions.is_marked(directory, is_directory)
        if not listing.marked:
            listing.add((name for name in is_directory if not is_directory[name]), exclusions, unreadable)
            listing.sidecars = Sidecars(directory, is_directory, exclusions)
            waiting += (
                directory / name
                for name in sorted(filter(is_directory.get, is_directory), reverse=True)
                if directory / name not in but and not exclusions.has_subdirectory(directory, name)
            )
        now, times = time.time_ns(), (signature.modified_ns, *(file.modified_ns for file in listing.files))
        if all(abs(now - modified) > _CLOCK_TICK_NS for modified in times):
            listing.signature = signature
        yield listing


def signature_of(directory: Path) -> Signature:
    status = directory.stat()
    return Signature(status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def _is_file_or_link(directory: Path, name: str) -> bool:
    return os.path.isfile(directory / name) or os.path.islink(directory / name)  # noqa: PTH113, PTH114
