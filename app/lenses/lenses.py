"""Creating, changing and describing lenses."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.cache import RevisionCache
from likewise.app.common.descriptors import descriptors_named, supplied_among
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.lookups import lens_named
from likewise.app.common.schemas import DEFAULT_LENS, LENS_NAME, LONGEST_LENS_NAME
from likewise.app.common.text import sentence
from likewise.app.lenses.model import active_recipe, words_descriptor
from likewise.app.lenses.scheduling import retry_build, schedule_build, schedule_builds
from likewise.app.lenses.summary import Status, summary_of
from likewise.app.lenses.trigger import new_pairs, schedule_adaptation
from likewise.app.lenses.waiting import superseding_stand_in
from likewise.features.descriptors.neural.checkpoints import require_extra
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, NEURAL, NEURAL_LENS
from likewise.learning.learners.registry import check_parameters
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, collections, feedback, jobs, lenses, revisions, traffic, versions
from likewise.storage.records.vectors import IMAGE_VECTORS


class LensSettings(TypedDict, total=False):
    descriptors: list[str]
    learner: str
    parameters: dict[str, Any]
    adapt_after: int | None
    learns_early: bool


_NEW_LENS: LensSettings = {
    "descriptors": list(DEFAULT_DESCRIPTORS),
    "learner": "auto",
    "parameters": {},
    "adapt_after": 40,  # two pages of marks
    "learns_early": True,
}


@dataclass(frozen=True)
class LensSummary:
    name: str
    descriptors: list[str]
    learner: str
    parameters: dict[str, Any]
    adapt_after: int | None
    status: Status
    job_id: int | None
    error: str | None
    metric_version: int
    pinned: bool
    recipe: str
    searches_words: bool
    summary: str
    note: str
    estimate: dict[str, float | None] | None
    stale: bool
    judgements: int
    clicks: int
    similar_pairs: int
    dissimilar_pairs: int
    new_pairs: int
    lacking: int


@dataclass(frozen=True)
class Lenses:
    database: Database
    after_write: Callable[[], None]
    _cache: RevisionCache = field(default_factory=RevisionCache)

    def prepare(self) -> None:
        """Creates the default lens, and queues whatever a new release or an interrupted run left to do."""
        with self.database.writing() as tx:
            if lenses.by_name(tx, DEFAULT_LENS) is None:
                lenses.create(tx, DEFAULT_LENS, **_NEW_LENS)
            schedule_builds(tx)
            for lens in lenses.every(tx):
                retry_build(tx, lens)
        self.after_write()

    def retry_builds(self) -> None:
        with self.database.writing() as tx:
            for lens in lenses.every(tx):
                retry_build(tx, lens)

    def load_text_model(self) -> None:
        """Starts loading the text model if a lens searches by words. Such a lens is `building` meanwhile."""
        with self.database.reading() as tx:
            readers = {_words_descriptor_in_use(tx, lens) for lens in lenses.every(tx)}
        for reader in filter(None, readers):
            TEXT_TOWERS[reader].load_in_background()

    def make_default_neural(self) -> None:
        """Gives the default lens the neural descriptors, unless the user has chosen one already."""
        if NEURAL.keys().isdisjoint(self.get(DEFAULT_LENS).descriptors):
            self.put(DEFAULT_LENS, {"descriptors": list(NEURAL_LENS)})

    def put(self, name: str, settings: LensSettings) -> LensSummary:
        """Creates or changes a lens. Settings that are left out keep their value, or get the default."""
        changes = settings.copy()
        if "adapt_after" in changes:
            changes["learns_early"] = False
        for neural in NEURAL.keys() & changes.get("descriptors", ()):
            require_extra(neural)
        with self.database.writing() as tx:
            if "descriptors" in changes:
                changes["descriptors"] = list(descriptors_named(tx, changes["descriptors"]))
            before = lenses.by_name(tx, name) or _created(tx, name)
            if changes.get("learner", before.learner) != before.learner:
                changes.setdefault("parameters", {})
            check_parameters(
                changes.get("learner", before.learner), changes.get("parameters", before.parameters)
            )
            lens = lenses.update(tx, before.id, **changes) if changes else before
            if lens.descriptors != before.descriptors:
                traffic.end_experiment(tx, lens.id)
            schedule_build(tx, lens)
            retry_build(tx, lens)
            if (reader := words_descriptor(lens.descriptors)) and TEXT_TOWERS[reader].failure:
                jobs.enqueue(tx, "build", lens.id)
            learns_otherwise = (lens.learner, lens.parameters) != (before.learner, before.parameters)
            if learns_otherwise and lens.adapt_after is not None and lens.feedback_revision:
                jobs.enqueue(tx, "adapt", lens.id)
            else:
                schedule_adaptation(tx, lens)
        self.after_write()
        return self.get(name)

    def get(self, name: str) -> LensSummary:
        with self.database.reading() as tx:
            return _state(tx, lens_named(tx, name), self._cache)

    def every(self) -> list[LensSummary]:
        with self.database.reading() as tx:
            return [_state(tx, lens, self._cache) for lens in lenses.every(tx)]

    def failed_builds(self) -> dict[str, str]:
        with self.database.reading() as tx:
            return {lens.name: e for lens in lenses.every(tx) if (e := jobs.last_error(tx, lens.id, "build"))}

    def delete(self, name: str) -> None:
        if name == DEFAULT_LENS:
            raise Conflict("The default lens cannot be deleted.")
        with self.database.writing() as tx:
            lens = lens_named(tx, name)
            collections.move_all(tx, lens.id, lens_named(tx, DEFAULT_LENS).id)
            clicks.delete_all(tx, lens.id)
            lenses.delete(tx, lens.id)

    def adapt(self, name: str) -> int:
        """Queues an adaptation, and returns the job's id."""
        with self.database.writing() as tx:
            return jobs.enqueue(tx, "adapt", lens_named(tx, name).id)


def _created(tx: sa.Connection, name: str) -> lenses.Lens:
    if not re.fullmatch(LENS_NAME, name) or len(name) > LONGEST_LENS_NAME:
        raise InvalidRequest(
            f"A lens's name has 1 to {LONGEST_LENS_NAME} characters, no slash, and no dot or space in front."
        )
    if len(lenses.every(tx)) >= limits.LENSES:
        raise InvalidRequest(f"A library has at most {limits.LENSES} lenses. Delete one first.")
    return lenses.create(tx, name, **_NEW_LENS)


def _words_descriptor_in_use(tx: sa.Connection, lens: lenses.Lens) -> str | None:
    if not lens.active_version and superseding_stand_in(tx, lens):
        return None
    active = versions.get(tx, lens.id, lens.active_version)
    return words_descriptor(active.fingerprints) if active else None


def _lacking(tx: sa.Connection, lens: lenses.Lens, cache: RevisionCache) -> int:
    """Counts the images that the lens leaves out, for want of a vector that the user supplies."""
    if not (keys := tuple(supplied_among(tx, lens.descriptors).values())):
        return 0
    library = revisions.state(tx)
    return library.image_count - cache.get_or_compute(
        library, keys, lambda: len(IMAGE_VECTORS.having(tx, keys))
    )


def _state(tx: sa.Connection, lens: lenses.Lens, cache: RevisionCache) -> LensSummary:
    job = next((job for job in jobs.pending(tx) if job.lens_id == lens.id), None)
    similar, dissimilar = feedback.count_pairs(tx, lens.id)
    reader = _words_descriptor_in_use(tx, lens)
    text_is_loading = reader is not None and TEXT_TOWERS[reader].is_loading
    text_failure = TEXT_TOWERS[reader].failure if reader else None
    is_building = job.kind == "build" if job else text_is_loading
    status: Status = "building" if is_building else "adapting" if job else "ready"
    error = jobs.last_error(tx, lens.id) or (sentence(text_failure) if text_failure else None)
    return LensSummary(
        name=lens.name,
        descriptors=lens.descriptors,
        learner=lens.learner,
        parameters=lens.parameters,
        adapt_after=lens.adapt_after,
        status=status,
        job_id=job.id if job else None,
        error=error,
        metric_version=lens.active_version,
        pinned=lens.pinned,
        recipe=active_recipe(tx, lens),
        searches_words=reader is not None and not text_is_loading and not text_failure,
        summary=summary_of(tx, lens, status, error, is_taught=bool(similar or dissimilar or lens.clicks)),
        note=lens.note,
        estimate=lens.estimate,
        stale=lens.feedback_revision != lens.adapted_revision,
        judgements=feedback.count(tx, lens.id),
        clicks=lens.clicks,
        similar_pairs=similar,
        dissimilar_pairs=dissimilar,
        new_pairs=new_pairs(tx, lens),
        lacking=_lacking(tx, lens, cache),
    )
