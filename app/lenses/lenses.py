"""Creates, changes and describes lenses, and chooses among their metric versions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.cache import RevisionCache
from likewise.app.common.descriptors import descriptors_named, supplied_among
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.lookups import build_failure, lens_named
from likewise.app.common.schemas import DEFAULT_LENS, LENS_NAME, LONGEST_LENS_NAME, Items
from likewise.app.common.text import sentence
from likewise.app.jobs.queue import Jobs
from likewise.app.jobs.schemas import JobStarted
from likewise.app.lenses import scheduling
from likewise.app.lenses.aspects import require_aspects, rounded, shares_in_use
from likewise.app.lenses.model import active_reader, active_recipe, fits_this_release, words_descriptor
from likewise.app.lenses.schemas import Lens, LensBody, Version
from likewise.app.lenses.summary import summary_of
from likewise.app.lenses.trigger import new_pairs, schedule_adaptation
from likewise.app.lenses.views import Views, learned_version
from likewise.features.descriptors.neural.checkpoints import require_extra
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, NEURAL_LENS
from likewise.learning.learners.registry import check_parameters
from likewise.learning.metric.aspects import mix_of
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, collections, feedback, jobs, lenses, revisions, traffic, versions
from likewise.storage.records.trash import forget_feedback
from likewise.storage.records.vectors import IMAGE_VECTORS

_ADAPT_AFTER = 40  # two pages of marks


@dataclass(frozen=True)
class Lenses:
    database: Database
    jobs: Jobs
    views: Views
    cache: RevisionCache
    after_write: Callable[[], None]
    _known_shares: RevisionCache = field(default_factory=RevisionCache)

    def prepare(self) -> None:
        """Creates the default lens, and queues whatever a new release or an interrupted run left to do."""
        with self.database.writing() as tx:
            if lenses.by_name(tx, DEFAULT_LENS) is None:
                _create(tx, DEFAULT_LENS)
            scheduling.schedule_builds(tx)
            scheduling.retry_build(tx, *lenses.every(tx))
        self.after_write()

    def retry_builds(self) -> None:
        with self.database.writing() as tx:
            scheduling.retry_build(tx, *lenses.every(tx))

    def wait_until_searchable(self, name: str | None = None) -> None:
        """Finishes the pending builds, and syncs the index of one lens, or of all."""
        self.jobs.finish("build")
        self.views.sync(name)

    def require_built(self, name: str | None = None) -> None:
        """Raises `Conflict` if the last build of this lens failed, or that of any. It waits for nothing."""
        with self.database.reading() as tx:
            for lens in lenses.every(tx):
                if name in (None, lens.name) and (error := jobs.last_error(tx, lens.id, "build")):
                    raise build_failure(lens.name, error)

    def load_text_model(self) -> None:
        """Starts loading the text model if a lens searches by words. Such a lens is `building` meanwhile."""
        with self.database.reading() as tx:
            readers = {active_reader(tx, lens) for lens in lenses.every(tx)}
        for reader in filter(None, readers):
            TEXT_TOWERS[reader].load_in_background()

    def make_default_neural(self) -> None:
        """Gives the default lens the neural descriptors, unless the user has chosen one already."""
        if not scheduling.networks_among(self.get(DEFAULT_LENS).descriptors):
            self.put(DEFAULT_LENS, LensBody(descriptors=list(NEURAL_LENS)))

    def put(self, name: str, body: LensBody) -> Lens:
        """Creates or changes a lens. Settings that are left out keep their value, or get the default."""
        changes = body.model_dump(exclude_unset=True)
        if "adapt_after" in changes:
            changes["learns_early"] = False
        if body.aspects:
            changes["aspects"] = mix_of(changes["aspects"])
        for network in scheduling.networks_among(body.descriptors):
            require_extra(network)
        with self.database.writing() as tx:
            if "descriptors" in changes:
                changes["descriptors"] = list(descriptors_named(tx, body.descriptors))
            before = lenses.by_name(tx, name) or _create(tx, name)
            learner = changes.setdefault("learner", before.learner)
            kept = before.parameters if learner == before.learner else {}
            check_parameters(learner, changes.setdefault("parameters", kept))
            lens = lenses.update(tx, before.id, **changes)
            require_aspects(lens, changes.get("aspects") or ())
            if lens.descriptors != before.descriptors:
                lens = lenses.update(tx, lens.id, gained_descriptors=None)
                traffic.end_experiment(tx, lens.id)
            scheduling.schedule_build(tx, lens)
            scheduling.retry_build(tx, lens)
            if (reader := words_descriptor(lens.descriptors)) and TEXT_TOWERS[reader].failure:
                jobs.enqueue(tx, "build", lens.id)
            learns_otherwise = (lens.learner, lens.parameters) != (before.learner, before.parameters)
            if learns_otherwise and lens.adapt_after is not None and lens.feedback_revision:
                jobs.enqueue(tx, "adapt", lens.id)
            else:
                schedule_adaptation(tx, lens)
        self.after_write()
        return self.get(name)

    def get(self, name: str) -> Lens:
        with self.database.reading() as tx:
            return self._presented(tx, lens_named(tx, name))

    def every(self) -> Items[Lens]:
        with self.database.reading() as tx:
            return Items[Lens](items=[self._presented(tx, lens) for lens in lenses.every(tx)])

    def delete(self, name: str) -> None:
        if name == DEFAULT_LENS:
            raise Conflict("The default lens cannot be deleted.")
        with self.database.writing() as tx:
            lens = lens_named(tx, name)
            collections.move_all(tx, lens.id, lens_named(tx, DEFAULT_LENS).id)
            clicks.delete_all(tx, lens.id)
            lenses.delete(tx, lens.id)

    def adapt(self, name: str) -> JobStarted:
        """Queues an adaptation."""
        with self.database.writing() as tx:
            return JobStarted(job_id=jobs.enqueue(tx, "adapt", lens_named(tx, name).id))

    def versions(self, name: str) -> Items[Version]:
        """Lists the versions, oldest first. Version 0 is there even before it is built."""
        with self.database.reading() as tx:
            lens = lens_named(tx, name)
            stored = [
                Version(
                    **vars(version),
                    metric_version=version.version,
                    active=version.version == lens.active_version,
                    usable=version.version == 0 or (not version.pruned and fits_this_release(version)),
                    descriptors=list(version.fingerprints),
                )
                for version in versions.of_lens(tx, lens.id)
            ]
        return Items[Version](items=stored or [Version(descriptors=lens.descriptors)])

    def pin(self, name: str, number: int) -> Lens:
        with self.database.writing() as tx:
            pin(tx, lens_named(tx, name), number)
        return self.get(name)

    def release(self, name: str) -> Lens:
        with self.database.writing() as tx:
            lens = lens_named(tx, name)
            lenses.update(tx, lens.id, active_version=lens.adapted_version, pinned=False)
            versions.prune(tx, lens.id, lens.adapted_version)
        return self.get(name)

    def reset(self, name: str) -> Lens:
        """Forgets all feedback and learning. The lens's settings stay, and its count of version numbers."""
        with self.database.writing() as tx:
            lens = lenses.reset(tx, lens_named(tx, name).id)
            feedback.delete_all(tx, lens.id)
            clicks.delete_all(tx, lens.id)
            forget_feedback(tx, lens.id)
            traffic.delete_experiment(tx, lens.id)
            versions.delete_learned(tx, lens.id)
        return self.get(name)

    def _presented(self, tx: sa.Connection, lens: lenses.Lens) -> Lens:
        job = next((job for job in jobs.pending(tx) if job.lens_id == lens.id), None)
        similar, dissimilar = feedback.count_pairs(tx, lens.id)
        reader = active_reader(tx, lens)
        text_is_loading = reader is not None and TEXT_TOWERS[reader].is_loading
        text_failure = TEXT_TOWERS[reader].failure if reader else None
        is_building = job.kind == "build" if job else text_is_loading
        presented = Lens(
            **vars(lens) | {"aspects": self._shares(tx, lens)},
            status="building" if is_building else "adapting" if job else "ready",
            start=lens.aspects and rounded(lens.aspects),
            paused=scheduling.is_paused(tx, lens),
            job_id=job.id if job else None,
            error=jobs.last_error(tx, lens.id) or (sentence(text_failure) if text_failure else None),
            metric_version=lens.active_version,
            recipe=active_recipe(tx, lens),
            searches_words=reader is not None and not text_is_loading and not text_failure,
            summary="",
            stale=lens.feedback_revision != lens.adapted_revision,
            judgements=feedback.count(tx, lens.id),
            things=feedback.count(tx, lens.id, inside=True),
            similar_pairs=similar,
            dissimilar_pairs=dissimilar,
            new_pairs=new_pairs(tx, lens),
            lacking=self._lacking(tx, lens),
        )
        presented.summary = summary_of(tx, lens, presented)
        return presented

    def _shares(self, tx: sa.Connection, lens: lenses.Lens) -> dict[str, float]:
        # Reading them may unpack a model, and the page asks every few seconds.
        state = (lens.active_version, *lens.descriptors, str(lens.aspects))
        return self._known_shares.get_or_compute(state, lens.id, lambda: shares_in_use(tx, lens))

    def _lacking(self, tx: sa.Connection, lens: lenses.Lens) -> int:
        """Counts the images that the lens leaves out, for want of a vector that the user supplies."""
        if not (keys := tuple(supplied_among(tx, lens.descriptors).values())):
            return 0
        library = revisions.state(tx)
        having = self.cache.get_or_compute(library, keys, lambda: len(IMAGE_VECTORS.having(tx, keys)))
        return library.image_count - having


def pin(tx: sa.Connection, lens: lenses.Lens, number: int) -> None:
    """Holds searches to a version, and ends an experiment that would show them another."""
    # Images that came since lack a descriptor that the lens has given up.
    if number and learned_version(tx, lens, number).fingerprints.keys() - scheduling.needed_by_any(tx):
        jobs.enqueue(tx, "build", lens.id)
    traffic.end_experiment(tx, lens.id)
    lenses.update(tx, lens.id, active_version=number, pinned=True)
    versions.prune(tx, lens.id, number)


def _create(tx: sa.Connection, name: str) -> lenses.Lens:
    if not re.fullmatch(LENS_NAME, name) or len(name) > LONGEST_LENS_NAME:
        raise InvalidRequest(
            f"A lens's name has 1 to {LONGEST_LENS_NAME} characters, no slash, and no dot or space in front."
        )
    if len(lenses.every(tx)) >= limits.LENSES:
        raise InvalidRequest(f"A library has at most {limits.LENSES} lenses. Delete one first.")
    learning = {"learner": "auto", "parameters": {}, "adapt_after": _ADAPT_AFTER, "learns_early": True}
    return lenses.create(tx, name, descriptors=list(DEFAULT_DESCRIPTORS), **learning)
