"""An index that pgvector holds, as one table with an HNSW index for each metric version."""

import hashlib
import secrets
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from itertools import compress, product
from typing import Any

import numpy as np
import psycopg
import sqlalchemy as sa

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import fetch, fetch_among, listed, now, run
from likewise.storage.db.postgres import PostgresDatabase
from likewise.storage.db.tables import images, indexes
from likewise.storage.errors import Unavailable
from likewise.storage.index.base import (
    NO_IDS,
    Found,
    Measure,
    Subset,
    columns_of,
    id_hashes,
    nearest_first,
    places_in,
)

EXACT_UP_TO = 5_000
LEAST_EF_SEARCH = 80
_MOST_EF_SEARCH = 1_000  # pgvector's limit; an iterative scan goes on beyond it
_TIES = 8
_STAND_IN_CANDIDATES = 1_000
_REFINEMENT_CANDIDATES = 2_400
_MOST_SEEDS = 8
_LEADING_SHARE = 0.2  # from which a block's own graph adds candidates to a mix
_WHOLE = slice(None)
_SCAN_ROWS = 20_000
_MOST_DIMENSIONS = 2_000  # of HNSW

Rows = list[tuple[Any, ...]]


def table_name(model_id: str) -> str:
    return f"embedded_{hashlib.sha256(model_id.encode()).hexdigest()[:24]}"


@dataclass(frozen=True, eq=False)
class EmbeddedTable:
    """One metric version's vectors. HNSW compares `point`; where that only stands in, `data` has them."""

    model_id: str
    axes: Vectors
    blocks: tuple[int, ...] = ()  # Each has a graph too, as that of the whole serves only an even mix.

    @cached_property
    def name(self) -> str:
        return table_name(self.model_id)

    @cached_property
    def stands_in(self) -> bool:
        return bool((self.axes != 1).any()) or len(self.axes) > _MOST_DIMENSIONS

    @cached_property
    def columns(self) -> str:
        """The SQL for the rows that `decoded` takes."""
        return "image_id, data" if self.stands_in else "image_id, substr(vector_send(point), 5)"

    @cached_property
    def select(self) -> str:
        return f"SELECT {self.columns} FROM {self.name}"

    @cached_property
    def _kept(self) -> Ids:
        return np.sort(np.argsort(-self.axes, kind="stable")[: min((self.axes > 0).sum(), _MOST_DIMENSIONS)])

    def part(self, columns: slice) -> str:
        """Writes the SQL for some columns of `point`, as their graph knows them."""
        if columns == _WHOLE:
            return "point"
        size = columns.stop - columns.start
        return f"CAST(subvector(point, {columns.start + 1:d}, {size:d}) AS vector({size:d}))"

    def graphs_for(self, shares: Vectors | None) -> list[slice]:
        """Picks the graphs to search, by their columns."""
        if shares is None or not self.blocks:
            return [_WHOLE]
        leading = list(compress(columns_of(self.blocks), shares >= _LEADING_SHARE))
        return leading if np.count_nonzero(shares) == 1 else [_WHOLE, *leading]

    def points(self, vectors: Vectors) -> Vectors:
        return (vectors * self.axes)[..., self._kept] if self.stands_in else vectors

    def decoded(self, rows: Rows) -> Found:
        vectors = np.frombuffer(b"".join([row[1] for row in rows]), ">f4").reshape(-1, len(self.axes))
        return np.array([row[0] for row in rows], np.int64), vectors.astype(np.float32)

    def create(self, tx: sa.Connection, pieces: Iterable[tuple[Ids, Vectors]]) -> None:
        """Fills a draft, indexes it, which is many times faster afterwards, and gives it the name last."""
        draft = replace(self, model_id=f"{self.model_id} {secrets.token_hex(8)}")
        columns = f"image_id bigint, hash bigint, point vector({len(self._kept)}), data bytea"
        run(tx, f"CREATE TABLE {draft.name} ({columns})")
        for ids, vectors in pieces:
            draft.add(tx, ids, vectors)
        run(tx, f"ALTER TABLE {draft.name} ADD PRIMARY KEY (image_id); CREATE INDEX ON {draft.name} (hash)")
        for part in map(self.part, (_WHOLE, *columns_of(self.blocks))):
            run(tx, f"CREATE INDEX ON {draft.name} USING hnsw (({part}) vector_l2_ops)")
        run(tx, f"ANALYZE {draft.name}")
        run(tx, f"DROP TABLE IF EXISTS {self.name}; ALTER TABLE {draft.name} RENAME TO {self.name}")

    def remove(self, tx: sa.Connection, ids: Sequence[int]) -> None:
        run(tx, f"DELETE FROM {self.name} WHERE image_id IN {listed(ids)}")

    def add(self, tx: sa.Connection, ids: Ids, vectors: Vectors) -> None:
        points = self.points(vectors).astype(">f4")
        data = (vectors if self.stands_in else vectors[:, :0]).astype(">f4")
        header = struct.pack(">hh", points.shape[1], 0)  # of pgvector's binary form
        rows = zip(ids.tolist(), id_hashes(ids).tolist(), points, data, strict=True)
        driver: Any = tx.connection.driver_connection
        with driver.cursor().copy(f"COPY {self.name} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["bigint", "bigint", "bytea", "bytea"])
            for image_id, id_hash, point, vector in rows:
                copy.write_row((image_id, id_hash, header + point.tobytes(), vector.tobytes()))


@dataclass(frozen=True)
class PgvectorIndex:
    """Searches the table as it is at each call."""

    database: PostgresDatabase
    table: EmbeddedTable
    size: int
    rebuild: Callable[[], object] = lambda: None  # the table is a cache, which any process may drop

    def search(self, measure: Measure, k: int, *, exclude: Ids = NO_IDS, among: Ids | None = None) -> Found:
        if among is None:
            return self._search(measure, k, exclude, _Where(), self.size)
        return self._search(measure, k, exclude, _Where(f"image_id IN {listed(among.tolist())}"), len(among))

    def search_where(self, measure: Measure, k: int, exclude: Ids, subset: Subset) -> Found:
        """Joins the filter, so that no list of all the images that pass leaves the database."""
        is_this = images.c.id == sa.literal_column(f"{self.table.name}.image_id")
        passes = sa.exists().where(is_this, *subset.wanted.conditions(row_by_row=True))
        return self._search(measure, k, exclude, _Where(clause=passes), self.size)

    def lookup(self, ids: Ids) -> Found:
        select = f"{self.table.select} WHERE image_id"
        found, vectors = self._read(lambda connection: sorted(fetch_among(connection, select, ids.tolist())))
        rows = places_in(found, ids)[1]
        return found[rows], vectors[rows]

    def sample(self, count: int) -> Found:
        lowest = f"{self.table.select} ORDER BY hash LIMIT ?"
        return self._read(lambda connection: sorted(fetch(connection, lowest, count)))

    def _search(self, measure: Measure, k: int, exclude: Ids, where: "_Where", most: int) -> Found:
        wanted, exact = k + len(exclude), measure.exact or most <= EXACT_UP_TO
        graphs = self.table.graphs_for(measure.shares)
        is_one_block = measure.shares is not None and measure.is_plain and len(graphs) == 1
        is_pgvectors_own = (measure.is_euclidean or is_one_block) and not self.table.stands_in
        if exact and not is_pgvectors_own:
            pieces = self._all(where)
        else:
            seeds = _spread(measure.seeds)
            extra = _STAND_IN_CANDIDATES if measure.is_plain else _REFINEMENT_CANDIDATES // len(seeds)
            # The graph is less sure of its way among the images that pass a filter.
            ties = _TIES if where.clause is None else max(_TIES, 3 * k)
            count = wanted + (ties if is_pgvectors_own else max(extra, 3 * k))
            asked = product(seeds, graphs)
            pieces = (self._read(partial(self._nearest, s, g, count, where, exact)) for s, g in asked)
        best = [nearest_first(ids, measure.distances(vectors), wanted) for ids, vectors in pieces]
        ids, distances = map(np.concatenate, zip(*best, strict=True))
        ids, first = np.unique(ids, return_index=True)  # Several seeds may find one image.
        return nearest_first(ids, distances[first], k, exclude)

    def _nearest(
        self, seed: Vectors, graph: slice, count: int, where: "_Where", exact: bool, connection: sa.Connection
    ) -> Rows:
        values, distance = (
            self.table.points(seed)[graph].tolist(),
            f"{self.table.part(graph)} <-> CAST(? AS vector)",
        )
        point = f"[{','.join(['%.9g'] * len(values))}]" % tuple(values)
        if not exact:
            ef_search = min(max(2 * count, LEAST_EF_SEARCH), _MOST_EF_SEARCH)
            if connection.info.get("ef_search") != ef_search:
                run(connection, f"SET hnsw.ef_search = {ef_search}; SET hnsw.iterative_scan = relaxed_order")
                connection.info["ef_search"] = ef_search
            rows = where.rows(self.table, distance, point, count, connection)
            # An iterative scan gives up after so many rows, perhaps before enough have passed the filter.
            if len(rows) == count:
                return rows
        by_distance_and_id = f"({distance}) + 0, image_id"  # which no index can serve
        return where.rows(self.table, by_distance_and_id, point, count, connection)

    def _all(self, where: "_Where") -> Iterator[Found]:
        """Yields every row that passes, piece by piece in the order of the ids."""
        rest, count = where, _SCAN_ROWS
        while count == _SCAN_ROWS:
            ids, vectors = self._read(partial(rest.rows, self.table, "image_id", None, _SCAN_ROWS))
            yield ids, vectors
            rest, count = replace(where, sql=f"{where.sql} AND image_id > {ids.max(initial=0):d}"), len(ids)

    def _read(self, rows_of: Callable[[sa.Connection], Rows], is_rebuilt: bool = False) -> Found:
        """Reads ids and vectors. A missing table is a miss of the cache, and is built first."""
        try:
            with self.database.statements() as connection:
                return self.table.decoded(rows_of(connection))
        except (sa.exc.ProgrammingError, psycopg.ProgrammingError) as error:
            if not isinstance(getattr(error, "orig", error), psycopg.errors.UndefinedTable):
                raise
        if is_rebuilt:
            raise Unavailable("The index of this metric version was dropped just now. Try again.")
        self.rebuild()
        return self._read(rows_of, is_rebuilt=True)


@dataclass(frozen=True)
class _Where:
    sql: str = "TRUE"
    clause: sa.ColumnElement[bool] | None = None

    def rows(
        self, table: EmbeddedTable, order: str, point: str | None, count: int, connection: sa.Connection
    ) -> Rows:
        values = [] if point is None else [point]
        if self.clause is None:
            sql = f"{table.select} WHERE {self.sql} ORDER BY {order} LIMIT {count:d}"
            return fetch(connection, sql, *values)
        ordering = sa.text(order.replace("?", ":point")).bindparams(
            *(sa.bindparam("point", value) for value in values)
        )
        select = sa.select(sa.text(table.columns)).select_from(sa.table(table.name))
        select = select.where(sa.text(self.sql), self.clause).order_by(ordering).limit(count)
        return [tuple(row) for row in connection.execute(select)]


def _spread(seeds: Vectors) -> Vectors:
    """Picks some of the seeds, and their mean: a refinement's best results often lie between the marks."""
    if len(seeds) == 1:
        return seeds
    some = seeds[np.linspace(0, len(seeds) - 1, min(len(seeds), _MOST_SEEDS - 1)).astype(int)]
    return np.vstack([some, seeds.mean(axis=0)])


def lock(tx: sa.Connection, model_id: str) -> None:
    """Keeps others from building, changing or dropping this table until the transaction ends."""
    run(tx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", model_id)


def revision(tx: sa.Connection, model_id: str) -> int | None:
    """Reads the table's revision. None also if it is gone, as after a dump without the caches."""
    # `to_regclass` would answer from a cache that waiting for the lock does not renew.
    is_there = "EXISTS (SELECT FROM pg_class WHERE relname = ?::name)"
    rows = fetch(
        tx, f"SELECT revision FROM indexes WHERE model_id = ? AND {is_there}", model_id, table_name(model_id)
    )
    return rows[0][0] if rows else None


def enter(tx: sa.Connection, model_id: str, reached: int) -> None:
    """Registers the revision of the library that a table has reached."""
    tx.execute(indexes.delete().where(indexes.c.model_id == model_id))
    tx.execute(indexes.insert().values(model_id=model_id, revision=reached, built_at=now()))


def renew(tx: sa.Connection, model_ids: Collection[str]) -> None:
    idle = (
        sa.select(indexes.c.model_id)
        .where(indexes.c.model_id.in_(model_ids))
        .with_for_update(skip_locked=True)
    )
    tx.execute(indexes.update().where(indexes.c.model_id.in_(idle.correlate(None))).values(built_at=now()))


def keep_only(tx: sa.Connection, model_ids: Collection[str], grace: timedelta = timedelta()) -> None:
    run(tx, "SET LOCAL lock_timeout = '5s'")
    # A time far ahead was written before the clock was set back.
    is_recent = indexes.c.built_at.between(now() - grace, now() + grace)
    outdated = sa.select(indexes.c.model_id).where(indexes.c.model_id.not_in(model_ids), ~is_recent)
    for model_id in tx.scalars(outdated.order_by(indexes.c.model_id)).all():
        lock(tx, model_id)
        run(tx, f"DROP TABLE IF EXISTS {table_name(model_id)}")
        tx.execute(indexes.delete().where(indexes.c.model_id == model_id))
