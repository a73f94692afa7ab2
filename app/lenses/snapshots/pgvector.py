"""Snapshots whose vectors lie in pgvector, where all processes share them and keep them in sync."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from datetime import timedelta
from functools import partial
from typing import cast

import numpy as np
import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.lenses.model import Model, model_ids_in_use
from likewise.app.lenses.snapshots import Snapshot, Snapshots
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import chunks
from likewise.storage.db.postgres import PostgresDatabase
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.index import pgvector
from likewise.storage.index.pgvector import EmbeddedTable, PgvectorIndex
from likewise.storage.records import images, revisions

_log = logging.getLogger(__name__)
_PIECE = 10_000
# Another process may have just built the table of a metric that it has yet to publish.
_GRACE = timedelta(seconds=60)
_TIMEOUT_SECONDS = 15

Held = Snapshot[PgvectorIndex]


class PgvectorSnapshots(Snapshots):
    def __init__(self, stores: Stores) -> None:
        super().__init__()
        self._database = cast(PostgresDatabase, stores.database)
        self._runs: dict[str, tuple[Future[Held], float]] = {}

    def _newer(self, model_id: str, model: Model, revision: int) -> Held:
        held = self._awaited_sync(model_id, model)
        # A sync that was under way may have begun before `revision`. The next one cannot have.
        return held if held.revision >= revision else self._awaited_sync(model_id, model)

    def build(self, model_id: str, model: Model, progress: Progress) -> None:
        self._sync(model_id, model, progress)

    def prepare(self, model_id: str, model: Model) -> None:
        self._sync(model_id, model)
        # The version that is about to be replaced gets its time of grace too.
        with self._database.index_transaction() as index_tx:
            pgvector.renew(index_tx, model_ids_in_use(index_tx))

    def tidy(self) -> None:
        try:
            with self._database.reading() as tx, self._database.index_transaction() as index_tx:
                pgvector.keep_only(index_tx, model_ids_in_use(tx), _GRACE)
        except StorageError as error:
            _log.warning("Outdated indexes stay for now. %s", error)

    def _awaited_sync(self, model_id: str, model: Model) -> Held:
        """Syncs in a thread that all searches share. They are refused if it is long, and it goes on."""

        def work(run: Future[Held]) -> None:
            try:
                run.set_result(self._sync(model_id, model))
            except Exception as error:
                run.set_exception(error)

        with self._guard:
            self._runs = {other: both for other, both in self._runs.items() if not both[0].done()}
            if model_id not in self._runs:
                self._runs[model_id] = Future(), time.monotonic() + _TIMEOUT_SECONDS
                threading.Thread(target=work, args=self._runs[model_id][:1], name="sync", daemon=True).start()
            run, deadline = self._runs[model_id]
        try:
            return run.result(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise Unavailable("The index of this metric version is being built. Try again later.") from None

    def _sync(self, model_id: str, model: Model, progress: Progress = lambda _: None) -> Held:
        """Creates or updates the table, unless another process has. One transaction keeps it whole."""
        axes = model.geometry.axes if model.geometry else np.ones(model.width, np.float32)
        table = EmbeddedTable(model_id, axes, model.geometry.blocks if model.geometry else ())
        rebuild = partial(self._awaited_sync, model_id, model)
        with self._database.index_transaction() as index_tx:
            library, reached = revisions.state(index_tx), pgvector.revision(index_tx, model_id)
            if reached is None or reached < library.revision:
                pgvector.lock(index_tx, model_id)
                # Read only now, so that it is no older than what the last holder of the lock wrote.
                with self._database.reading_for_index() as tx:
                    reached = _update(tx, index_tx, table, model, progress)
            in_use = None if model_id in self._held else model_ids_in_use(index_tx)
        held = Snapshot(model, PgvectorIndex(self._database, table, library.image_count, rebuild), reached)
        self._hold(model_id, held, in_use)
        return held


def _update(
    tx: sa.Connection, index_tx: sa.Connection, table: EmbeddedTable, model: Model, progress: Progress
) -> int:
    """Brings the table to the revision that `tx` sees, and returns that."""
    reached, library = pgvector.revision(index_tx, table.model_id), revisions.state(tx)
    changed, removed = revisions.changes_since(tx, reached) if reached is not None else ([], [])

    def pieces() -> Iterator[tuple[Ids, Vectors]]:
        for done, ids in enumerate(images.ids_in_pieces(tx, _PIECE)):
            fractions = (0.3 * min(n * _PIECE / library.image_count, 1) for n in (done, done + 1))
            yield model.embed_many(tx, ids, part_of(progress, *fractions))

    # A row costs several times as much to add to the graph as to build it with.
    if reached is None or len(changed) > max(_PIECE, library.image_count // 4):
        table.create(index_tx, pieces())
    else:
        for some in chunks(removed + changed, _PIECE):
            table.remove(index_tx, some)
        for some in chunks(changed, _PIECE):
            table.add(index_tx, *model.embed_many(tx, some, lambda _: None))
    pgvector.enter(index_tx, table.model_id, library.revision)
    return library.revision
