"""Fits a lens's next metric in the background, and swaps it in."""

import logging
import secrets
import threading
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import sqlalchemy as sa

from likewise.app.common.descriptors import computed_among
from likewise.app.common.settings import Settings
from likewise.app.common.stores import Stores, open_stores
from likewise.app.jobs.process import run_in_subprocess
from likewise.app.lenses import training_data
from likewise.app.lenses.describing import Describing
from likewise.app.lenses.model import WORDS_MODEL_IDS, Model, active_recipe, words_descriptor, words_model
from likewise.app.lenses.scheduling import (
    SMALL_LIBRARY,
    fingerprints_of,
    growth,
    last_learned,
    learned_is_stale,
    unlearned_is_outgrown,
    unlearned_is_stale,
)
from likewise.app.lenses.waiting import networks_among, stand_in_is_due
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.features.errors import FeatureError
from likewise.learning.learners.base import NO_LEARNING, Progress, part_of
from likewise.learning.learners.registry import learn
from likewise.learning.types import LearningError
from likewise.storage.db.base import now
from likewise.storage.errors import StorageError
from likewise.storage.records import descriptors, feedback, lenses, revisions, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import IMAGE_VECTORS

_log = logging.getLogger(__name__)
_MUCH_GROWTH = 0.1


@dataclass(frozen=True)
class Fitted:
    version: versions.MetricVersion  # numbered 0, until it is published
    packed: bytes | None  # None if a taught lens kept no learning
    arrivals: int  # of supplied vectors, when the fit began

    def version_now(self, tx: sa.Connection) -> versions.MetricVersion:
        """Gives the version, aged by the vectors that were supplied during the fit."""
        unseen = descriptors.arrivals(tx, self.version.fingerprints.values()) - self.arrivals
        return replace(self.version, images_ever_added=self.version.images_ever_added - unseen)


@dataclass(frozen=True)
class Adaptation:
    """Builds and adapts lenses. `progress` raises to stop that, and is called last before publishing."""

    stores: Stores
    describing: Describing
    _refitting: threading.Lock = field(default_factory=threading.Lock)

    def build(self, lens_id: int, progress: Progress, give_way: Callable[[], None]) -> None:
        """Syncs the lens with the library and with its own descriptors."""
        described = self._describe(lens_id, part_of(progress, 0, 0.7), give_way)
        self._refit_unlearned(lens_id, part_of(progress, 0.7, 0.8), described)
        with self.stores.database.reading() as tx:
            must_relearn = (lens := lenses.by_id(tx, lens_id)) and learned_is_stale(tx, lens)
        if must_relearn:
            self.adapt(lens_id, part_of(progress, 0.8, 1), give_way)
        # Last, so that a text model that cannot load leaves searches by picture working.
        if reader := words_descriptor(described):
            TEXT_TOWERS[reader].get()

    def refit_outgrown(self) -> None:
        """Fits version 0 of the lenses that a small library has outgrown, before a write is acknowledged.

        That takes a moment, and the next search then ranks well without waiting for a job. The write is
        durable already, so a failure is left to the queued build, which reports it.
        """
        try:
            with self.stores.database.reading() as tx:
                due = [lens.id for lens in lenses.every(tx) if unlearned_is_outgrown(tx, lens)]
                is_small = revisions.state(tx).image_count <= SMALL_LIBRARY
                uncovered = [lens.id for lens in lenses.every(tx) if is_small and stand_in_is_due(tx, lens)]
            for lens_id in due:
                self._refit_unlearned(lens_id, lambda _: None)
            for lens_id in uncovered:
                self._refit_stand_in(lens_id, lambda _: None)
        except (StorageError, FeatureError, LearningError) as error:
            _log.warning("A lens keeps its metric for now. %s", error)

    def _refit_unlearned(self, lens_id: int, progress: Progress, described: Collection[str] = ()) -> None:
        """Fits a stale version 0, unless images lack a descriptor beyond those `described`."""
        with self._refitting:
            with self.stores.database.reading() as tx:
                lens = lenses.by_id(tx, lens_id)
                if lens is None or not unlearned_is_stale(tx, lens):
                    return
                doubtful = computed_among(tx, set(lens.descriptors).difference(described))
                if any(IMAGE_VECTORS.lacking(tx, key) for key in doubtful.values()):
                    return
            fitted = fit(self.stores, lens, progress, taught=False)
            with self.stores.database.writing() as tx:
                if fitted.packed and lenses.by_id(tx, lens_id):
                    versions.put(tx, fitted.version_now(tx), fitted.packed)
                    if not networks_among(lens.descriptors):
                        versions.delete_stand_in(tx, lens_id)
            self.stores.snapshots.tidy()

    def _refit_stand_in(self, lens_id: int, progress: Progress) -> None:
        """Fits the classical metric that finds the images which wait for a network, if one is due."""
        with self._refitting:
            with self.stores.database.reading() as tx:
                lens = lenses.by_id(tx, lens_id)
                if lens is None or not stand_in_is_due(tx, lens):
                    return
            classical = replace(lens, descriptors=list(DEFAULT_DESCRIPTORS))
            fitted = fit(self.stores, classical, progress, taught=False)
            with self.stores.database.writing() as tx:
                if fitted.packed and lenses.by_id(tx, lens_id):
                    versions.put(tx, replace(fitted.version, version=versions.STAND_IN), fitted.packed)
                    revisions.relabel(tx)  # Searches keep their view until the library's state changes.
            self.stores.snapshots.tidy()

    def adapt(self, lens_id: int, progress: Progress, give_way: Callable[[], None]) -> None:
        described = self._describe(lens_id, part_of(progress, 0, 0.03), give_way)
        self._refit_unlearned(lens_id, part_of(progress, 0.03, 0.05), described)
        with self.stores.database.reading() as tx:
            lens = lenses.by_id(tx, lens_id)
        if lens is None:
            return
        if not set(lens.descriptors) <= set(described):
            self.adapt(lens_id, progress, give_way)
            return
        with self.stores.database.reading() as tx:
            is_learned = _is_learned_already(tx, lens)
        fitted = None if is_learned else fit(self.stores, lens, part_of(progress, 0.05, 1), taught=True)
        with self.stores.database.writing() as tx:
            present = lenses.by_id(tx, lens_id)
            if present is None or present.reset_revision > lens.feedback_revision:
                return
            if fitted:
                _publish(tx, present, fitted)
            lenses.update(
                tx,
                lens_id,
                adapted_revision=lens.feedback_revision,
                adapted_clicked_searches=lens.clicked_searches,
            )
        self.stores.snapshots.tidy()

    def _describe(self, lens_id: int, progress: Progress, give_way: Callable[[], None]) -> list[str]:
        """Backfills the descriptors that the lens needs, and returns them."""
        self._refit_stand_in(lens_id, lambda _: progress(0))
        return self.describing.complete(lens_id, progress, give_way)


def fit(stores: Stores, lens: Lens, progress: Progress, *, taught: bool) -> Fitted:
    """Fits a metric, in a subprocess if the library is large, and prepares its index in this process."""
    with stores.database.reading() as tx:
        is_small = revisions.state(tx).image_count <= SMALL_LIBRARY
    if is_small:
        fitted = _fit(stores, lens, taught, progress)
    else:
        fitted = run_in_subprocess(partial(_open_and_fit, stores.settings, lens, taught), progress)
    if fitted.packed:
        stores.snapshots.prepare(fitted.version.model_id, Model.unpacked(fitted.packed))
    if reader := words_descriptor(fitted.version.fingerprints):
        stores.snapshots.prepare(WORDS_MODEL_IDS[reader], words_model(reader))
    progress(1)
    return fitted


def _is_learned_already(tx: sa.Connection, lens: Lens) -> bool:
    """Whether the lens last learned from the same feedback and settings, in much the same library."""
    learned, library = last_learned(tx, lens), revisions.state(tx)
    if learned is None or learned_is_stale(tx, lens) or growth(learned, library) >= _MUCH_GROWTH:
        return False
    if library.image_count <= learned.image_count * (1 - _MUCH_GROWTH):
        return False
    return learned.basis == training_data.basis_of(tx, lens, training_data.read_feedback(tx, lens.id))


def _open_and_fit(settings: Settings, lens: Lens, taught: bool, progress: Progress) -> Fitted:
    with open_stores(settings) as stores:
        return _fit(stores, lens, taught, progress)


def _fit(stores: Stores, lens: Lens, taught: bool, progress: Progress) -> Fitted:
    with stores.database.reading() as tx:
        fingerprints, (sample, count) = fingerprints_of(tx, lens), training_data.sample_for(tx, lens)
        library = replace(revisions.state(tx), image_count=count)
        arrivals = descriptors.arrivals(tx, fingerprints.values())
        is_plain = not taught and DESCRIPTORS.keys().isdisjoint(fingerprints)
        own = training_data.own_model(tx, sample, fingerprints) if is_plain else None
        sample = [] if own else sample  # Nothing is left to fit.
        projection = training_data.fit_projection(tx, sample, fingerprints)
        said = training_data.read_feedback(tx, lens.id) if taught else training_data.LensFeedback()
        basis = training_data.basis_of(tx, lens, said) if taught else None
        known = training_data.gather(tx, sample, fingerprints, projection, said, active_recipe(tx, lens))
        judgements, pairs = (
            (feedback.count(tx, lens.id), sum(feedback.count_pairs(tx, lens.id))) if taught else (0, 0)
        )
    learner, parameters = (lens.learner, lens.parameters) if taught else (NO_LEARNING, {})
    # Learning takes about as long as indexing this many images.
    learning = 150_000 / (150_000 + library.image_count) if taught else 0.05
    known = replace(known, library_size=count)
    outcome = learn(learner, known, parameters, progress=part_of(progress, 0, learning))
    version = versions.MetricVersion(
        lens_id=lens.id,
        version=0,
        model_id=secrets.token_hex(16),
        fingerprints=fingerprints,
        recipe=outcome.recipe,
        note=outcome.note,
        estimate=asdict(outcome.estimate) if outcome.estimate else None,
        judgements=judgements,
        pairs=pairs,
        image_count=library.image_count,
        images_ever_added=library.images_ever_added,
        created_at=now(),
        clicks=len(known.clicks),
        basis=basis,
    )
    if taught and outcome.recipe == NO_LEARNING:
        return Fitted(version, None, arrivals)
    model = own or Model(fingerprints, projection, outcome.metric)
    stores.snapshots.build(version.model_id, model, part_of(progress, learning, 1))
    return Fitted(version, model.packed(), arrivals)


def _publish(tx: sa.Connection, lens: Lens, fitted: Fitted) -> None:
    """Makes the result the lens's latest version, which is 0 if the adaptation kept no learning."""
    number = lens.last_version + 1 if fitted.packed else 0
    if fitted.packed:
        versions.put(tx, replace(fitted.version_now(tx), version=number), fitted.packed)
    lens = lenses.update(
        tx,
        lens.id,
        active_version=lens.active_version if lens.pinned else number,
        adapted_version=number,
        last_version=max(number, lens.last_version),
        note=fitted.version.note,
        estimate=fitted.version.estimate,
    )
    versions.prune(tx, lens.id, lens.active_version)
