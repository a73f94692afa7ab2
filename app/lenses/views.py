"""Finds the metric version that a lens searches with, and its index."""

from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from likewise.app.common.errors import Conflict
from likewise.app.common.lookups import build_failure, lens_named
from likewise.app.lenses.model import Model, fits_this_release
from likewise.app.lenses.scheduling import SMALL_LIBRARY
from likewise.app.lenses.snapshots.base import Snapshot, Snapshots, prepare_active
from likewise.app.lenses.versions import learned_version
from likewise.app.lenses.waiting import stand_in_of, superseding_stand_in
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index
from likewise.storage.records import jobs, lenses, revisions, versions
from likewise.storage.records.lenses import Lens

_NUMBERED_VIEWS = 2  # of each lens, as an experiment needs


@dataclass(frozen=True)
class View:
    """A lens, one of its metric versions and the library, as they were at one moment.

    It holds no transaction: the index and the rows that are read afterwards are at least as new.
    """

    lens: Lens  # Its name, id, descriptors and active version are current; its counters may not be.
    version: versions.MetricVersion
    model: Model
    library: revisions.LibraryState
    snapshots: Snapshots
    database: Database
    is_stand_in: bool = False  # Then it counts as version 0, and has the default descriptors.

    def snapshot(self) -> Snapshot[Index]:
        return self.snapshots.of(self.version.model_id, self.model, self.library.revision)


@dataclass(frozen=True)
class Views:
    database: Database
    snapshots: Snapshots
    _known: dict[tuple[str, int | None], tuple[object, View]] = field(default_factory=dict)

    def current(self, lens_name: str, number: int | None = None) -> View:
        """Returns a view with every acknowledged write. Without a `number`, it has the active version."""
        # Reading the rows in full takes as long as searching a million images.
        with self.database.statements() as connection:
            key = number, lenses.cache_key(connection, lens_name, number)
        if (known := self._known.get((lens_name, number))) is None or known[0] != key:
            known = self._known[lens_name, number] = self._read(lens_name, number, known and known[1])
            numbered = [
                other for other in list(self._known) if other[0] == lens_name and other[1] is not None
            ]
            for outdated in numbered[:-_NUMBERED_VIEWS]:
                self._known.pop(outdated, None)
        return known[1]

    def stand_in(self, view: View) -> View | None:
        """Returns the same view through the lens's stand-in, if it has one."""
        with self.database.reading() as tx:
            if (version := stand_in_of(tx, view.lens)) is None:
                return None
            model = self.snapshots.model(tx, version.model_id)
        return replace(view, version=replace(version, version=0), model=model, is_stand_in=True)

    def catch_up(self, lens_name: str | None = None) -> None:
        """Syncs the index of this lens, or of every lens, so that no search need wait for that."""
        prepare_active(self.database, self.snapshots, lens_name)

    def _read(self, lens_name: str, number: int | None, earlier: View | None) -> tuple[object, View]:
        with self.database.reading() as tx:
            lens, library = lens_named(tx, lens_name), revisions.state(tx)
            version = usable_version(tx, lens, lens.active_version if number is None else number, library)
            if earlier and earlier.version.model_id == version.model_id:
                model = earlier.model
            else:
                model = self.snapshots.model(tx, version.model_id)
            key = number, lenses.cache_key(tx, lens_name, number)
        if is_stand_in := version.version == versions.STAND_IN:
            version = replace(version, version=0)
        return key, View(lens, version, model, library, self.snapshots, self.database, is_stand_in)


def usable_version(
    tx: sa.Connection, lens: Lens, number: int, library: revisions.LibraryState
) -> versions.MetricVersion:
    """Reads the version that searches with this `number` use. Raises `Conflict` while there is none."""
    if number and (lens.pinned or number != lens.active_version):  # No build renews such a version.
        return learned_version(tx, lens, number)
    if not number and (stand_in := superseding_stand_in(tx, lens)):
        return stand_in
    version = versions.get(tx, lens.id, number)
    # A metric that saw no image bridges a small library's first import, and is not worth a large index.
    if (
        version
        and fits_this_release(version)
        and (version.image_count or library.image_count <= SMALL_LIBRARY)
    ):
        return version
    if error := jobs.last_error(tx, lens.id, "build"):
        raise build_failure(lens.name, error)
    raise Conflict(f"The lens {lens.name!r} is still being built. Try again when it is ready.")
