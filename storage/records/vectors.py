"""Raw descriptor vectors, each under the fingerprint of the descriptor that made it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import sqlalchemy as sa

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db import tables
from likewise.storage.db.base import execute_among, fetch_among, fetch_ids
from likewise.storage.db.tables import images, provisional_vectors, vectors

# The short vectors hold statistics of a wide range, and cost little.
_FULL_PRECISION_UP_TO = 128
_SINGLE, _HALF = np.dtype("<f4"), np.dtype("<f2")

VectorRow = tuple[int, str, bytes]  # the owner, the fingerprint and the encoded vector


def _compact_type(size: int) -> np.dtype[np.floating]:
    return _SINGLE if size <= _FULL_PRECISION_UP_TO else _HALF


def as_stored(vectors: Vectors) -> Vectors:
    """Rounds a built-in descriptor's vectors to the precision that they need, which halves long ones."""
    return vectors.astype(_compact_type(vectors.shape[-1])).astype(np.float32)


def encode(vector: Vectors) -> bytes:
    """Writes a vector without loss. The length tells in which of three forms.

    They are all values in single precision; all in the compact type; or a bit for each value that says
    whether it follows.
    """
    with np.errstate(over="ignore"):
        values = vector.astype(_compact_type(len(vector)))
    if (values != vector).any():
        return vector.astype(_SINGLE).tobytes()
    present = vector != 0
    sparse = np.packbits(present).tobytes() + values[present].tobytes()
    return sparse if len(sparse) < 0.5 * values.nbytes else values.tobytes()


def decode(stored: Sequence[bytes], size: int) -> Vectors:
    vectors, lengths = np.empty((len(stored), size), np.float32), np.array([len(data) for data in stored])
    is_sparse, kind = np.ones(len(stored), np.bool_), _compact_type(size)
    for dense in {kind, _SINGLE}:
        if (rows := lengths == size * dense.itemsize).any():
            values = np.frombuffer(b"".join(compress(stored, rows)), dense).reshape(-1, size)
            if len(values) == len(stored):
                return values.astype(np.float32)
            vectors[rows], is_sparse[rows] = values, False
    sparse, bit_bytes = list(compress(stored, is_sparse)), -(-size // 8)
    bits = np.frombuffer(b"".join([data[:bit_bytes] for data in sparse]), np.uint8).reshape(-1, bit_bytes)
    present = np.unpackbits(bits, axis=1, count=size).view(np.bool_)
    given = np.frombuffer(b"".join([data[bit_bytes:] for data in sparse]), kind).astype(np.float32)
    spread = np.zeros(present.shape, np.float32)
    spread.reshape(-1)[present.reshape(-1).nonzero()[0]] = given
    if len(sparse) == len(stored):
        return spread
    vectors[is_sparse] = spread
    return vectors


def matrices(
    rows: Iterable[VectorRow], owners: Sequence[int], sizes: Mapping[str, int]
) -> tuple[Ids, dict[str, Vectors]]:
    """Decodes a matrix for each fingerprint in `sizes`, of the owners that have them all."""
    found: dict[str, dict[int, bytes]] = {fingerprint: {} for fingerprint in sizes}
    for owner, fingerprint, data in rows:
        found[fingerprint][owner] = data
    with_all = set(owners).intersection(*found.values())
    complete = [owner for owner in owners if owner in with_all]
    decoded = {key: decode([found[key][owner] for owner in complete], size) for key, size in sizes.items()}
    return np.array(complete, np.int64), decoded


@dataclass(frozen=True)
class VectorTable:
    """The vectors of one kind of owner: library images, or the examples of queries."""

    _table: sa.Table
    _owner: sa.Column[int]
    _owners: sa.Select[int]

    def put(self, tx: sa.Connection, vectors: Mapping[int, Mapping[str, Vectors]]) -> None:
        """Takes vectors by owner and fingerprint; none of them may be stored yet."""
        rows = [
            {self._owner.name: owner, "fingerprint": key, "data": encode(v)}
            for owner, described in vectors.items()
            for key, v in described.items()
        ]
        if rows:
            tx.execute(self._table.insert(), rows)

    def replace(self, tx: sa.Connection, fingerprint: str, owners: Sequence[int], matrix: Vectors) -> None:
        """Stores a row of `matrix` for each owner, in place of any vector that it had."""
        earlier = self._table.delete().where(self._table.c.fingerprint == fingerprint)
        execute_among(tx, earlier, self._owner, owners)
        self.put(tx, {owner: {fingerprint: row} for owner, row in zip(owners, matrix, strict=True)})

    def copy(self, tx: sa.Connection, source: int, target: int) -> None:
        of_source = sa.select(sa.literal(target), self._table.c.fingerprint, self._table.c.data)
        tx.execute(
            self._table.insert().from_select(list(self._table.c), of_source.where(self._owner == source))
        )

    def forget(self, tx: sa.Connection, owners: Sequence[int]) -> None:
        """Deletes the vectors that can be computed again. Those that the user supplied stay."""
        own = tables.descriptors.c
        is_computed = self._table.c.fingerprint.not_in(sa.select(own.fingerprint).where(own.model.is_(None)))
        execute_among(tx, self._table.delete().where(is_computed), self._owner, owners)
        if self._table is vectors:
            execute_among(tx, provisional_vectors.delete(), provisional_vectors.c.image_id, owners)

    def load(
        self, tx: sa.Connection, owners: Sequence[int], sizes: Mapping[str, int]
    ) -> tuple[Ids, dict[str, Vectors]]:
        """Loads the owners that have a vector of each fingerprint in `sizes`, and a matrix for each."""
        select = f"SELECT * FROM {self._table.name} WHERE fingerprint IN ({','.join('?' * len(sizes))})"
        return matrices(fetch_among(tx, f"{select} AND {self._owner.name}", owners, *sizes), owners, sizes)

    def fingerprints(self, tx: sa.Connection, owner: int) -> set[str]:
        return set(tx.scalars(sa.select(self._table.c.fingerprint).where(self._owner == owner)))

    def having(self, tx: sa.Connection, fingerprints: Iterable[str]) -> Ids:
        """Lists the owners that have a vector of each fingerprint."""
        return fetch_ids(tx, self._owners.where(*map(self._has, fingerprints)))

    def lacking(self, tx: sa.Connection, fingerprint: str, among: Sequence[int] | None = None) -> list[int]:
        select, owner = self._owners.where(~self._has(fingerprint)), self._owners.selected_columns.id
        return sorted(tx.scalars(select if among is None else select.where(owner.in_(among))))

    def _has(self, fingerprint: str) -> sa.Exists:
        its_own = self._owner == self._owners.selected_columns.id
        return sa.exists().where(its_own, self._table.c.fingerprint == fingerprint)


IMAGE_VECTORS = VectorTable(vectors, vectors.c.image_id, sa.select(images.c.id))
_OUTSIDE = sa.select(tables.examples.c.id).where(
    tables.examples.c.picture.is_not(None), tables.examples.c.box.is_(None)
)
_JUDGED = sa.exists().where(tables.feedback.c.query_id == tables.examples.c.query_id)
EXAMPLE_VECTORS = VectorTable(tables.example_vectors, tables.example_vectors.c.example_id, _OUTSIDE)
JUDGED_EXAMPLE_VECTORS = replace(EXAMPLE_VECTORS, _owners=_OUTSIDE.where(_JUDGED))


def mark_provisional(tx: sa.Connection, fingerprint: str, ids: Sequence[int]) -> None:
    if ids:
        tx.execute(provisional_vectors.insert(), [{"image_id": i, "fingerprint": fingerprint} for i in ids])


def renewable(tx: sa.Connection, fingerprint: str, among: Sequence[int] | None = None) -> list[int]:
    """Lists the images with a provisional vector, but for those that are known to be missing."""
    select = sa.select(images.c.id).join(provisional_vectors)
    select = select.where(provisional_vectors.c.fingerprint == fingerprint, ~images.c.missing)
    return sorted(tx.scalars(select if among is None else select.where(images.c.id.in_(among))))


def discard_provisional(tx: sa.Connection, fingerprint: str, ids: Sequence[int]) -> None:
    """Deletes those of these images' vectors that are provisional."""
    marked = (provisional_vectors.c.fingerprint == fingerprint) & provisional_vectors.c.image_id.in_(ids)
    owners = sa.select(provisional_vectors.c.image_id).where(marked)
    tx.execute(vectors.delete().where(vectors.c.fingerprint == fingerprint, vectors.c.image_id.in_(owners)))
    tx.execute(provisional_vectors.delete().where(marked))
