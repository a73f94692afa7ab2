"""The tables in pgvector, as processes come upon them missing or behind."""

import threading

import pytest

from likewise.app.lenses.snapshots import pgvector
from likewise.storage.index.pgvector import EmbeddedTable, keep_only
from tests.client import wait_for
from tests.pictures import picture, pictures

pytestmark = pytest.mark.parametrize("library_settings", ["cluster"], indirect=True)


@pytest.fixture
def ranking(api, library):
    api.upload(pictures(40))
    library.jobs.finish()
    return api.search(image_id=1)


def drop_all_tables(library):
    with library.stores.database.index_transaction() as tx:
        keep_only(tx, [])


def test_a_table_that_another_process_dropped_is_built_again(api, library, ranking):
    drop_all_tables(library)
    assert api.search(image_id=1) == ranking


def test_during_a_long_build_searches_are_refused_and_other_requests_answered(
    api, library, ranking, monkeypatch
):
    drop_all_tables(library)
    go_on, create = threading.Event(), EmbeddedTable.create
    monkeypatch.setattr(pgvector, "_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(EmbeddedTable, "create", lambda *arguments: go_on.wait(60) and create(*arguments))
    for _ in range(10):
        status, detail = api.refusal("POST", "/search", json={"image_id": 1})
        assert status == 503 and "being built" in detail
    assert api.get("/library")["images"] == 40
    go_on.set()
    wait_for(lambda: api.request("POST", "/search", json={"image_id": 1}).is_success)
    assert api.search(image_id=1) == ranking


@pytest.mark.parametrize("piece", [2, 10_000], ids=["rebuilt", "added to"])
def test_a_table_that_is_behind_catches_up(api, library, ranking, monkeypatch, piece):
    monkeypatch.setattr(pgvector, "_PIECE", piece)
    twin, *_ = api.upload([picture(0, "BMP"), *pictures(15, start=100)])
    api.call("DELETE", f"/images/{ranking[0]}")
    found = api.search(image_id=1, k=100)
    assert (found[0], len(found), ranking[0] in found) == (twin, 54, False)
