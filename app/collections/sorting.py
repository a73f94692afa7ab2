"""Decides the members of collections, and rates them.

Whether a collection is due follows from its row and the library's, so no writer needs to know of
collections: the job queue asks `schedule` whenever it is idle.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.app.collections.training import VERSION, classifier_for
from likewise.app.core.scheduling import SMALL_LIBRARY
from likewise.app.errors import Conflict, NotFound
from likewise.app.search.view import View, Views, usable_version
from likewise.learning.collections.estimate import Calibration, Estimate
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import Database, chunks
from likewise.storage.index.base import NO_IDS, Index
from likewise.storage.records import collections, images, jobs, lenses, revisions
from likewise.storage.records.collections import Collection
from likewise.storage.records.revisions import LibraryState
from likewise.storage.records.versions import MetricVersion

_PIECE = 20_000  # images scored, or members written, between two looks at the collection
_RETRY = timedelta(seconds=20)
_NO_EXAMPLE = Estimate(None, None, "Mark an image that belongs in it.")


class _Outdated(Exception):
    """The collection was changed or deleted meanwhile. If it still exists, it is still due."""


@dataclass(frozen=True)
class Sorting:
    database: Database
    views: Views

    def schedule(self) -> None:
        """Queues the job that sorts, if a collection is due and that job is not pending."""
        with self.database.reading() as tx:
            if not _due(tx) or any(job.kind == "collect" for job in jobs.pending(tx)):
                return
            has_failed = jobs.last_error(tx, None, "collect") is not None
        with self.database.writing() as tx:
            jobs.enqueue(tx, "collect", None, _RETRY if has_failed else timedelta())

    def catch_up(self, progress: Progress = lambda _: None) -> None:
        """Sorts each collection that is due. Several processes may do so at once."""
        with self.database.reading() as tx:
            due = _due(tx)
        for number, (collection_id, lens_name) in enumerate(due):
            # Its lens may have been changed or deleted too.
            with suppress(_Outdated, Conflict, NotFound):
                view = self.views.current(lens_name, VERSION)
                self._sort(collection_id, view, part_of(progress, number / len(due), (number + 1) / len(due)))

    def _sort(self, collection_id: int, view: View, progress: Progress) -> None:
        with self.database.reading() as tx:
            if (collection := collections.get(tx, collection_id)) is None:
                return
            library, marks = revisions.state(tx), collections.marks(tx, collection_id)
            ids, is_whole = _to_score(tx, collection, library, view.version, marks)
            members = collections.member_ids(tx, collection_id)

        def report(fraction: float) -> None:
            progress(fraction)
            with self.database.statements() as connection:
                _require_unchanged(connection, collection)

        index = view.snapshots.of(view.version.model_id, view.model, library.revision).index
        wanted, rate = _decide(index, ids, marks, collection.threshold, part_of(report, 0, 0.9))
        estimate = _as_json(rate()) if is_whole else collection.estimate
        if not is_whole:
            members = np.intersect1d(members, ids, assume_unique=True)
        self._write(collection, wanted, members, lambda: progress(0.9))
        with self.database.writing() as tx:
            _require_unchanged(tx, collection)
            collections.update(
                tx,
                collection_id,
                sorted_revision=collection.revision,
                sorted_library_revision=library.revision,
                sorted_model_id=view.version.model_id,
                estimate=estimate,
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


def _due(tx: sa.Connection) -> list[tuple[int, str]]:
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


def _to_score(
    tx: sa.Connection,
    collection: Collection,
    library: LibraryState,
    version: MetricVersion,
    marks: Mapping[int, bool],
) -> tuple[Ids, bool]:
    """Lists the images to decide on, and tells whether those are all, and not only the latest arrivals."""
    if library.image_count > SMALL_LIBRARY and _has_same_classifier(collection, version):
        changed = revisions.changes_since(tx, collection.sorted_library_revision)[0]
        if marks.keys().isdisjoint(changed):
            return np.array(changed, np.int64), False
    return np.array(images.all_ids(tx), np.int64), True


def _decide(
    index: Index, ids: Ids, marks: Mapping[int, bool], threshold: float, progress: Progress
) -> tuple[Ids, Callable[[], Estimate]]:
    """Picks the members among `ids`, and gives what rates them if `ids` are the whole library."""
    right = ids[np.isin(ids, [image_id for image_id in marks if marks[image_id]])]
    if (classifier := classifier_for(index, marks)) is None:
        return right, lambda: _NO_EXAMPLE
    unmarked = ids[~np.isin(ids, list(marks))]
    found, parts = [NO_IDS], list[Vectors]([np.empty(0, np.float32)])
    for start in range(0, len(unmarked), _PIECE):
        progress(start / len(unmarked))
        some, vectors = index.lookup(unmarked[start : start + _PIECE])
        found.append(some)
        parts.append(classifier.scores(vectors))
    scores, calibration = np.concatenate(parts), Calibration.of(classifier)
    cut = calibration.cut(threshold)
    members = np.concatenate([right, np.concatenate(found)[scores >= cut]])
    return members, lambda: calibration.estimate(scores, cut, len(right))


def _require_unchanged(tx: sa.Connection, collection: Collection) -> None:
    if (present := collections.get(tx, collection.id)) is None or present.revision != collection.revision:
        raise _Outdated


def _as_json(estimate: Estimate) -> dict[str, Any]:
    stored: dict[str, Any] = {"note": estimate.note or None}
    for name, share in (("precision", estimate.precision), ("recall", estimate.recall)):
        if share:
            stored |= {name: share.value, f"{name}_interval": [share.low, share.high]}
    return stored
