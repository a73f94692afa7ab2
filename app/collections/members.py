"""Decides which images are members of a collection, and tells whether that must be done again.

That follows from the collection's row and the library's, so no writer needs to know of collections.

An image that was decided on moves only the way that the user has pushed: a wrong mark lets none in, and a
right one puts none out. The classifier cannot promise that, as each mark shifts all scores and their cut.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from likewise.app.collections.schemas import Status
from likewise.app.common.errors import Conflict
from likewise.app.common.lookups import lens_named
from likewise.app.images.sets.export import Chances
from likewise.app.lenses.model import Model
from likewise.app.lenses.scheduling import SMALL_LIBRARY
from likewise.app.lenses.views import usable_version
from likewise.learning.collections.classifier import BACKGROUND_SIZE, Classifier
from likewise.learning.collections.estimate import NO_MEMBER, Calibration, Estimate
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import NO_IDS, Index, sampled
from likewise.storage.records import collections, images, jobs, revisions
from likewise.storage.records.collections import Collection
from likewise.storage.records.revisions import LibraryState

# Version 0 has seen no marks. A version that a collection has taught would make its estimate flatter it.
VERSION = 0
_MOST_OF_A_KIND = 500
_CHANCES = np.linspace(0.01, 0.99, 50)  # Only a mark makes sure.
BATCH = 20_000  # images scored, or members written, between two looks at the collection


@dataclass(frozen=True, eq=False)
class Plan:
    """What one update of a collection decides on."""

    ids: Ids
    is_whole: bool  # whether `ids` are all images, and not only the latest arrivals
    marks: Mapping[int, bool]
    members: Ids  # among `ids`, so far
    settled: Ids  # Unless they are marked, these stay where they are, whatever they score.
    dropped: Ids  # They are decided for the day that they return, and left out of the estimate.


def due(tx: sa.Connection) -> list[Collection]:
    """Lists the collections whose members can and must be decided again."""
    every, library = collections.every(tx), revisions.state(tx)
    models = {lens: _model_id(tx, lens, library) for lens in {collection.lens for collection in every}}
    return [one for one in every if _is_due(one, library, models[one.lens])]


def status_of(tx: sa.Connection, collection: Collection) -> tuple[Status, str | None]:
    """Tells how far the members are, and why they get no further."""
    library, failed_build = revisions.state(tx), jobs.last_error(tx, collection.lens_id, "build")
    if _is_due(collection, library, model_id := _model_id(tx, collection.lens, library)):
        return "sorting", jobs.last_error(tx, None, "collect")
    is_building = any((job.lens_id, job.kind) == (collection.lens_id, "build") for job in jobs.pending(tx))
    return ("waiting", failed_build) if is_building or failed_build or not model_id else ("ready", None)


def _model_id(tx: sa.Connection, lens_name: str, library: LibraryState) -> str | None:
    """Finds the model through which a lens's collections see the images. None while it is being built."""
    with suppress(Conflict):
        return usable_version(tx, lens_named(tx, lens_name), VERSION, library).model_id
    return None


def _is_due(collection: Collection, library: LibraryState, model_id: str | None) -> bool:
    decided = collection.sorted_revision, collection.sorted_library_revision, collection.sorted_model_id
    return model_id is not None and decided != (collection.revision, library.revision, model_id)


def plan_for(tx: sa.Connection, collection: Collection, library: LibraryState, model_id: str) -> Plan:
    marks, members = collections.marks(tx, collection.id), collections.member_ids(tx, collection.id)
    if collection.sorted_model_id != model_id:
        ids = np.array(images.all_ids(tx), np.int64)
        return Plan(ids, True, marks, members, NO_IDS, collections.dropped_ids(tx))
    changed = np.array(revisions.changes_since(tx, collection.sorted_library_revision)[0], np.int64)
    has_same_marks = collection.sorted_revision == collection.revision and marks.keys().isdisjoint(changed)
    if has_same_marks and library.image_count > SMALL_LIBRARY:
        return Plan(changed, False, marks, np.intersect1d(members, changed), NO_IDS, NO_IDS)
    ids = np.array(images.all_ids(tx), np.int64)
    may_move = np.where(np.isin(ids, members), collection.may_lose, collection.may_gain)
    settled = ids[~may_move & ~np.isin(ids, changed)]
    return Plan(ids, True, marks, members, settled, collections.dropped_ids(tx))


def marked_vectors(index: Index, marks: Mapping[int, bool], *, relevant: bool) -> Vectors:
    """Looks up the images with this verdict, or a sample of them that further marks change little."""
    ids = np.array([image_id for image_id in marks if marks[image_id] == relevant], np.int64)
    return index.lookup(sampled(ids, _MOST_OF_A_KIND))[1]


def classifier_for(index: Index, model: Model, marks: Mapping[int, bool]) -> Classifier | None:
    """Fits to the marks, unless none is right. That takes a moment, so no classifier is stored."""
    right, wrong = (marked_vectors(index, marks, relevant=verdict) for verdict in (True, False))
    return Classifier.fit(right, wrong, index.sample(BACKGROUND_SIZE)[1], model.axes) if len(right) else None


def chances_by(index: Index, model: Model, marks: Mapping[int, bool]) -> Chances:
    """Gives what tells how likely images are to belong. Marks count as true."""
    classifier = classifier_for(index, model, marks)
    # The inverse of the cut, so that a member's chance is at least the threshold that let it in.
    calibration = classifier and Calibration.of(classifier)
    cuts = [calibration.cut(chance) for chance in _CHANCES] if calibration else []

    def chances(ids: Sequence[int]) -> dict[int, float]:
        marked = {i: float(marks[i]) for i in ids if i in marks}
        found, vectors = index.lookup(np.array(ids, np.int64))
        if classifier is None or not len(found):
            return marked
        rated = np.interp(classifier.scores(vectors), cuts, _CHANCES).round(2)
        return dict(zip(found.tolist(), rated.tolist(), strict=True)) | marked

    return chances


def decide(
    index: Index, plan: Plan, model: Model, threshold: float, progress: Progress
) -> tuple[Ids, Estimate | None]:
    """Picks the members among the plan's images, and rates them if those are the whole library."""
    ids, marks = plan.ids, plan.marks
    right = ids[np.isin(ids, [image_id for image_id in marks if marks[image_id]])]
    if (classifier := classifier_for(index, model, marks)) is None:
        return right, Estimate(note=NO_MEMBER)
    unmarked = ids[~np.isin(ids, list(marks))]
    found, parts = [NO_IDS], [np.empty(0, np.float32)]
    for start in range(0, len(unmarked), BATCH):
        progress(start / len(unmarked))
        some, vectors = index.lookup(unmarked[start : start + BATCH])
        found.append(some)
        parts.append(classifier.scores(vectors))
    scored, scores, calibration = np.concatenate(found), np.concatenate(parts), Calibration.of(classifier)
    passes = scores >= calibration.cut(threshold)
    is_member = np.where(np.isin(scored, plan.settled), np.isin(scored, plan.members), passes)
    counts, right_count = ~np.isin(scored, plan.dropped), len(np.setdiff1d(right, plan.dropped))
    estimate = calibration.estimate(scores[counts], is_member[counts], right_count) if plan.is_whole else None
    return np.concatenate([right, scored[is_member]]), estimate
