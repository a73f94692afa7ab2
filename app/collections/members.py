"""Decides which images are members of a collection, and tells whether that must be done again.

That follows from the collection's row and the library's, so no writer needs to know of collections.

An image that was decided on moves only the way that the user has pushed: a wrong mark lets none in, and a
right one puts none out. The classifier cannot promise that, as each mark shifts all scores and their cut.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from likewise.app.collections.schemas import Status
from likewise.app.collections.sights import VERSION, Points, Sight
from likewise.app.common.errors import Conflict
from likewise.app.common.lookups import lens_named
from likewise.app.images.sets.export import Chances
from likewise.app.lenses.scheduling import SMALL_LIBRARY
from likewise.app.lenses.views import usable_version
from likewise.app.regions.index import OFF, lacking
from likewise.features.regions.codes import FINGERPRINT
from likewise.learning.collections.classifier import BACKGROUND_SIZE, Classifier
from likewise.learning.collections.estimate import NO_MEMBER, Calibration, Estimate
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import NO_IDS, sampled
from likewise.storage.records import collections, images, jobs, regions, revisions
from likewise.storage.records.collections import Collection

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


class Basis(NamedTuple):
    """What a collection's members are decided from, beside its marks."""

    model_id: str  # of its lens, or of the regions
    revision: int  # of the library, or the last row of the index of regions


def due(tx: sa.Connection) -> list[Collection]:
    """Lists the collections whose members can and must be decided again."""
    every = collections.every(tx)
    one_of_each = {(one.lens, one.inside): one for one in every}
    bases = {key: basis_of(tx, one) for key, one in one_of_each.items()}
    return [one for one in every if _is_due(one, bases[one.lens, one.inside])]


def status_of(tx: sa.Connection, collection: Collection) -> tuple[Status, str | None]:
    """Tells how far the members are, and why they get no further."""
    if _is_due(collection, basis := basis_of(tx, collection)):
        return "sorting", jobs.last_error(tx, None, "collect")
    if collection.inside:
        if not regions.state(tx).fingerprint:
            return "waiting", OFF
        return (
            ("waiting", jobs.last_error(tx, None, "regions")) if lacking(tx) or not basis else ("ready", None)
        )
    failed_build = jobs.last_error(tx, collection.lens_id, "build")
    is_building = any((job.lens_id, job.kind) == (collection.lens_id, "build") for job in jobs.pending(tx))
    return ("waiting", failed_build) if is_building or failed_build or not basis else ("ready", None)


def basis_of(tx: sa.Connection, collection: Collection) -> Basis | None:
    """Finds what the members are decided from now. None while that is being built, or is off."""
    if collection.inside:
        if (index := regions.state(tx)).fingerprint != FINGERPRINT:
            return None
        # As a lens is fitted again while its library is small, all is decided again as the index doubles.
        return Basis(f"{FINGERPRINT}-{regions.count(tx, BACKGROUND_SIZE).bit_length()}", index.last_row)
    with suppress(Conflict):
        library = revisions.state(tx)
        version = usable_version(tx, lens_named(tx, collection.lens), VERSION, library)
        return Basis(version.model_id, library.revision)
    return None


def _is_due(collection: Collection, basis: Basis | None) -> bool:
    decided = collection.sorted_revision, collection.sorted_model_id, collection.sorted_library_revision
    return basis is not None and decided != (collection.revision, *basis)


def plan_for(tx: sa.Connection, collection: Collection, basis: Basis) -> Plan:
    marks, members = collections.marks(tx, collection.id), collections.member_ids(tx, collection.id)
    if collection.sorted_model_id != basis.model_id:
        return _afresh(tx, marks, members)
    since = collection.sorted_library_revision
    arrived = regions.images_after(tx, since) if collection.inside else revisions.changes_since(tx, since)[0]
    changed = np.array(arrived, np.int64)
    if collection.inside and not marks.keys().isdisjoint(changed):  # Only now do these marks say anything.
        return _afresh(tx, marks, members)
    has_same_marks = collection.sorted_revision == collection.revision and marks.keys().isdisjoint(changed)
    if has_same_marks and revisions.state(tx).image_count > SMALL_LIBRARY:
        return Plan(changed, False, marks, np.intersect1d(members, changed), NO_IDS, NO_IDS)
    ids = np.array(images.all_ids(tx), np.int64)
    may_move = np.where(np.isin(ids, members), collection.may_lose, collection.may_gain)
    settled = ids[~may_move & ~np.isin(ids, changed)]
    return Plan(ids, True, marks, members, settled, collections.dropped_ids(tx))


def _afresh(tx: sa.Connection, marks: Mapping[int, bool], members: Ids) -> Plan:
    ids = np.array(images.all_ids(tx), np.int64)
    return Plan(ids, True, marks, members, NO_IDS, collections.dropped_ids(tx))


def marked_vectors(index: Points, marks: Mapping[int, bool], *, relevant: bool) -> Vectors:
    """Looks up the images with this verdict, or a sample of them that further marks change little."""
    ids = np.array([image_id for image_id in marks if marks[image_id] == relevant], np.int64)
    return index.lookup(sampled(ids, _MOST_OF_A_KIND))[1]


def classifier_for(sight: Sight, marks: Mapping[int, bool]) -> Classifier | None:
    """Fits to the marks, unless none is right. That takes a moment, so no classifier is stored."""
    right, wrong = (marked_vectors(sight.points, marks, relevant=verdict) for verdict in (True, False))
    if not len(right):
        return None
    return Classifier.fit(right, wrong, sight.points.sample(BACKGROUND_SIZE)[1], sight.axes)


def chances_by(sight: Sight, marks: Mapping[int, bool]) -> Chances:
    """Gives what tells how likely images are to belong. Marks count as true."""
    classifier = classifier_for(sight, marks)
    # The inverse of the cut, so that a member's chance is at least the threshold that let it in.
    calibration = classifier and Calibration.of(classifier)
    cuts = [calibration.cut(chance) for chance in _CHANCES] if calibration else []

    def chances(ids: Sequence[int]) -> dict[int, float]:
        marked = {i: float(marks[i]) for i in ids if i in marks}
        found, vectors = sight.points.lookup(np.array(ids, np.int64))
        if classifier is None or not len(found):
            return marked
        rated = np.interp(classifier.scores(vectors), cuts, _CHANCES).round(2)
        return dict(zip(found.tolist(), rated.tolist(), strict=True)) | marked

    return chances


def decide(sight: Sight, plan: Plan, threshold: float, progress: Progress) -> tuple[Ids, Estimate | None]:
    """Picks the members among the plan's images, and rates them if those are the whole library."""
    ids, marks = plan.ids, plan.marks
    right = ids[np.isin(ids, [image_id for image_id in marks if marks[image_id]])]
    unmarked = ids[~np.isin(ids, list(marks))]
    if (classifier := classifier_for(sight, marks)) is None:
        if sight.keeps_unseen and any(marks.values()):  # The right ones are still to be indexed.
            return np.union1d(right, np.intersect1d(plan.members, unmarked)), None
        return right, Estimate(note=NO_MEMBER)
    found, parts = [NO_IDS], [np.empty(0, np.float32)]
    for start in range(0, len(unmarked), BATCH):
        progress(start / len(unmarked))
        some, vectors = sight.points.lookup(unmarked[start : start + BATCH])
        found.append(some)
        parts.append(classifier.scores(vectors))
    scored, scores, calibration = np.concatenate(found), np.concatenate(parts), Calibration.of(classifier)
    passes = scores >= calibration.cut(threshold)
    is_member = np.where(np.isin(scored, plan.settled), np.isin(scored, plan.members), passes)
    # An image that cannot be seen for now, as while an index is built again, stays where it is.
    unseen = np.setdiff1d(np.intersect1d(plan.members, unmarked), scored) if sight.keeps_unseen else NO_IDS
    counts, right_count = ~np.isin(scored, plan.dropped), len(np.setdiff1d(right, plan.dropped))
    estimate = calibration.estimate(scores[counts], is_member[counts], right_count) if plan.is_whole else None
    return np.concatenate([right, unseen, scored[is_member]]), estimate
