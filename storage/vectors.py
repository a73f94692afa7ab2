"""Raw descriptor vectors, each under the fingerprint of the descriptor that made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from . import tables
from .database import chunks
from .index import Ids, Vectors
from .plain_sql import fetch, listed
from .vector_bytes import decode, encode


@dataclass(frozen=True)
class VectorTable:
    """The vectors of one kind of owner: library images, or the examples of queries."""

    _table: sa.Table
    _owner: sa.Column[int]
    _owners: sa.Select[int]
    _provisional: sa.Table | None = None

    def put(self, tx: sa.Connection, vectors: Mapping[int, Mapping[str, Vectors]]) -> None:
        """Takes vectors by owner and fingerprint; none of them may be stored yet."""
        rows = [
            {self._owner.name: owner, "fingerprint": key, "data": encode(v)}
            for owner, described in vectors.items()
            for key, v in described.items()
        ]
        if rows:
            tx.execute(self._table.insert(), rows)

    def copy(self, tx: sa.Connection, source: int, target: int) -> None:
        of_source = sa.select(sa.literal(target), self._table.c.fingerprint, self._table.c.data)
        tx.execute(
            self._table.insert().from_select(list(self._table.c), of_source.where(self._owner == source))
        )

    def forget(self, tx: sa.Connection, owners: Sequence[int]) -> None:
        for some in chunks(owners):
            tx.execute(self._table.delete().where(self._owner.in_(some)))
            if self._provisional is not None:
                tx.execute(self._provisional.delete().where(self._provisional.c.image_id.in_(some)))

    def load(
        self, tx: sa.Connection, owners: Sequence[int], sizes: Mapping[str, int]
    ) -> tuple[Ids, dict[str, Vectors]]:
        """The owners that have a vector of each fingerprint in `sizes`, and one matrix a fingerprint."""
        found: dict[str, dict[int, bytes]] = {fingerprint: {} for fingerprint in sizes}
        wanted = f"{self._owner.name} IN {listed(owners)} AND fingerprint IN ({','.join('?' * len(sizes))})"
        for owner, fingerprint, data in fetch(tx, f"SELECT * FROM {self._table.name} WHERE {wanted}", *sizes):
            found[fingerprint][owner] = data
        with_all = set(owners).intersection(*found.values())
        complete = [owner for owner in owners if owner in with_all]
        matrices = {
            key: decode([found[key][owner] for owner in complete], size) for key, size in sizes.items()
        }
        return np.array(complete, np.int64), matrices

    def lacking(self, tx: sa.Connection, fingerprint: str, among: Sequence[int] | None = None) -> list[int]:
        owner = self._owners.selected_columns.id
        select = self._owners.where(
            ~sa.exists().where(self._owner == owner, self._table.c.fingerprint == fingerprint)
        )
        return sorted(tx.scalars(select if among is None else select.where(owner.in_(among))))


IMAGE_VECTORS = VectorTable(
    tables.vectors, tables.vectors.c.image_id, sa.select(tables.images.c.id), tables.provisional_vectors
)
_OUTSIDE = sa.select(tables.examples.c.id).where(tables.examples.c.picture.is_not(None))
_JUDGED = sa.exists().where(tables.feedback.c.query_id == tables.examples.c.query_id)
EXAMPLE_VECTORS = VectorTable(tables.example_vectors, tables.example_vectors.c.example_id, _OUTSIDE)
JUDGED_EXAMPLE_VECTORS = replace(EXAMPLE_VECTORS, _owners=_OUTSIDE.where(_JUDGED))
