"""Finds the metric version that a lens searches with, and its index."""

from dataclasses import dataclass, field
from functools import cached_property

import sqlalchemy as sa

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import Conflict, NotFound, NotYet
from likewise.app.common.lookups import build_failure, lens_named
from likewise.app.lenses.model import Model, fits_this_release
from likewise.app.lenses.scheduling import SMALL_LIBRARY, networks_among, waiting_images
from likewise.app.lenses.snapshots import Snapshot, Snapshots
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index
from likewise.storage.records import jobs, lenses, revisions, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.versions import MetricVersion


@dataclass(frozen=True)
class View:
    """A lens, one of its metric versions and the library, as they were at one moment.

    It holds no transaction: the index and the rows that are read afterwards are at least as new.
    """

    lens: Lens  # Its name, id, descriptors and active version are current; its counters may not be.
    version: MetricVersion
    model: Model
    library: revisions.LibraryState
    snapshots: Snapshots
    database: Database
    _waiting: dict[tuple[str, ...], int] = field(default_factory=dict)

    def snapshot(self) -> Snapshot[Index]:
        return self.snapshots.of(self.version.model_id, self.model, self.library.revision)

    @cached_property
    def is_stand_in(self) -> bool:
        """Whether it has earlier descriptors only until the lens's own cover the library."""
        is_earlier = self.version.fingerprints.keys() != set(self.lens.descriptors)
        return is_earlier and _is_kept_current(self.lens, self.version.version)

    def waiting(self, model: Model) -> int:
        """Counts the images that a model's index lacks until a network has described them."""
        networks = tuple(networks_among(model.fingerprints))
        if networks and networks not in self._waiting:
            with self.database.reading() as tx:
                self._waiting[networks] = len(waiting_images(tx, self.lens, networks))
        return self._waiting.get(networks, 0)


@dataclass(frozen=True)
class Views:
    database: Database
    snapshots: Snapshots
    _cache: RevisionCache = field(default_factory=RevisionCache)

    def current(self, lens_name: str, number: int | None = None) -> View:
        """Returns a view with every acknowledged write. Without a `number`, it has the active version."""
        # Reading the rows in full takes as long as searching a million images.
        with self.database.statements() as connection:
            known: View | None = self._cache.get(lenses.cache_key(connection, lens_name, number), number)
        if known:
            return known
        with self.database.reading() as tx:
            lens, library = lens_named(tx, lens_name), revisions.state(tx)
            version = usable_version(tx, lens, lens.active_version if number is None else number, library)
            model = self.snapshots.model(tx, version.model_id)
            view = View(lens, version, model, library, self.snapshots, self.database)
            return self._cache.get_or_compute(lenses.cache_key(tx, lens_name, number), number, lambda: view)

    def sync(self, lens_name: str | None = None) -> None:
        """Syncs the index of this lens, or of every lens, so that no search need wait for that."""
        with self.database.reading() as tx:
            chosen = (lens for lens in lenses.every(tx) if lens_name in (None, lens.name))
            active = (versions.get(tx, lens.id, lens.active_version) for lens in chosen)
            # A metric that saw no image is about to go.
            usable = [v.model_id for v in active if v and v.image_count and fits_this_release(v)]
            models = {model_id: self.snapshots.model(tx, model_id) for model_id in usable}
        for model_id, model in models.items():
            self.snapshots.prepare_with_words(model_id, model)


def usable_version(
    tx: sa.Connection, lens: Lens, number: int, library: revisions.LibraryState
) -> MetricVersion:
    """Reads the version that searches with this `number` use. Raises `Conflict` while there is none."""
    if not _is_kept_current(lens, number):
        return learned_version(tx, lens, number)
    version, is_small = versions.get(tx, lens.id, number), library.image_count <= SMALL_LIBRARY
    # A metric that saw no image bridges a small library's first import, and is not worth a large index.
    if version and fits_this_release(version) and (version.image_count or is_small):
        return version
    if error := jobs.last_error(tx, lens.id, "build"):
        raise build_failure(lens.name, error)
    raise NotYet(f"The lens {lens.name!r} is still being built. Try again when it is ready.")


def learned_version(tx: sa.Connection, lens: Lens, number: int) -> MetricVersion:
    """Reads a version above 0, or says why it cannot be searched with."""
    version = versions.get(tx, lens.id, number)
    if version is None:
        raise NotFound(f"The lens {lens.name!r} has no metric version {number}.")
    if version.pruned:
        raise Conflict(f"Metric version {number} was pruned. The list of versions tells which are usable.")
    if not fits_this_release(version):
        advice = " Release the pin." if lens.pinned and number == lens.active_version else ""
        raise Conflict(
            f"Metric version {number} was learned on descriptors that an upgrade has changed.{advice}"
        )
    return version


def _is_kept_current(lens: Lens, number: int) -> bool:
    """Whether a build replaces this version when the lens's descriptors change."""
    return number == 0 or (number == lens.active_version and not lens.pinned)
