"""Of a shopper's photo only the vectors are kept, and they go on teaching."""

import io
import sqlite3
import zipfile
from base64 import b64encode
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from PIL import Image

from likewise.app.common.settings import Settings
from likewise.app.lenses import adaptation
from likewise.app.maintenance.backup import back_up, restore
from likewise.app.maintenance.move import move
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS, NEURAL
from likewise.storage.db import tables
from likewise.storage.db.base import now
from likewise.storage.records import queries
from tests.cluster import settings_in
from tests.pictures import picture
from tests.visitors import twelve_products

JPEG = b"\xff\xd8\xff"
FORMAT_2 = Path(__file__).parents[2] / "fixtures" / "format_2.zip"


@pytest.fixture
def fill():
    return twelve_products


def click_first(visitor, found):
    visitor.post("/events", search_id=found["search_id"], clicked=[found["items"][0]["id"]])
    return found["query_id"]


def thumbnail(api, query_id):
    reply = api.request("GET", f"/queries/{query_id}/examples/0/thumbnail")
    assert reply.status_code == 200
    return reply.content


def stored_pictures(library):
    with library.stores.database.reading() as tx:
        return [p for p in tx.scalars(sa.select(tables.examples.c.picture)) if p and p.startswith(JPEG)]


def clicks_learned_from(api, library, monkeypatch):
    learn, seen = adaptation.learn, []
    with monkeypatch.context() as patch:
        patch.setattr(adaptation, "learn", lambda *a, **k: seen.append(a[1]) or learn(*a, **k))
        job = api.post("/lenses/default/adapt")["job_id"]
        library.jobs.finish()
    assert api.get(f"/jobs/{job}")["error"] is None and api.get("/lenses/default")["status"] == "ready"
    return [(seen[-1].points[one.query], seen[-1].points[list(one.shown)]) for one in seen[-1].clicks]


@pytest.mark.on_both_stores
def test_only_the_owners_pixels_are_stored_whoever_sent_them_first(api, library, visitor):
    before = api.search_by(picture(50))["query_id"]
    shoppers = [click_first(visitor, visitor.search_by(picture(seed))) for seed in (50, 51, 52)]
    click_first(visitor, visitor.search_by(picture(53), crop="0,0,0.5,1"))
    visitor.search_by(picture(54))
    after = api.search_by(picture(51))["query_id"]
    assert stored_pictures(library) == [thumbnail(api, before), thumbnail(api, after)]
    [placeholder] = {thumbnail(api, query_id) for query_id in shoppers}
    assert Image.open(io.BytesIO(placeholder)).size == (256, 256)
    assert "no picture" in api.refusal("POST", "/search/original", data={"query_id": shoppers[0]})[1]
    assert visitor.search(query_id=shoppers[0]) == api.search(query_id=before)


def test_a_click_holds_on_to_no_pixels_and_takes_none_from_the_owner(api, library, visitor, monkeypatch):
    own = api.search_by(picture(50))["query_id"]
    click_first(visitor, visitor.post("/search", query_id=own))
    assert stored_pictures(library) == [thumbnail(api, own)]
    [record] = api.get("/feedback", kind="clicks")["items"]
    assert api.search(query_id=record["query_id"]) == api.search(query_id=own)
    monkeypatch.setattr(queries, "now", lambda: now() + timedelta(hours=25))
    library.jobs.finish("visits")
    assert stored_pictures(library) == [] and len(clicks_learned_from(api, library, monkeypatch)) == 1


@pytest.mark.slow
def test_its_clicks_teach_with_the_descriptors_that_it_has(api, library, visitor, monkeypatch):
    other = min(DESCRIPTORS.keys() - {*DEFAULT_DESCRIPTORS, *NEURAL})
    query_id = click_first(visitor, visitor.search_by(picture(50), k=4))
    [(whole, _)] = clicks_learned_from(api, library, monkeypatch)
    api.put_lens("default", descriptors=[*DEFAULT_DESCRIPTORS, other])
    [(point, shown)] = clicks_learned_from(api, library, monkeypatch)
    assert point[: len(whole)] == pytest.approx(whole, abs=1e-4)
    assert point[len(whole) :] == pytest.approx(shown.mean(axis=0)[len(whole) :], abs=1e-4)
    api.post("/feedback", query_id=query_id, relevant=[1], irrelevant=[2])
    assert library.check.run().faults == []
    api.put_lens("default", descriptors=[other])
    assert clicks_learned_from(api, library, monkeypatch) == []


def test_its_clicks_enter_a_backup_and_its_pixels_neither_that_nor_an_export(
    api, library, visitor, opening, server, tmp_path, monkeypatch
):
    click_first(visitor, visitor.search_by(picture(50)))
    exported = api.request("GET", "/lenses/default/export").content
    back_up(library.stores, tmp_path / "backup.tar", lambda *_: None)
    pixels = thumbnail(api, api.search_by(picture(50))["query_id"])
    assert b64encode(pixels)[-300:] not in exported
    api.put_lens("other")
    assert api.call("POST", "/lenses/other/import", files={"file": exported})["clicks"]["imported"] == 1
    assert stored_pictures(library) == [pixels]
    assert pixels[-300:] not in (tmp_path / "backup.tar").read_bytes()
    restore(tmp_path / "backup.tar", settings := Settings(tmp_path / "restored", decoders=1))
    with opening(settings) as restored:
        server[0].state.library = restored
        assert len(clicks_learned_from(api, restored, monkeypatch)) == 1


def test_a_move_takes_its_clicks_along_and_knows_the_visitor_again(
    api, library, library_settings, visitor, opening, server, cluster, monkeypatch
):
    click_first(visitor, visitor.search_by(picture(50)))
    move(elsewhere := settings_in(library_settings.data_dir, cluster.new_library()), lambda *_: None)
    with opening(elsewhere) as moved:
        server[0].state.library = moved
        assert len(clicks_learned_from(api, moved, monkeypatch)) == 1
        assert moved.storefront.signer.visitor("192.0.2.1") == library.storefront.signer.visitor("192.0.2.1")


def test_an_upgrade_drops_shoppers_pixels_and_restarts_the_running_experiment(opening, tmp_path):
    with zipfile.ZipFile(FORMAT_2) as archive:
        archive.extractall(data := tmp_path / "library")
    key, kinds = "storefront-{:016x}".format, {}
    # By query: its end, and who referred to it in which order.
    histories = {
        "shopper's": ("9999", [("clicks", key(1))]),
        "shopper's, which the owner marked": ("9999", [("clicks", key(2)), ("feedback", None)]),
        "owner's, which a shopper clicked": ("9999", [("feedback", None), ("clicks", key(3))]),
        "owner's, with clicks": ("9999", [("clicks", "storefront-test")]),
        "anyone's": ("9998", []),
        "expired": ("2020", []),
        "deleted": ("2020", []),
    }
    with closing(sqlite3.connect(data / "likewise.db")) as old, old:
        old.execute("PRAGMA secure_delete = OFF")
        for n, (kind, (year, users)) in enumerate(histories.items(), 100):
            kinds[kind] = JPEG + f"<{kind}>".encode() * (20_000 if kind == "deleted" else 20)
            old.execute(
                f"INSERT INTO queries (id, public_id, expires_at) VALUES ({n}, 'q{n}', '{year}-01-01')"
            )
            old.execute(f"INSERT INTO examples VALUES ({n}, {n}, NULL, ?)", [kinds[kind]])
            old.execute(f"INSERT INTO example_vectors VALUES ({n}, 'fingerprint', ?)", [bytes([n])])
            for row_id, (table, own_key) in enumerate(users, 10 * n):
                rest = ", '[1, 2]', '[1]', '[]', 1, 1" if table == "clicks" else ""
                old.execute(
                    f"INSERT INTO {table} VALUES ({row_id}, 1, ?, NULL, {n}, '2024-01-01'{rest})", [own_key]
                )
        for table in ("example_vectors WHERE example_id", "examples WHERE id", "queries WHERE id"):
            old.execute(f"DELETE FROM {table} = {n}")
        old.execute(
            "INSERT OR REPLACE INTO experiments VALUES (9, 1, 1, 0, 1, 0, 18, 0, 18, '2024-01-01', NULL)"
        )

    def found_in(*files):
        content = b"".join(file.read_bytes() for file in files)
        return {kind for kind in kinds if f"<{kind}>".encode() * 20 in content}

    with opening(Settings(data, decoders=1)) as library:
        owners = {kind for kind in kinds if kind.startswith("owner's")}
        assert found_in(*data.glob("likewise.db*")) == owners | {"anyone's"}
        back_up(library.stores, tmp_path / "backup.tar", lambda *_: None)
        assert found_in(tmp_path / "backup.tar") == owners
        with library.stores.database.reading() as tx:
            assert queries.by_public_id(tx, "q100", ["fingerprint"]).vectors == ((100, "fingerprint", b"d"),)
        experiment = library.traffic.read("default").experiment
        assert (experiment.searches, experiment.losses, experiment.ended_at) == (0, 0, None)
