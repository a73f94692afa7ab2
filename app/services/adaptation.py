"""Fits a lens's next metric aside, and swaps it in."""

import threading
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from app.services.fitting import Fitted, fit
from app.services.needs import needed_by
from app.services.redescription import Redescription
from app.services.scheduling import fingerprints_of, learned_is_stale, unlearned_is_stale
from app.services.stores import Stores
from features.neural.siglip import SIGLIP, TEXT_TOWER
from learning.outcome import Progress, part_of
from storage import lenses, metrics
from storage.lenses import Lens
from storage.vectors import IMAGE_VECTORS


@dataclass(frozen=True)
class Adaptation:
    """`progress` raises when the work should stop, and is called last just before a result is published."""

    stores: Stores
    redescription: Redescription
    _refitting: threading.Lock = field(default_factory=threading.Lock)

    def build(self, lens_id: int, progress: Progress) -> None:
        """Brings the lens level with the library and with its own descriptors."""
        described = self._describe(lens_id, part_of(progress, 0, 0.7))
        self.refit_unlearned(lens_id, part_of(progress, 0.7, 0.8), described)
        with self.stores.database.reading() as tx:
            must_relearn = (lens := lenses.by_id(tx, lens_id)) and learned_is_stale(tx, lens)
        if must_relearn:
            self.adapt(lens_id, part_of(progress, 0.8, 1))
        # Last, so that a text model that cannot load leaves searches by picture working.
        if SIGLIP.name in described:
            TEXT_TOWER.get()

    def refit_unlearned(self, lens_id: int, progress: Progress, described: Collection[str] = ()) -> None:
        """Does nothing while images lack a descriptor beyond those `described`: that is work for a build."""
        with self._refitting:
            with self.stores.database.reading() as tx:
                lens = lenses.by_id(tx, lens_id)
                if lens is None or not unlearned_is_stale(tx, lens):
                    return
                doubtful = (key for name, key in fingerprints_of(lens).items() if name not in described)
                if any(IMAGE_VECTORS.lacking(tx, key) for key in doubtful):
                    return
            fitted = fit(self.stores, lens, progress, taught=False)
            with self.stores.database.writing() as tx:
                if fitted.packed and lenses.by_id(tx, lens_id):
                    metrics.put(tx, fitted.version, fitted.packed)
            self.stores.snapshots.tidy()

    def adapt(self, lens_id: int, progress: Progress) -> None:
        described = self._describe(lens_id, part_of(progress, 0, 0.03))
        self.refit_unlearned(lens_id, part_of(progress, 0.03, 0.05), described)
        with self.stores.database.reading() as tx:
            lens = lenses.by_id(tx, lens_id)
        if lens is None:
            return
        if not set(lens.descriptors) <= set(described):
            self.adapt(lens_id, progress)
            return
        fitted = fit(self.stores, lens, part_of(progress, 0.05, 1), taught=True)
        with self.stores.database.writing() as tx:
            present = lenses.by_id(tx, lens_id)
            if present is None or present.reset_revision > lens.feedback_revision:
                return
            _publish(tx, present, fitted, lens.feedback_revision)
        self.stores.snapshots.tidy()

    def _describe(self, lens_id: int, progress: Progress) -> list[str]:
        """The descriptors that every readable picture now has."""
        with self.stores.database.reading() as tx:
            needed = needed_by(tx, lens) if (lens := lenses.by_id(tx, lens_id)) else []
        self.redescription.complete(needed, progress)
        return needed


def _publish(tx: sa.Connection, lens: Lens, fitted: Fitted, revision: int) -> None:
    """If the adaptation kept no learning, its result is version 0."""
    number = lens.last_version + 1 if fitted.packed else 0
    if fitted.packed:
        metrics.put(tx, replace(fitted.version, version=number), fitted.packed)
    lens = lenses.update(
        tx,
        lens.id,
        active_version=lens.active_version if lens.pinned else number,
        adapted_version=number,
        last_version=max(number, lens.last_version),
        adapted_revision=revision,
        note=fitted.version.note,
        estimate=fitted.version.estimate,
    )
    metrics.prune(tx, lens.id, lens.active_version)
