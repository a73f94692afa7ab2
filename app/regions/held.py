"""The index of regions as one process holds it, and how that catches up with the database."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from likewise.features.regions.codes import COUNT, FINGERPRINT, REGION, Floats, Regions
from likewise.features.regions.space import Space
from likewise.features.regions.table import RegionTable
from likewise.storage.arrays import Ids
from likewise.storage.db.base import Database
from likewise.storage.index.base import NO_IDS, places_in, sampled
from likewise.storage.records import regions

_ROWS_AT_ONCE = 2_048
_SPARE_ROWS = 1_000
_SAMPLE, _TYPICAL = 500, 100  # pictures


@dataclass(frozen=True, eq=False)
class Held:
    """It has the signs of the regions at one `state`, and reads the rest of a few when they are needed."""

    database: Database
    state: regions.State
    table: RegionTable
    row_ids: Ids  # of the database, for each row of the table
    row_count: int  # of the database, with the rows of images that have no regions
    waiting: int  # images that are still to be indexed
    sample_rows: Ids  # of the database
    space: Space  # fitted to that sample
    typical: Floats  # the points (n, COUNT, d) of a part of it

    @staticmethod
    def synced(database: Database, tx: sa.Connection, state: regions.State, earlier: "Held | None") -> "Held":
        table = earlier.table if earlier else RegionTable.with_room(state.image_count)
        row_ids, last = (earlier.row_ids, earlier.state.last_row) if earlier else (NO_IDS, 0)
        last, is_current = int(row_ids.max(initial=last)), state.fingerprint == FINGERPRINT
        count, added = regions.count(tx), 0
        while is_current and (rows := regions.after(tx, last, _ROWS_AT_ONCE)):
            added, last, rows = added + len(rows), rows[-1][0], [row for row in rows if row[2]]
            table = table.extended([row[1] for row in rows], _unpacked(row[2] for row in rows))
            row_ids = np.concatenate([row_ids, np.array([row[0] for row in rows], np.int64)])
        if earlier and earlier.row_count + added != count:
            table = replace(table, is_alive=places_in(regions.row_ids(tx), row_ids)[0])
        sample_rows = row_ids[table.rows_of(sampled(table.alive_ids, _SAMPLE))]
        if earlier and np.array_equal(earlier.sample_rows, sample_rows):
            space, typical = earlier.space, earlier.typical
        else:
            codes = regions.in_rows(tx, sample_rows.tolist())
            space = Space.fit(sample := _unpacked(codes[image_id] for image_id in sorted(codes)))
            typical = space.of_regions(sample[:: len(sample) // _TYPICAL or 1])
        waiting = state.image_count - count if is_current else state.image_count
        return Held(database, state, table, row_ids, count, waiting, sample_rows, space, typical)

    def is_worth_keeping(self, tx: sa.Connection, state: regions.State) -> bool:
        """Images that have gone stay in memory, until they are a third of it."""
        has_few_gone = len(self.row_ids) <= 1.5 * regions.count(tx) + _SPARE_ROWS
        return has_few_gone and self.state.fingerprint == state.fingerprint

    def read(self, ids: Ids) -> tuple[Ids, Regions]:
        """Gives those of some images that have regions, in their order, and the regions as (n, COUNT)."""
        with self.database.statements() as connection:
            codes = regions.in_rows(connection, self.row_ids[self.table.rows_of(ids)].tolist())
        present = [image_id for image_id in ids.tolist() if image_id in codes]
        return np.array(present, np.int64), _unpacked(map(codes.__getitem__, present))


def _unpacked(codes: Iterable[bytes]) -> Regions:
    return np.frombuffer(b"".join(codes), REGION).reshape(-1, COUNT)
