import csv
import os

import pytest

from likewise.app.common import limits
from likewise.app.common.errors import Conflict
from likewise.app.shop.feeds import sync
from likewise.app.shop.schemas import SyncOptions
from tests.pictures import picture, write_pictures
from tests.shared_data import SHARED_DATA, needs_shared_data
from tests.sources import pdf, video

ROWS = [(f"p{n}", 10 + n, f"/{n}.png") for n in range(4)]


def counts(summary):
    names = ("downloaded", "added", "replaced", "updated", "unchanged", "dropped", "returned")
    return {name: count for name in names if (count := getattr(summary, name))}


@pytest.mark.on_both_stores
def test_the_library_follows_the_feed_and_dropped_products_keep_their_marks(api, site, run):
    assert counts(run(*ROWS)) == {"downloaded": 4, "added": 4}
    mark = api.post("/feedback", external_id="p0", relevant=["p3"], irrelevant=["p1"])
    api.call("PATCH", "/images", params={"external_id": "p0"}, json={"metadata_changes": {"note": "mine"}})
    assert counts(run(*ROWS)) == {"unchanged": 4} and {status for status, _ in site.log} == {304}

    site.files["/1.png"], site.files["/2.png?v=2"] = picture(51), picture(52)
    summary = run(("p0", 5, "/0.png"), ROWS[1], ("p2", 12, "/2.png?v=2"))
    assert counts(summary) == {"downloaded": 2, "replaced": 2, "updated": 1, "unchanged": 2, "dropped": 1}
    assert api.get("/images/1")["metadata"] == {"sku": "p0", "price": "5", "note": "mine"}
    assert [api.request("GET", f"/images/{n}/file").content for n in (2, 3)] == [picture(51), picture(52)]
    assert sorted(api.search(external_id="p0")) == [2, 3] and sorted(api.search(external_id="p3")) == [
        1,
        2,
        3,
    ]
    assert api.get("/images", where='{"dropped": true}')["items"][0]["id"] == 4
    assert api.get(f"/feedback/{mark['id']}") == mark

    assert counts(run(("p0", 5, "/0.png"), ROWS[1], ("p2", 12, "/2.png?v=2"), ROWS[3]))["returned"] == 1
    assert sorted(api.search(external_id="p0")) == [2, 3, 4]


@pytest.mark.slow
def test_a_search_finds_k_results_behind_many_dropped_ones(api, site, run):
    site.files |= {f"/{n}.png": picture(n) for n in range(16)}
    rows = [(f"p{n}", 1, f"/{n}.png") for n in range(16)]
    run(*rows)
    farthest = api.search(image_id=1, k=15)[-2:]
    run(*(rows[image_id - 1] for image_id in farthest), allow_drop=True)
    assert api.search(image_id=1, k=2) == farthest


def test_a_feed_that_would_drop_most_is_refused_and_a_second_feed_has_a_name(api, site, run):
    run(*ROWS)
    with pytest.raises(Conflict, match="would drop 3 of 4 products"):
        run(ROWS[0], ("new", 1, "/5.png"))
    assert site.log == []
    assert counts(run(("new", 1, "/5.png"), name="other")) == {"downloaded": 1, "added": 1}
    assert run(ROWS[0], allow_drop=True).dropped == 3
    assert api.search(image_id=1) == [5]


def test_a_dry_run_asks_and_changes_nothing(api, site, run):
    run(*ROWS)
    before = api.get("/library")["revision"]
    summary = run(("p0", 5, "/0.png"), *ROWS[1:3], ("new", 1, "/5.png"), dry_run=True)
    assert counts(summary) == {"downloaded": 1, "updated": 1, "unchanged": 2, "dropped": 1}
    assert (site.log, api.get("/library")["revision"]) == ([], before)


def test_each_failed_row_is_reported_and_the_others_are_synced(api, site, run, monkeypatch):
    run(*ROWS)
    monkeypatch.setattr(limits, "FEED_PICTURE_BYTES", 100_000)
    site.files |= {"/page.png": b"<html>", "/huge.png": bytes(200_000)}
    site.faults |= {"/5.png": [503, 429], "/6.png": [500] * 3}
    paths = ["/gone.png", "/page.png", "/huge.png", "/6.png", "", "/5.png"]
    summary = run(*((f"p{n}", 1, path) for n, path in enumerate(paths)))
    causes = ["answered 404", "is refused", "is larger than", "answered 500, 3 times", "has no picture"]
    for line, (problem, cause) in enumerate(zip(summary.problems, causes, strict=True), 2):
        assert problem.startswith(f"Line {line}: ") and cause in problem
    assert (summary.added, summary.dropped) == (1, 0)
    assert sorted(api.search(external_id="p5")) == [1, 2, 3, 4]


def test_an_interrupted_sync_resumes(api, site, run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(sync, "_BATCH", 2)
    with pytest.raises(KeyboardInterrupt):
        run(*ROWS, progress=interrupt)
    assert [image["group"] for image in api.get("/images")["items"]] == ["p1", "p0"]
    assert counts(run(*ROWS)) == {"downloaded": 2, "added": 2, "unchanged": 2}


@pytest.mark.slow
def test_rechecks_go_round_and_spare_a_server_without_validators(site, run, monkeypatch):
    monkeypatch.setattr(sync, "RECHECKS", 2)
    run(*ROWS)
    asked = [run(*ROWS) and {path for _, path in site.log} for _ in range(2)]
    assert asked == [{"/0.png", "/1.png"}, {"/2.png", "/3.png"}]
    site.has_etags = False
    run(*ROWS, ("new", 1, "/5.png"))
    monkeypatch.setattr(sync, "RECHECKS", 10)
    assert run(*ROWS, ("new", 1, "/5.png")).downloaded == 0 and len(site.log) == 4
    assert run(*ROWS, ("new", 1, "/5.png"), recheck_all=True).downloaded == 1


def test_products_may_share_a_picture_and_swap_theirs(api, site, run):
    site.files["/copy.png"] = site.files["/0.png"]
    run(*ROWS[:2], ("twin", 99, "/copy.png"))
    assert api.get("/images", external_id="twin")["items"][0]["metadata"]["price"] == ["10", "99"]
    assert run(("p0", 10, "/1.png"), ("p1", 11, "/0.png")).problems == []
    assert [api.get(f"/images/{n}")["external_id"] for n in (1, 2)] == ["p1", "p0"]
    assert api.get("/images", external_id="twin")["total"] == 0


def test_names_are_files_beside_the_feed_or_images_and_never_lead_outside(api, library, tmp_path):
    write_pictures(tmp_path, {"shop/a.png": 1, "secret.png": 2})
    api.upload({"b.png": picture(3)})
    (feed := tmp_path / "shop/feed.csv").write_text("file,external_id\na.png,a\nb.png,b\n../secret.png,s\n")

    def run():
        return library.feed_sync.run(str(feed), SyncOptions(), lambda *_: None)

    assert run().problems == ["Line 4: '../secret.png' is not in the library."]
    assert counts(run()) == {"unchanged": 2}
    os.utime(write_pictures(tmp_path, {"shop/a.png": 9}) / "shop/a.png", (1, 1))
    assert run().replaced == 1
    assert [image["external_id"] for image in api.get("/images")["items"]] == ["a", "b"]


def test_an_unpublished_product_is_not_loaded_from_a_feed_at_an_address(api, library, site):
    rows = f"a,true,active,{site.url}/0.png\nb,false,active,1.png\nc,true,draft,2.png\nd,true,,3.png\n"
    site.files["/feed"] = f"Handle,Published,Status,Image Src\n{rows}".encode()
    summary = library.feed_sync.run(f"{site.url}/feed?key=1", SyncOptions(), lambda *_: None)
    assert (summary.products, summary.unpublished, summary.added) == (2, 2, 2)


@pytest.mark.slow
@needs_shared_data
def test_real_exports_load_as_they_are_and_a_second_sync_downloads_nothing(command, site):
    host, seed = "https://pictures.example", 100
    for feed in sorted((SHARED_DATA / "feeds").glob("*.csv")):
        rows = list(csv.DictReader(feed.read_text().splitlines(keepends=True)))
        addresses = {row[name] for row in rows for name in ("Image Src", "Variant Image")} - {""}
        site.files |= {a.removeprefix(host): picture(seed := seed + 1) for a in sorted(addresses)}
        flags = ["--feed-name", feed.stem, "--rewrite", f"{host}={site.url}"]
        first, second = (command("sync", feed, *flags) for _ in range(2))
        assert (first["layout"], first["problems"]) == ("Shopify", [])
        assert (first["products"], first["added"]) == (len({row["Handle"] for row in rows}), len(addresses))
        assert (second["downloaded"], second["unchanged"]) == (0, len(addresses))


@pytest.mark.slow
def test_a_feed_takes_no_video_or_document_even_if_the_library_has_it(api, run, site):
    site.files |= {"/known.pdf": pdf(1), "/film.mp4": video(2)}
    api.upload({"known.pdf": pdf(1)})
    summary = run(("a", 1, "/known.pdf"), ("b", 1, "/film.mp4"), ("c", 1, "/0.png"), force=True)
    assert summary.added == 1
    assert [image["external_id"] for image in api.get("/images")["items"]] == ["c", None]
