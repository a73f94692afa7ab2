"""Snapshots whose vectors this process holds, or maps from the library's cache of indexes."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.lenses.model import Model, model_ids_in_use
from likewise.app.lenses.snapshots import Snapshot, Snapshots
from likewise.app.lenses.snapshots.points import embed_library
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.index.cache import IndexCache
from likewise.storage.index.local import LocalIndex
from likewise.storage.records import images, revisions

_log = logging.getLogger(__name__)

Held = Snapshot[LocalIndex]


class LocalSnapshots(Snapshots):
    def __init__(self, stores: Stores) -> None:
        super().__init__()
        self._database, self._cache = stores.database, IndexCache(stores.settings.data_dir / "indexes")
        self._unsaved: set[str] = set()
        self._compacting: set[str] = set()
        self._compactor = ThreadPoolExecutor(1, thread_name_prefix="compact")
        # Loading one metric's snapshot must not hold up the searches of another.
        self._locks = dict[str, threading.Lock]()

    def build(self, model_id: str, model: Model, progress: Progress) -> None:
        with self._database.reading() as tx:
            ids, vectors = embed_library(tx, self._cache, model_id, model, part_of(progress, 0, 0.6))
            index = LocalIndex.build(ids, vectors, model.geometry, part_of(progress, 0.6, 1))
            self._cache.save(model_id, revisions.state(tx).revision, index)

    def build_if_missing(self, model_id: str, model: Model, progress: Progress) -> None:
        if not self._cache.has(model_id):
            self.build(model_id, model, progress)

    def tidy(self) -> None:
        with self._database.reading() as tx:
            self._cache.keep_only(model_ids_in_use(tx))

    def close(self) -> None:
        super().close()
        self._compactor.shutdown()
        for model_id, snapshot in list(self._held.items()):
            # A start catches up with a few changes sooner than a large index is written.
            if model_id in self._unsaved and snapshot.index.main.cells is None:
                self._cache.save(model_id, snapshot.revision, snapshot.index)

    def _newer(self, model_id: str, model: Model, revision: int) -> Held:
        with self._locks.setdefault(model_id, threading.Lock()), self._database.reading() as tx:
            revision = revisions.state(tx).revision
            held = self._held.get(model_id) or self._loaded(tx, model_id, model)
            if held.revision < revision:
                changed, removed = revisions.changes_since(tx, held.revision)
                ids, vectors = model.embed_many(tx, changed, lambda _: None)
                index = held.index.changed(np.array(removed + changed, np.int64), ids, vectors)
                held = Snapshot(held.model, index, revision)
                self._unsaved.add(model_id)
            in_use = None if model_id in self._held else model_ids_in_use(tx)
            for dropped in self._hold(model_id, held, in_use):
                self._locks.pop(dropped, None)
                self._unsaved.discard(dropped)
            if held.index.needs_compaction and model_id not in self._compacting:
                self._compacting.add(model_id)
                self._compactor.submit(self._compact, model_id, held)
            return held

    def _loaded(self, tx: sa.Connection, model_id: str, model: Model) -> Held:
        if cached := self._cache.load(model_id):
            with self._database.reading() as latest:
                # Otherwise the database was put back to an earlier state beside a newer cache.
                if cached[0] <= revisions.state(latest).revision:
                    return Snapshot(model, cached[1], cached[0])
        index = LocalIndex.build(*model.embed_many(tx, images.all_ids(tx), lambda _: None), model.geometry)
        return self._saved(model_id, Snapshot(model, index, revisions.state(tx).revision))

    def _saved(self, model_id: str, snapshot: Held) -> Held:
        """Saves the snapshot, and returns it from the file, so that its memory is given back."""
        cached = self._cache.save(model_id, snapshot.revision, snapshot.index) and self._cache.load(model_id)
        return Snapshot(snapshot.model, cached[1], cached[0]) if cached else snapshot

    def _compact(self, model_id: str, snapshot: Held) -> None:
        """Sorts the changes in, off the request path. The next search syncs what changed meanwhile."""
        try:
            index = snapshot.index.compacted(snapshot.model.geometry)
            main = self._saved(model_id, replace(snapshot, index=index))
            with self._locks.setdefault(model_id, threading.Lock()), self._guard:
                if model_id in self._held:
                    self._held[model_id] = main
                    self._unsaved.discard(model_id)
        except Exception:
            _log.exception("An index keeps its changes apart, and gets slower")
        else:
            self._compacting.discard(model_id)
