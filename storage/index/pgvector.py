"""An index that pgvector holds, as one table with an HNSW index for each metric version."""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import psycopg
import sqlalchemy as sa

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import fetch, listed, run
from likewise.storage.db.postgres import PostgresDatabase
from likewise.storage.db.tables import images
from likewise.storage.errors import IndexGone
from likewise.storage.index.base import NO_IDS, Found, Measure, id_hashes, nearest_first, places_in
from likewise.storage.records.listing import ImageFilter

_MOST_DIMENSIONS = 2_000  # of HNSW
_COPY_START, _COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


def table_name(model_id: str) -> str:
    return f"embedded_{hashlib.sha256(model_id.encode()).hexdigest()[:24]}"


@dataclass(frozen=True, eq=False)
class EmbeddedTable:
    """`point` is what HNSW compares. Where that only stands in for the vector, `data` holds the vector."""

    model_id: str
    axes: Vectors

    @cached_property
    def name(self) -> str:
        return table_name(self.model_id)

    @cached_property
    def stands_in(self) -> bool:
        return bool((self.axes != 1).any()) or len(self.axes) > _MOST_DIMENSIONS

    @cached_property
    def vector_bytes(self) -> str:
        """An SQL expression, for `decoded`."""
        return "data" if self.stands_in else "substr(vector_send(point), 5)"

    @cached_property
    def _kept(self) -> Ids:
        return np.sort(np.argsort(-self.axes, kind="stable")[: min((self.axes > 0).sum(), _MOST_DIMENSIONS)])

    def points(self, vectors: Vectors) -> Vectors:
        return (vectors * self.axes)[..., self._kept] if self.stands_in else vectors

    def decoded(self, rows: Sequence[Sequence[Any]]) -> tuple[Ids, Vectors]:
        vectors = np.frombuffer(b"".join([row[1] for row in rows]), ">f4").reshape(-1, len(self.axes))
        return np.array([row[0] for row in rows], np.int64), vectors.astype(np.float32)

    def create(self, tx: sa.Connection, pieces: Iterable[tuple[Ids, Vectors]]) -> None:
        """Filled first and indexed then, which is many times faster, and put in another's place only last."""
        draft = replace(self, model_id=f"{self.model_id} {secrets.token_hex(8)}")
        columns = f"image_id bigint, hash bigint, point vector({len(self._kept)}), data bytea"
        run(tx, f"CREATE TABLE {draft.name} ({columns})")
        for ids, vectors in pieces:
            draft.add(tx, ids, vectors)
        run(tx, f"ALTER TABLE {draft.name} ADD PRIMARY KEY (image_id); CREATE INDEX ON {draft.name} (hash)")
        run(tx, f"CREATE INDEX ON {draft.name} USING hnsw (point vector_l2_ops); ANALYZE {draft.name}")
        run(tx, f"DROP TABLE IF EXISTS {self.name}; ALTER TABLE {draft.name} RENAME TO {self.name}")

    def remove(self, tx: sa.Connection, ids: Sequence[int]) -> None:
        run(tx, f"DELETE FROM {self.name} WHERE image_id IN {listed(ids)}")

    def add(self, tx: sa.Connection, ids: Ids, vectors: Vectors) -> None:
        points, data = self.points(vectors), vectors if self.stands_in else vectors[:, :0]
        # COPY's binary rows: the number of columns, and each one's length before it.
        fields: list[tuple[Any, str]] = [
            (4, ">i2"),
            *((8, ">i4"), (ids, ">i8")),
            *((8, ">i4"), (id_hashes(ids), ">i8")),
            *((4 + 4 * points.shape[1], ">i4"), (points.shape[1], ">i2"), (0, ">i2"), (points, ">f4")),
            *((4 * data.shape[1], ">i4"), (data, ">f4")),
        ]
        rows = np.empty(
            len(ids), [(f"f{n}", kind, np.shape(value)[1:]) for n, (value, kind) in enumerate(fields)]
        )
        for n, (value, _) in enumerate(fields):
            rows[f"f{n}"] = value
        driver: Any = tx.connection.driver_connection
        with driver.cursor().copy(f"COPY {self.name} FROM STDIN (FORMAT BINARY)") as copy:
            copy.write(_COPY_START + rows.tobytes() + _COPY_END)


EXACT_UP_TO = 5_000
LEAST_EF_SEARCH = 80
_MOST_EF_SEARCH = 1_000  # pgvector's limit; an iterative scan goes on beyond it
_TIES = 8
_STAND_IN_CANDIDATES = 1_000
_REFINEMENT_CANDIDATES = 2_400
_MOST_SEEDS = 8
_SCAN_ROWS = 20_000


@dataclass(frozen=True)
class PgvectorIndex:
    """It reads the table as it is at each call, which may be later than the caller's transaction."""

    database: PostgresDatabase
    table: EmbeddedTable
    size: int
    on_loss: Callable[[], None] = lambda: None

    def search(self, measure: Measure, k: int, *, exclude: Ids = NO_IDS, among: Ids | None = None) -> Found:
        where = "TRUE" if among is None else f"image_id IN {listed(among.tolist())}"
        return self._search(measure, k, exclude, _Where(where), self.size if among is None else len(among))

    def search_where(self, measure: Measure, k: int, exclude: Ids, wanted: ImageFilter) -> Found:
        """Joins the filter, so that no list of all the images that pass leaves the database."""
        is_this = images.c.id == sa.literal_column(f"{self.table.name}.image_id")
        passes = sa.exists().where(is_this, *wanted.conditions(row_by_row=True))
        return self._search(measure, k, exclude, _Where(clause=passes), self.size)

    def lookup(self, ids: Ids) -> Found:
        select = f"SELECT image_id, {self.table.vector_bytes} FROM {self.table.name} WHERE image_id"
        with self._connection() as connection:
            if len(ids) == 1:  # is prepared once
                return self.table.decoded(fetch(connection, f"{select} = ?::bigint", int(ids[0])))
            found, vectors = self.table.decoded(
                fetch(connection, f"{select} IN {listed(ids.tolist())} ORDER BY 1")
            )
        rows = places_in(found, ids)[1]
        return found[rows], vectors[rows]

    def sample(self, count: int) -> Found:
        lowest = f"SELECT image_id, {self.table.vector_bytes} FROM {self.table.name} ORDER BY hash LIMIT ?"
        with self._connection() as connection:
            return self.table.decoded(fetch(connection, f"SELECT * FROM ({lowest}) s ORDER BY 1", count))

    def _search(self, measure: Measure, k: int, exclude: Ids, where: "_Where", most: int) -> Found:
        wanted, exact = k + len(exclude), measure.exact or most <= EXACT_UP_TO
        is_pgvectors_own = measure.is_euclidean and not self.table.stands_in
        with self._connection() as connection:
            if exact and not is_pgvectors_own:
                pieces = self._all(connection, where)
            else:
                seeds = _spread(measure.seeds)
                extra = _STAND_IN_CANDIDATES if measure.is_plain else _REFINEMENT_CANDIDATES // len(seeds)
                count = wanted + (_TIES if is_pgvectors_own else max(extra, 3 * k))
                pieces = (self._nearest(connection, seed, count, where, exact) for seed in seeds)
            best = [nearest_first(ids, measure.distances(vectors), wanted) for ids, vectors in pieces]
        ids, first = np.unique(np.concatenate([ids for ids, _ in best]), return_index=True)
        kept = ~places_in(np.sort(exclude), ids)[0]
        return nearest_first(ids[kept], np.concatenate([found for _, found in best])[first][kept], k)

    def _nearest(
        self, connection: sa.Connection, seed: Vectors, count: int, where: "_Where", exact: bool
    ) -> Found:
        point = f"[{','.join([f'{value:.9g}' for value in self.table.points(seed).tolist()])}]"
        if not exact:
            ef_search = min(max(2 * count, LEAST_EF_SEARCH), _MOST_EF_SEARCH)
            if connection.info.get("ef_search") != ef_search:
                run(connection, f"SET hnsw.ef_search = {ef_search}; SET hnsw.iterative_scan = relaxed_order")
                connection.info["ef_search"] = ef_search
            rows = where.rows(connection, self.table, "point <-> CAST(? AS vector)", point, count)
            # An iterative scan gives up after so many rows, perhaps before enough have passed the filter.
            if len(rows) == count:
                return self.table.decoded(rows)
        by_distance_and_id = "(point <-> CAST(? AS vector)) + 0, image_id"  # which no index can serve
        return self.table.decoded(where.rows(connection, self.table, by_distance_and_id, point, count))

    def _all(self, connection: sa.Connection, where: "_Where") -> Iterator[Found]:
        last = 0
        while True:
            rows = where.rows(connection, self.table, "image_id", None, _SCAN_ROWS, after=last)
            yield self.table.decoded(rows)
            if len(rows) < _SCAN_ROWS:
                return
            last = rows[-1][0]

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self.database.statements() as connection:
                yield connection
        except (sa.exc.ProgrammingError, psycopg.ProgrammingError) as error:
            if not isinstance(getattr(error, "orig", error), psycopg.errors.UndefinedTable):
                raise
            self.on_loss()
            raise IndexGone("The index of this metric version was dropped just now. Try again.") from error


@dataclass(frozen=True)
class _Where:
    sql: str = "TRUE"
    clause: sa.ColumnElement[bool] | None = None

    def rows(
        self,
        connection: sa.Connection,
        table: EmbeddedTable,
        order: str,
        point: str | None,
        count: int,
        after: int | None = None,
    ) -> list[Any]:
        columns, sql = (
            f"image_id, {table.vector_bytes}",
            self.sql if after is None else f"{self.sql} AND image_id > {after:d}",
        )
        values = [] if point is None else [point]
        if self.clause is None:
            return fetch(
                connection,
                f"SELECT {columns} FROM {table.name} WHERE {sql} ORDER BY {order} LIMIT {count:d}",
                *values,
            )
        ordering = sa.text(order.replace("?", ":point")).bindparams(
            *(sa.bindparam("point", v) for v in values)
        )
        select = (
            sa.select(sa.text(columns)).select_from(sa.table(table.name)).where(sa.text(sql), self.clause)
        )
        return list(connection.execute(select.order_by(ordering).limit(count)))


def _spread(seeds: Vectors) -> Vectors:
    """Some of them, and their mean: a refinement's best results often lie between the marks."""
    if len(seeds) == 1:
        return seeds
    some = seeds[np.linspace(0, len(seeds) - 1, min(len(seeds), _MOST_SEEDS - 1)).astype(int)]
    return np.vstack([some, seeds.mean(axis=0)])
