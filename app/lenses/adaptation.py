"""Fits a lens's next metric in the background, and swaps it in."""

import logging
import threading
from collections.abc import Callable, Collection, Set
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from likewise.app.common.descriptors import computed_among
from likewise.app.common.settings import Settings
from likewise.app.common.stores import Stores, open_stores
from likewise.app.jobs.process import run_in_subprocess
from likewise.app.jobs.task import Postponed
from likewise.app.lenses import scheduling, training_data
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.model import AspectModel, Model, new_model_id
from likewise.app.lenses.snapshots import Snapshots, open_snapshots
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.features.errors import FeatureError
from likewise.features.projection import Projection
from likewise.learning.learners.base import NO_LEARNING, Progress, part_of
from likewise.learning.learners.registry import learn
from likewise.learning.types import LearningError
from likewise.storage.db.base import Database, now
from likewise.storage.errors import StorageError
from likewise.storage.records import feedback, lenses, revisions, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import IMAGE_VECTORS

_log = logging.getLogger(__name__)
_MUCH_GROWTH = 0.1


class Fitted(NamedTuple):
    version: versions.MetricVersion  # numbered 0, until it is published
    packed: bytes | None  # None if a taught lens kept no learning


@dataclass(frozen=True)
class Adaptation:
    """Builds and adapts lenses. `progress` raises to stop that, and is called last before publishing."""

    stores: Stores
    snapshots: Snapshots
    backfill: Backfill
    _refitting: threading.Lock = field(default_factory=threading.Lock)

    def refit_outgrown(self) -> None:
        """Fits version 0 of the lenses that a small library has outgrown, before a write is acknowledged.

        That takes a moment, and the next search then ranks well without waiting for a job. The write is
        durable already, so a failure is left to the queued build, which reports it.
        """
        try:
            with self.stores.database.reading() as tx:
                candidates = lenses.every(tx) if scheduling.is_small(tx) else []
                due = [lens.id for lens in candidates if scheduling.unlearned_is_outgrown(tx, lens)]
            for lens_id in due:
                self._refit_unlearned(lens_id, lambda _: None)
        except (StorageError, FeatureError, LearningError) as error:
            _log.warning("A lens keeps its metric for now. %s", error)

    def prepare(self, lens_id: int, progress: Progress, give_way: Callable[[], None]) -> Lens | None:
        """Backfills the lens's descriptors, refits its version 0, and returns it unless it was deleted.

        Raises `Postponed` when networks must wait, or if the lens takes other descriptors meanwhile.
        """
        with self.stores.database.reading() as tx:
            if (lens := lenses.by_id(tx, lens_id)) is None:
                return None
            wanted = scheduling.wanted_by(tx, lens)
            # Looking for missing vectors takes seconds in a large library.
            is_built = scheduling.is_large(tx) and scheduling.is_built(tx, lens)
            is_waiting = not is_built and bool(scheduling.waiting_images(tx, lens, lens.descriptors))
        if is_built:
            self.backfill.complete_judged(wanted, progress)
            return lens

        def go_on() -> None:
            give_way()
            with self.stores.database.reading() as tx:
                present = lenses.by_id(tx, lens_id)
                if present is None or scheduling.wanted_by(tx, present) != wanted:
                    raise Postponed

        if is_waiting:  # That may take hours, and searches need a metric meanwhile.
            self._refit_unlearned(lens_id, lambda _: progress(0))
        unreadable = self.backfill.complete(wanted, part_of(progress, 0, 0.9), go_on)
        self._refit_unlearned(lens_id, part_of(progress, 0.9, 1), unreadable)
        with self.stores.database.reading() as tx:
            lens = lenses.by_id(tx, lens_id)
        if lens and not set(lens.descriptors) <= set(wanted):
            raise Postponed
        return lens

    def _refit_unlearned(self, lens_id: int, progress: Progress, unreadable: Set[int] = frozenset()) -> None:
        """Fits version 0 if it is stale. It does not wait for the vectors of `unreadable` images."""
        with self._refitting:
            with self.stores.database.reading() as tx:
                lens = lenses.by_id(tx, lens_id)
                if lens is None or not (choice := _choose_unlearned(tx, lens, unreadable)):
                    return
            usable, basis = choice
            fitted = self._fitted(replace(lens, descriptors=usable), progress, taught=False)
            with self.stores.database.writing() as tx:
                if fitted.packed and lenses.by_id(tx, lens_id):
                    versions.put(tx, replace(fitted.version, basis=basis), fitted.packed)
            self.snapshots.tidy()

    def learn(self, lens: Lens, progress: Progress) -> None:
        """Learns from the lens's feedback and publishes the result, unless a reset came between."""
        with self.stores.database.reading() as tx:
            is_learned = _is_learned_already(tx, lens)
        fitted = None if is_learned else self._fitted(lens, progress, taught=True)
        with self.stores.database.writing() as tx:
            present = lenses.by_id(tx, lens.id)
            if present is None or present.reset_revision > lens.feedback_revision:
                return
            if fitted:
                _publish(tx, present, fitted)
            seen, clicked = lens.feedback_revision, lens.clicked_searches
            lenses.update(tx, lens.id, adapted_revision=seen, adapted_clicked_searches=clicked)
        self.snapshots.tidy()

    def _fitted(self, lens: Lens, progress: Progress, *, taught: bool) -> Fitted:
        """Fits a metric, in a subprocess if the library is large, and prepares its index in this process."""
        with self.stores.database.reading() as tx:
            is_small = scheduling.is_small(tx)
        if is_small:
            fitted = _fit(self.stores.database, self.snapshots, lens, taught, progress)
        else:
            fitted = run_in_subprocess(partial(_open_and_fit, self.stores.settings, lens, taught), progress)
        if fitted.packed:
            model_id, model = fitted.version.model_id, Model.unpacked(fitted.packed)
            self.snapshots.prepare_with_words(model_id, model)
            if not taught and (aspects := AspectModel.of(model_id, model)):
                self.snapshots.prepare(aspects.model_id, aspects.model)
        progress(1)
        return fitted


def _choose_unlearned(
    tx: sa.Connection, lens: Lens, unreadable: Set[int]
) -> tuple[list[str], str | None] | None:
    """Picks the descriptors and the basis of the next version 0, or None if the present one is to stay.

    They are the lens's own, once those cover the library. Until then it keeps its earlier ones, and is
    fitted again only when outgrown. If those leave images out too, it takes the default ones that all have.
    """

    def cover(names: Collection[str]) -> bool:
        keys = computed_among(tx, names).values()
        return all(set(IMAGE_VECTORS.lacking(tx, key)) <= unreadable for key in keys)

    if not scheduling.unlearned_is_stale(tx, lens):
        return None
    if cover(lens.descriptors):
        return lens.descriptors, None
    if (earlier := versions.get(tx, lens.id, 0)) is None or not scheduling.unlearned_is_outgrown(tx, lens):
        return None
    if cover(earlier.fingerprints):
        return list(earlier.fingerprints), earlier.basis
    return [n for n in DEFAULT_DESCRIPTORS if cover([n])] or list(DEFAULT_DESCRIPTORS), versions.FALLBACK


def _is_learned_already(tx: sa.Connection, lens: Lens) -> bool:
    """Whether the lens last learned from the same feedback and settings, in much the same library."""
    learned = scheduling.last_learned(tx, lens)
    if learned is None or scheduling.learned_is_stale(tx, lens):
        return False
    has_shrunk = revisions.state(tx).image_count <= learned.image_count * (1 - _MUCH_GROWTH)
    if has_shrunk or scheduling.growth(tx, learned) >= _MUCH_GROWTH:
        return False
    return learned.basis == training_data.basis_of(tx, lens, training_data.read_feedback(tx, lens.id))


def _open_and_fit(settings: Settings, lens: Lens, taught: bool, progress: Progress) -> Fitted:
    with open_stores(settings) as stores, closing(open_snapshots(stores)) as snapshots:
        return _fit(stores.database, snapshots, lens, taught, progress)


def _fit(database: Database, snapshots: Snapshots, lens: Lens, taught: bool, progress: Progress) -> Fitted:
    with database.reading() as tx:
        fingerprints = scheduling.fingerprints_of(tx, lens)
        sample, count = training_data.sample_for(tx, lens)
        arrivals = scheduling.arrivals(tx, fingerprints)
        is_plain = not taught and DESCRIPTORS.keys().isdisjoint(fingerprints)
        own = training_data.own_model(tx, sample, fingerprints) if is_plain else None
        sample = [] if own else sample  # Nothing is left to fit.
        kept = _kept_projection(tx, lens, fingerprints) if taught else None
        projection = kept or training_data.fit_projection(tx, sample, fingerprints)
        said = training_data.read_feedback(tx, lens.id) if taught else training_data.LensFeedback()
        basis = training_data.basis_of(tx, lens, said) if taught else None
        known = training_data.gather(tx, sample, fingerprints, projection, said, lens.aspects)
        judgements = feedback.count(tx, lens.id) if taught else 0
        pairs = sum(feedback.count_pairs(tx, lens.id)) if taught else 0
    learner, parameters = (lens.learner, lens.parameters) if taught else (NO_LEARNING, {})
    # Learning takes about as long as indexing this many images.
    learning = 150_000 / (150_000 + count) if taught else 0.05
    outcome = learn(
        learner, replace(known, library_size=count), parameters, progress=part_of(progress, 0, learning)
    )
    model = own or Model(fingerprints, projection, outcome.metric)
    version = versions.MetricVersion(
        lens_id=lens.id,
        version=0,
        model_id=new_model_id(model),
        fingerprints=fingerprints,
        recipe=outcome.recipe,
        note=outcome.note,
        estimate=asdict(outcome.estimate) if outcome.estimate else None,
        judgements=judgements,
        pairs=pairs,
        image_count=count,
        images_ever_added=arrivals,
        created_at=now(),
        clicks=len(known.clicks),
        basis=basis,
        aspects=lens.aspects,
        mix={name: float(share) for name, share in outcome.mix.items()} if outcome.mix else None,
    )
    if taught and outcome.recipe == NO_LEARNING:
        return Fitted(version, None)
    if not taught and (aspects := AspectModel.of(version.model_id, model)):
        snapshots.build_if_missing(aspects.model_id, aspects.model, part_of(progress, learning, 0.5))
        learning = 0.5
    snapshots.build(version.model_id, model, part_of(progress, learning, 1))
    return Fitted(version, model.packed())


def _kept_projection(tx: sa.Connection, lens: Lens, fingerprints: dict[str, str]) -> Projection | None:
    """Gives a large library the projection of version 0, whose points are cached."""
    unlearned = versions.get(tx, lens.id, 0) if scheduling.is_large(tx) else None
    if unlearned is None or unlearned.fingerprints != fingerprints:
        return None
    model = Model.unpacked(versions.model(tx, unlearned.model_id))
    return model.projection if model.axes is None else None


def _publish(tx: sa.Connection, lens: Lens, fitted: Fitted) -> None:
    """Makes the result the lens's latest version, which is 0 if the adaptation kept no learning."""
    number = lens.last_version + 1 if fitted.packed else 0
    if fitted.packed:
        versions.put(tx, replace(fitted.version, version=number), fitted.packed)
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
