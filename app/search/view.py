"""One consistent look at the library through a lens."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import sqlalchemy as sa

from likewise.app.core.lookups import build_failure, lens_named
from likewise.app.core.model import fits_this_release
from likewise.app.core.scheduling import SMALL_LIBRARY, growth
from likewise.app.core.snapshots.base import Snapshot, Snapshots, prepare_active
from likewise.app.errors import Conflict
from likewise.app.lenses.adaptation import Adaptation
from likewise.app.lenses.versions import learned_version
from likewise.storage.db.base import Database
from likewise.storage.errors import IndexGone, StorageError
from likewise.storage.index.base import Index
from likewise.storage.records import jobs, lenses, revisions, versions
from likewise.storage.records.lenses import Lens

Result = TypeVar("Result")
LensState = tuple[Lens, versions.MetricVersion | None, revisions.LibraryState]


@dataclass(frozen=True)
class View:
    tx: sa.Connection
    lens: Lens  # Its name, id, descriptors and active version are current; its counters may not be.
    version: versions.MetricVersion
    library: revisions.LibraryState
    snapshots: Snapshots
    database: Database

    @cached_property
    def snapshot(self) -> Snapshot[Index]:
        return self.snapshots.of(self.tx, self.version.model_id, self.library.revision)

    def is_behind(self) -> bool:
        """Whether an index may hold changes that `tx` does not see."""
        with self.database.reading() as latest:
            return revisions.state(latest).revision > self.library.revision


@dataclass(frozen=True)
class Views:
    database: Database
    snapshots: Snapshots
    adaptation: Adaptation
    _known: dict[str, tuple[object, LensState]] = field(default_factory=dict)

    def read(self, lens_name: str, number: int | None, work: Callable[[View], Result | None]) -> Result:
        """Without a `number`, through the active version. `work` returns None to get a newer view."""
        refitted = False
        while True:
            with self.database.reading() as tx:
                lens, version, library = self._standing(tx, lens_name, number)
                if refitted or not _worth_waiting_for_a_refit(library, version):
                    if version is None or not fits_this_release(version):
                        raise _not_built(tx, lens)
                    with suppress(IndexGone):
                        result = work(View(tx, lens, version, library, self.snapshots, self.database))
                        if result is not None:
                            return result
                    continue
            try:
                self.adaptation.refit_unlearned(lens.id, lambda _: None)
            except StorageError:
                # On a full disk, the metric that there is must do.
                if version is None:
                    raise
            refitted = True

    def _standing(self, tx: sa.Connection, lens_name: str, number: int | None) -> LensState:
        """Reading the three rows in full takes as long as searching a million images."""
        stamp = number, lenses.stamp(tx, lens_name, number)
        if (known := self._known.get(lens_name)) is None or known[0] != stamp:
            lens = lens_named(tx, lens_name)
            version = _version(tx, lens, lens.active_version if number is None else number)
            known = self._known[lens_name] = stamp, (lens, version, revisions.state(tx))
        return known[1]

    def catch_up(self, lens_name: str | None = None) -> None:
        """Syncs the index of this lens, or of every lens, so that no search need wait for that."""
        prepare_active(self.database, self.snapshots, lens_name)


def _not_built(tx: sa.Connection, lens: Lens) -> Conflict:
    if error := jobs.last_error(tx, lens.id, "build"):
        return build_failure(lens.name, error)
    return Conflict(f"The lens {lens.name!r} is still being built. Try again when it is ready.")


def _version(tx: sa.Connection, lens: Lens, number: int) -> versions.MetricVersion | None:
    is_kept_up_by_builds = number == 0 or (number == lens.active_version and not lens.pinned)
    return versions.get(tx, lens.id, number) if is_kept_up_by_builds else learned_version(tx, lens, number)


def _worth_waiting_for_a_refit(
    library: revisions.LibraryState, version: versions.MetricVersion | None
) -> bool:
    """A small library is fitted in a moment, which beats an answer from a metric that saw little of it."""
    outgrown = version is None or (version.version == 0 and growth(version, library) >= 1)
    return outgrown and library.image_count <= SMALL_LIBRARY
