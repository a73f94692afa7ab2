from collections import namedtuple
from contextlib import closing
from functools import partial
from itertools import count
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.storage.db.postgres import PostgresDatabase
from likewise.storage.index.base import Geometry, Measure
from likewise.storage.index.cache import IndexCache
from likewise.storage.index.local import LocalIndex
from likewise.storage.index.pgvector import EmbeddedTable, PgvectorIndex

Kind = namedtuple("Kind", "build changed compacted")
ids_below_30 = st.lists(st.integers(0, 29), max_size=12, unique=True)


def ids(values):
    return np.array(list(values), np.int64)


def column(values):
    return np.array(list(values), np.float32).reshape(-1, 1)


ON_A_LINE = Geometry(lambda query, vectors: np.abs(vectors[:, 0] - query[0]), np.ones(1, np.float32))
from_zero = Measure(partial(ON_A_LINE.between, [0]), column([0]))


def in_cells(ids, vectors):
    with patch("likewise.storage.index.local.EXACT_UP_TO", 0):
        return LocalIndex.build(ids, vectors, ON_A_LINE)


def changed_in_place(index, removed, new, vectors):
    with index.database.index_transaction() as tx:
        index.table.remove(tx, [*removed.tolist(), *new.tolist()])
        index.table.add(tx, new, vectors)
    return index


@pytest.fixture(scope="module")
def postgres(cluster):
    with closing(PostgresDatabase(cluster.new_library()["LIKEWISE_DATABASE_URL"])) as database:
        yield database


@pytest.fixture(scope="module", params=["exact", "cells", "pgvector"])
def kind(request):
    """How an index is built, changed and compacted."""
    if request.param != "pgvector":
        local = in_cells if request.param == "cells" else LocalIndex.build
        return Kind(local, LocalIndex.changed, LocalIndex.compacted)
    database, names = request.getfixturevalue("postgres"), count()

    def build(first, vectors):
        table = EmbeddedTable(f"contract {next(names)}", ON_A_LINE.axes)
        with database.index_transaction() as tx:
            table.create(tx, [(first, vectors)])
        return PgvectorIndex(database, table, len(first))

    return Kind(build, changed_in_place, lambda index, _: index)


class TestEveryIndex:
    @given(
        changes=st.lists(st.tuples(ids_below_30, st.dictionaries(st.integers(0, 29), st.integers(0, 4)))),
        exclude=ids_below_30,
        among=st.none() | ids_below_30,
        k=st.integers(1, 12),
        compact_after=st.integers(0, 5),
    )
    @pytest.mark.slow
    def test_it_agrees_with_a_sorted_dict_after_any_changes(
        self, kind, changes, exclude, among, k, compact_after
    ):
        truth = {n: n % 3 for n in range(19, 4, -1)}
        index = kind.build(ids(truth), column(truth.values()))
        for number, (removed, put) in enumerate(changes):
            index = kind.changed(index, ids(removed), ids(put), column(put.values()))
            index = kind.compacted(index, ON_A_LINE) if number == compact_after else index
            truth = {n: value for n, value in truth.items() if n not in removed} | put
        wanted = [(v, n) for n, v in truth.items() if n not in exclude and (among is None or n in among)]
        found, distances = index.search(
            from_zero, k, exclude=ids(exclude), among=None if among is None else ids(sorted(among))
        )
        assert list(zip(distances, found, strict=True)) == sorted(wanted)[:k]
        assert index.sample(100)[0].tolist() == sorted(truth)
        present, vectors = index.lookup(ids(exclude))
        assert list(zip(present, vectors[:, 0], strict=True)) == [
            (n, truth[n]) for n in exclude if n in truth
        ]

    def test_a_sample_is_spread_out_and_depends_on_the_present_ids_alone(self, kind):
        direct = kind.build(ids(range(500, 1500)), column(range(500, 1500)))
        changed = kind.changed(
            kind.build(ids(range(1000)), column(range(1000))),
            ids(range(500)),
            ids(range(900, 1500)),
            column(range(900, 1500)),
        )
        sampled, vectors = changed.sample(100)
        assert sampled.tolist() == direct.sample(100)[0].tolist() == sorted(set(vectors[:, 0]))
        assert len(sampled) == 100
        assert np.histogram(sampled, 4, (500, 1500))[0].min() >= 15

    def test_a_sample_of_a_small_index_is_all_of_it(self, kind):
        assert kind.build(ids([7, 3]), column([1, 2])).sample(5)[0].tolist() == [3, 7]
        assert kind.build(ids([]), column([])).sample(5)[1].shape == (0, 1)


@pytest.mark.parametrize("build", [LocalIndex.build, in_cells], ids=["exact", "cells"])
def test_a_change_leaves_the_earlier_local_index_as_it_was(build):
    earlier = build(ids([1, 2]), column([1, 2]))
    later = earlier.changed(ids([1]), ids(range(2, 50_000)), column(range(50_000, 2, -1)))
    assert earlier.search(from_zero, 5)[0].tolist() == [1, 2]
    assert later.search(from_zero, 2)[0].tolist() == [49_999, 49_998]


def test_a_cached_index_comes_back_with_its_revision(tmp_path):
    cache = IndexCache(tmp_path)
    cache.save("token", 7, LocalIndex.build(ids([4, 2]), column([1, 3])))
    revision, index = cache.load("token")
    assert (revision, index.search(from_zero, 5)[0].tolist()) == (7, [4, 2])


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-30], lambda b: b.replace(b"\x80\x3f", b"\x81\x3f"), lambda b: b""]
)
def test_a_damaged_cached_index_counts_as_absent(tmp_path, damage):
    cache = IndexCache(tmp_path)
    cache.save("token", 7, LocalIndex.build(ids([4, 2]), column([1, 3])))
    (tmp_path / "token").write_bytes(damage((tmp_path / "token").read_bytes()))
    assert cache.load("token") is None
