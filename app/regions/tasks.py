"""The background work of the index of regions."""

from collections.abc import Sequence

import sqlalchemy as sa

from likewise.app.jobs.indexes import Indexing
from likewise.app.jobs.schemas import TaskState
from likewise.features.descriptors.neural.aspects import DINOV2_FAST
from likewise.storage.records.jobs import Job


class IndexRegions(Indexing):
    kind, title = "regions", "Indexing regions"
    pausable = True

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        states = super().states(tx, pending)
        if states and (download := DINOV2_FAST.checkpoint.download.bytes):
            [state] = states
            state.stage, state.unit, (state.done, state.total) = "downloading", "bytes", download
        return states
