"""Finds the files of a folder that may be pictures, without reading them."""

import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from app.services.folder_exclusions import LIBRARY_MARKER as LIBRARY_MARKER
from app.services.folder_exclusions import Exclusions, Kind, kind_of
from storage.locations import Location

# The coarsest times that a file system keeps are FAT's.
_CLOCK_TICK_NS = 2_000_000_000

Unreadable = Callable[[Path, OSError], None]
Stamp = tuple[int, int]


@dataclass(frozen=True)
class FoundFile:
    path: Path
    byte_size: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> "FoundFile | None":
        """None for anything but a regular file. Symbolic links are not followed."""
        status = path.lstat()
        return cls(path, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

    def is_as_known(self, place: Location) -> bool:
        return (self.byte_size, self.modified_ns) == (place.byte_size, place.modified_ns)


def stamp_of(directory: Path) -> Stamp:
    """Changes when an entry of the directory is added, renamed or removed."""
    status = directory.stat()
    return status.st_ino, status.st_mtime_ns


@dataclass
class Listing:
    """What a directory holds. `stamp` is None if it changed so lately that it may change again unnoticed."""

    directory: Path
    files: list[FoundFile] = field(default_factory=list)
    skipped: Counter[Kind] = field(default_factory=Counter)
    stamp: Stamp | None = None
    marked: bool = False  # as one to leave out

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
            except FileNotFoundError:
                continue
            except OSError as error:
                unreadable(self.directory / name, error)


def listings(
    top: Path, exclusions: Exclusions, unreadable: Unreadable, but: Container[Path] = ()
) -> Iterator[Listing]:
    """Of `top` and the directories below it, without descending into those in `but`. Follows no link."""
    waiting = [top]
    while waiting:
        listing = Listing(directory := waiting.pop())
        try:
            stamp = stamp_of(directory)
            with os.scandir(directory) as entries:
                is_directory = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError as error:
            unreadable(directory, error)
            continue
        listing.marked = exclusions.is_marked(directory, is_directory)
        if not listing.marked:
            listing.add((name for name in is_directory if not is_directory[name]), exclusions, unreadable)
            waiting += (
                directory / name
                for name in sorted(filter(is_directory.get, is_directory), reverse=True)
                if directory / name not in but and not exclusions.has_subdirectory(directory, name)
            )
        now, times = time.time_ns(), (stamp[1], *(file.modified_ns for file in listing.files))
        if all(abs(now - modified) > _CLOCK_TICK_NS for modified in times):
            listing.stamp = stamp
        yield listing


def walk(root: Path, unreadable: Unreadable) -> Iterator[tuple[Path, list[FoundFile]]]:
    """Each directory and its candidate files, by the built-in exclusions."""
    for listing in listings(root, Exclusions(root), unreadable):
        yield listing.directory, listing.files
