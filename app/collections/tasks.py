"""The background work of collections: keeping their members and estimates up to date."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from likewise.app.collections import members
from likewise.app.common.errors import Conflict, NotFound
from likewise.app.common.lookups import collection_with_id
from likewise.app.jobs.task import Run, Task
from likewise.app.lenses.views import View, Views
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import collections, revisions


@dataclass
class UpdateMembers(Task):
    database: Database
    views: Views
    kind, title = "collect", "Sorting collections"

    def is_due(self, tx: sa.Connection) -> bool:
        return bool(members.due(tx))

    def run(self, run: Run) -> None:
        with self.database.reading() as tx:
            due = members.due(tx)
        for n, collection in enumerate(due):
            # It or its lens may be changed or deleted meanwhile. If it still exists, it is still due.
            with suppress(Conflict, NotFound):
                view = self.views.current(collection.lens, members.VERSION)
                self._update(collection.id, view, part_of(run.progress, n / len(due), (n + 1) / len(due)))

    def _update(self, collection_id: int, view: View, progress: Progress) -> None:
        model_id = view.version.model_id
        with self.database.reading() as tx:
            collection, library = collection_with_id(tx, collection_id), revisions.state(tx)
            plan = members.plan_for(tx, collection, library, model_id)

        def report(fraction: float) -> None:
            progress(0.9 * fraction)
            with self.database.statements() as connection:
                _require_unchanged(connection, collection)

        index = view.snapshots.of(model_id, view.model, library.revision).index
        wanted, estimate = members.decide(index, plan, view.model, collection.threshold, report)
        # Each transaction is short enough for other writers to wait.
        for batch in chunks(np.setxor1d(wanted, plan.members, assume_unique=True).tolist(), members.BATCH):
            progress(0.9)
            ids, joins = np.array(batch, np.int64), np.isin(batch, wanted)
            with self.database.writing() as tx:
                _require_unchanged(tx, collection)
                collections.change_members(tx, collection_id, ids[joins].tolist(), ids[~joins].tolist())
        with self.database.writing() as tx:
            _require_unchanged(tx, collection)
            collections.update(
                tx,
                collection_id,
                sorted_revision=collection.revision,
                sorted_library_revision=library.revision,
                sorted_model_id=model_id,
                estimate=estimate._asdict() if estimate else collection.estimate,
                may_gain=False,
                may_lose=False,
            )


def _require_unchanged(tx: sa.Connection, collection: collections.Collection) -> None:
    if collection_with_id(tx, collection.id).revision != collection.revision:
        raise Conflict(f"The collection {collection.name!r} was changed meanwhile.")
