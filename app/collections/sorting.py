"""Decides the members of collections, and rates them.

Whether a collection is due follows from its row and the library's, so no writer needs to know of
collections: the job queue keeps asking.

An image that was decided on moves only the way that the user has pushed: a wrong mark lets none in, and a
right one puts none out. The classifier cannot promise that, as each mark shifts all scores and their cut.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.app.collections.training import VERSION, classifier_for
from likewise.app.common.errors import Conflict, NotFound
from likewise.app.lenses.model import Model
from likewise.app.lenses.scheduling import SMALL_LIBRARY
from likewise.app.lenses.views import View, Views, usable_version
from likewise.learning.collections.estimate import NO_MEMBER, Calibration, Estimate
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import Database, chunks
from likewise.storage.index.base import NO_IDS, Index
from likewise.storage.records import collections, images, lenses, revisions
from likewise.storage.records.collections import Collection
from likewise.storage.records.revisions import LibraryState
from likewise.storage.records.versions import MetricVersion

_PIECE = 20_000  # images scored, or members written, between two looks at the collection


class _Outdated(Exception):
    """The collection was changed or deleted meanwhile. If it still exists, it is still due."""


@dataclass(frozen=True, eq=False)
class _Plan:
    """What one sorting decides on."""

    ids: Ids
    is_whole: bool  # whether `ids` are all images, and not only the latest arrivals
    marks: Mapping[int, bool]
    members: Ids  # among `ids`, so far
    kept_in: Ids  # Unless they are marked, these two stay where they are, whatever they score.
    kept_out: Ids
    dropped: Ids  # They are sorted for the day that they return, and left out of the estimate.


@dataclass(frozen=True)
class Sorting:
    database: Database
    views: Views

    def catch_up(self, progress: Progress = lambda _: None) -> None:
        """Sorts each collection that is due. Several processes may do so at once."""
        with self.database.reading() as tx:
            found = due(tx)
        for number, (collection_id, lens_name) in enumerate(found):
            # Its lens may have been changed or deleted too.
            with suppress(_Outdated, Conflict, NotFound):
                view = self.views.current(lens_name, VERSION)
                self._sort(
                    collection_id, view, part_of(progress, number / len(found), (number + 1) / len(found))
                )

    def _sort(self, collection_id: int, view: View, progress: Progress) -> None:
        with self.database.reading() as tx:
            if (collection := collections.get(tx, collection_id)) is None:
                return
            library = revisions.state(tx)
            plan = _plan(tx, collection, library, view.version)

        def report(fraction: float) -> None:
            progress(fraction)
            with self.database.statements() as connection:
                _require_unchanged(connection, collection)

        index = view.snapshots.of(view.version.model_id, view.model, library.revision).index
        wanted, rate = _decide(index, plan, view.model, collection.threshold, part_of(report, 0, 0.9))
        estimate = _as_json(rate()) if plan.is_whole else collection.estimate
        self._write(collection, wanted, plan.members, lambda: progress(0.9))
        with self.database.writing() as tx:
            _require_unchanged(tx, collection)
            collections.update(
                tx,
                collection_id,
                sorted_revision=collection.revision,
                sorted_library_revision=library.revision,
                sorted_model_id=view.version.model_id,
                estimate=estimate,
                may_gain=False,
                may_lose=False,
            )

    def _write(self, collection: Collection, wanted: Ids, members: Ids, go_on: Callable[[], None]) -> None:
        """Makes `members` into `wanted`, in transactions that are short enough for other writers to wait."""
        for changed in chunks(np.setxor1d(wanted, members, assume_unique=True).tolist(), _PIECE):
            go_on()
            ids = np.array(changed, np.int64)
            joins = np.isin(ids, wanted)
            with self.database.writing() as tx:
                _require_unchanged(tx, collection)
                collections.change_members(tx, collection.id, ids[joins].tolist(), ids[~joins].tolist())


def version_for(tx: sa.Connection, lens: lenses.Lens, library: LibraryState) -> MetricVersion | None:
    """Reads the version that the lens's collections are sorted with. None while it is being built."""
    with suppress(Conflict):
        return usable_version(tx, lens, VERSION, library)
    return None


def is_sorted(collection: Collection, library: LibraryState, version: MetricVersion) -> bool:
    return (
        _has_same_classifier(collection, version) and collection.sorted_library_revision == library.revision
    )


def _has_same_classifier(collection: Collection, version: MetricVersion) -> bool:
    return (collection.sorted_revision, collection.sorted_model_id) == (collection.revision, version.model_id)


def due(tx: sa.Connection) -> list[tuple[int, str]]:
    """Lists the ids of the collections that can and must be sorted, with their lenses' names."""
    if not (every := collections.every(tx)):
        return []
    library, used = revisions.state(tx), {collection.lens_id for collection in every}
    return [
        (collection.id, lens.name)
        for lens in lenses.every(tx)
        if lens.id in used and (version := version_for(tx, lens, library))
        for collection in every
        if collection.lens_id == lens.id and not is_sorted(collection, library, version)
    ]


def _plan(tx: sa.Connection, collection: Collection, library: LibraryState, version: MetricVersion) -> _Plan:
    marks, members = collections.marks(tx, collection.id), collections.member_ids(tx, collection.id)
    if collection.sorted_model_id != version.model_id:
        ids = np.array(images.all_ids(tx), np.int64)
        return _Plan(ids, True, marks, members, NO_IDS, NO_IDS, collections.dropped_ids(tx))
    changed = np.array(revisions.changes_since(tx, collection.sorted_library_revision)[0], np.int64)
    is_large = library.image_count > SMALL_LIBRARY
    if is_large and _has_same_classifier(collection, version) and marks.keys().isdisjoint(changed.tolist()):
        return _Plan(changed, False, marks, np.intersect1d(members, changed), NO_IDS, NO_IDS, NO_IDS)
    ids = np.array(images.all_ids(tx), np.int64)
    decided = ids[~np.isin(ids, changed)]
    was_member = np.isin(decided, members)
    kept_in = NO_IDS if collection.may_lose else decided[was_member]
    kept_out = NO_IDS if collection.may_gain else decided[~was_member]
    return _Plan(ids, True, marks, members, kept_in, kept_out, collections.dropped_ids(tx))


def _decide(
    index: Index, plan: _Plan, model: Model, threshold: float, progress: Progress
) -> tuple[Ids, Callable[[], Estimate]]:
    """Picks the members among the plan's images, and gives what rates them if those are the whole library."""
    ids, marks = plan.ids, plan.marks
    right = ids[np.isin(ids, [image_id for image_id in marks if marks[image_id]])]
    if (classifier := classifier_for(index, model, marks)) is None:
        return right, lambda: Estimate(None, None, NO_MEMBER)
    unmarked = ids[~np.isin(ids, list(marks))]
    found, parts = [NO_IDS], list[Vectors]([np.empty(0, np.float32)])
    for start in range(0, len(unmarked), _PIECE):
        progress(start / len(unmarked))
        some, vectors = index.lookup(unmarked[start : start + _PIECE])
        found.append(some)
        parts.append(classifier.scores(vectors))
    scored, scores, calibration = np.concatenate(found), np.concatenate(parts), Calibration.of(classifier)
    is_member = (scores >= calibration.cut(threshold)) | np.isin(scored, plan.kept_in)
    is_member &= ~np.isin(scored, plan.kept_out)
    counts, right_count = ~np.isin(scored, plan.dropped), len(np.setdiff1d(right, plan.dropped))
    members = np.concatenate([right, scored[is_member]])
    return members, lambda: calibration.estimate(scores[counts], is_member[counts], right_count)


def _require_unchanged(tx: sa.Connection, collection: Collection) -> None:
    if (present := collections.get(tx, collection.id)) is None or present.revision != collection.revision:
        raise _Outdated


def _as_json(estimate: Estimate) -> dict[str, Any]:
    stored: dict[str, Any] = {"note": estimate.note or None}
    for name, share in (("precision", estimate.precision), ("recall", estimate.recall)):
        if share:
            stored |= {name: share.value, f"{name}_interval": [share.low, share.high]}
    return stored
