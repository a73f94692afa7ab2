"""The background work of collections: keeping their members and estimates up to date."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from likewise.app.collections import members
from likewise.app.collections.sights import sight_of
from likewise.app.common.errors import Conflict, NotFound
from likewise.app.common.lookups import collection_with_id
from likewise.app.jobs.task import Run, Task
from likewise.app.lenses.views import Views
from likewise.app.regions.things import Things
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import collections


@dataclass
class UpdateMembers(Task):
    database: Database
    views: Views
    things: Things
    kind, title = "collect", "Sorting collections"

    def is_due(self, tx: sa.Connection) -> bool:
        return bool(members.due(tx))

    def run(self, run: Run) -> None:
        with self.database.reading() as tx:
            due = members.due(tx)
        for n, collection in enumerate(due):
            # It or its lens may be changed or deleted meanwhile. If it still exists, it is still due.
            with suppress(Conflict, NotFound):
                self._update(collection.id, part_of(run.progress, n / len(due), (n + 1) / len(due)))

    def _update(self, collection_id: int, progress: Progress) -> None:
        with self.database.reading() as tx:
            if not (basis := members.basis_of(tx, collection := collection_with_id(tx, collection_id))):
                return
            plan = members.plan_for(tx, collection, basis)

        def report(fraction: float) -> None:
            progress(0.9 * fraction)
            with self.database.statements() as connection:
                _require_unchanged(connection, collection)

        # If this is later than the basis, the collection stays due, and is decided again.
        sight = sight_of(collection, self.views, self.things)
        wanted, estimate = members.decide(sight, plan, collection.threshold, report)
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
                sorted_library_revision=basis.revision,
                sorted_model_id=basis.model_id,
                estimate=estimate._asdict() if estimate else collection.estimate,
                may_gain=False,
                may_lose=False,
            )


def _require_unchanged(tx: sa.Connection, collection: collections.Collection) -> None:
    if collection_with_id(tx, collection.id).revision != collection.revision:
        raise Conflict(f"The collection {collection.name!r} was changed meanwhile.")
