"""Finds the metric version that a lens searches with, and its index."""

from dataclasses import dataclass, field
from functools import cached_property

import sqlalchemy as sa

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import Conflict, NotFound, NotYet
from likewise.app.common.lookups import build_failure, lens_named
from likewise.app.lenses.model import AspectModel, Model, fits_this_release
from likewise.app.lenses.scheduling import SMALL_LIBRARY, is_paused, networks_among, waiting_images
from likewise.app.lenses.snapshots import Snapshot, Snapshots
from likewise.features.descriptors.registry import aspects_among
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index
from likewise.storage.records import jobs, lenses, revisions, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.versions import MetricVersion

_RESUME = "That work is paused: resume it on the page, or with `likewise objects resume`."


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
    aspects: AspectModel | None  # None if the lens has no aspect, or its version 0 has none yet
    _waiting: dict[tuple[str, ...], int] = field(default_factory=dict)

    def snapshot(self) -> Snapshot[Index]:
        return self.snapshots.of(self.version.model_id, self.model, self.library.revision)

    @cached_property
    def fingerprints(self) -> set[str]:
        """Those of all the vectors that a search may read."""
        models = [self.model, self.aspects.model] if self.aspects else [self.model]
        return {key for model in models for key in model.fingerprints.values()}

    @cached_property
    def aspect_names(self) -> list[str]:
        """The lens's aspects that can be searched by already."""
        own = aspects_among(self.lens.descriptors)
        return [name for name in self.aspects.blocks.sizes if name in own] if self.aspects else []

    @cached_property
    def is_stand_in(self) -> bool:
        """Whether it has earlier descriptors only until the lens's own cover the library."""
        gained = self.lens.gained_descriptors if self.version.version else None
        is_earlier = {*self.version.fingerprints, *(gained or ())} != set(self.lens.descriptors)
        return is_earlier and _is_kept_current(self.lens, self.version.version)

    @cached_property
    def aspects_stand_in(self) -> bool:
        """The same for the descriptors of its aspects."""
        used = aspects_among(self.aspects.model.fingerprints if self.aspects else ())
        return not used.items() <= aspects_among(self.lens.descriptors).items()

    def when_built(self) -> str:
        """Advises one who must wait for the lens's build."""
        with self.database.reading() as tx:
            error = jobs.last_error(tx, self.lens.id, "build")
            return _RESUME if is_paused(tx, self.lens) else error or "Try again in a moment."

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
            aspects = self._aspects(tx, lens, library)
            view = View(lens, version, model, library, self.snapshots, self.database, aspects)
            return self._cache.get_or_compute(lenses.cache_key(tx, lens_name, number), number, lambda: view)

    def sync(self, lens_name: str | None = None) -> None:
        """Syncs the index of this lens, or of every lens, so that no search need wait for that."""
        with self.database.reading() as tx:
            chosen = [lens for lens in lenses.every(tx) if lens_name in (None, lens.name)]
            active = (versions.get(tx, lens.id, lens.active_version) for lens in chosen)
            # A metric that saw no image is about to go.
            usable = [v.model_id for v in active if v and v.image_count and fits_this_release(v)]
            models = {model_id: self.snapshots.model(tx, model_id) for model_id in usable}
            library = revisions.state(tx)
            aspects = [self._aspects(tx, lens, library) for lens in chosen if library.image_count]
        for model_id, model in models.items():
            self.snapshots.prepare_with_words(model_id, model)
        for one in filter(None, aspects):
            self.snapshots.prepare(one.model_id, one.model)

    def _aspects(self, tx: sa.Connection, lens: Lens, library: revisions.LibraryState) -> AspectModel | None:
        unlearned = versions.get(tx, lens.id, 0)
        if unlearned and aspects_among(unlearned.fingerprints) and _is_usable(unlearned, library):
            return self.snapshots.aspects(tx, unlearned.model_id)
        return None


def usable_version(
    tx: sa.Connection, lens: Lens, number: int, library: revisions.LibraryState
) -> MetricVersion:
    """Reads the version that searches with this `number` use. Raises `Conflict` while there is none."""
    if not _is_kept_current(lens, number):
        return learned_version(tx, lens, number)
    if (version := versions.get(tx, lens.id, number)) and _is_usable(version, library):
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


def _is_usable(version: MetricVersion, library: revisions.LibraryState) -> bool:
    # A metric that saw no image bridges a small library's first import, and is not worth a large index.
    return fits_this_release(version) and (version.image_count > 0 or library.image_count <= SMALL_LIBRARY)


def _is_kept_current(lens: Lens, number: int) -> bool:
    """Whether a build replaces this version when the lens's descriptors change."""
    return number == 0 or (number == lens.active_version and not lens.pinned)
