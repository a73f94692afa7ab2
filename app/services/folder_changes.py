"""Compares a folder with what the library knows of it, by names, sizes and times alone."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from app.services.folder_exclusions import Exclusions, Kind
from app.services.folder_walk import FoundFile, Listing, Unreadable, listings
from storage import locations
from storage.database import Database
from storage.locations import Location


@dataclass(frozen=True)
class Scope:
    """The part of a folder to compare."""

    paths: Collection[Path] = ()  # files, and directories with all below them; they may be gone
    directories: Collection[Path] = ()  # without those of their subdirectories that are `listed`
    listed: Container[Path] = ()
    on_listing: Callable[[Listing], None] = lambda listing: None  # may raise, to stop the import


@dataclass
class FolderChanges:
    """The lists are complete once `new_files` is exhausted. They grow only with the changes."""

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
                listing.add(
                    (name for name in some if _is_file(directory / name)), self.exclusions, unreadable
                )
                yield from self._compared(listing, some)
        self._note_unvisited(outermost, visited)

    def _is_left_out(self, top: Path) -> bool:
        """Its own marker is for the walk to find, so that a watch notices when that goes."""
        return top != self.exclusions.root and (
            os.path.islink(top)  # noqa: PTH114 - never raises
            or self.exclusions.has_subdirectory(top.parent, top.name)
            or self.exclusions.has_directory(top.parent)
        )

    def _compared(self, listing: Listing, names: list[str] | None) -> Iterator[FoundFile]:
        """The listing is of these `names` alone, if any are given."""
        directory = os.fsencode(listing.directory)
        among = None if names is None else [os.fsencode(name) for name in names]
        with self.database.reading() as tx:
            known = locations.in_directory(tx, directory, among)
            missing = locations.missing_in_directory(tx, directory, among)
        self.skipped += listing.skipped
        for file in listing.files:
            place = known.pop(os.fsencode(file.path.name), None)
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

    def _note_excluded(self, place: Location) -> None:
        """An image that was imported from there stays as it is, while its file does."""
        if os.path.lexists(place.path):
            self.excluded += place.image_id is not None
        else:
            self.vanished.append(place)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - never raises
