"""The ways of a large library, switched on in a small one and compared with the plain ways."""

import os
import time
from functools import partial
from itertools import product

import pytest

from likewise.app.common.errors import ServiceError
from likewise.app.jobs.process import run_in_subprocess
from likewise.app.lenses import scheduling
from likewise.app.search import search
from likewise.storage.errors import DiskFull
from likewise.storage.index import local
from tests.client import wait_for
from tests.pictures import picture, pictures

FILTERS = [
    {"tag": ["even"]},
    {"tag": ["even", "early"]},
    {"folder": "a"},
    {"folder": "a/1", "tag": ["even"]},
    {"metadata": ["brand=Acme"], "missing": False},
    {"date_from": "2000-01-01"},
    {"date_to": "2000-01-01"},
]


@pytest.fixture
def ids(api, library):
    ids = api.upload({f"{'ab'[n % 3 == 0]}/{n % 2}/{n % 7}.png{n}": picture(n) for n in range(60)})
    api.post("/images/tag", ids=ids[1::2], add=["even"])
    api.post("/images/tag", ids=ids[:25], add=["early"])
    for image_id in ids[::5]:
        api.call("PATCH", f"/images/{image_id}", json={"metadata": {"brand": "Acme"}})
    library.jobs.finish()
    return ids


@pytest.mark.on_both_stores
def test_every_way_of_filtering_gives_the_ranking_without_those_that_fail(api, ids, monkeypatch):
    ranking = api.search(image_id=1, k=100)
    for few, wanted in product((3, 20, 5_000), FILTERS):
        monkeypatch.setattr(search, "_FEW", few)
        api.post(
            "/images/tag", ids=[1], add=[f"{few}-{FILTERS.index(wanted)}"]
        )  # A change ends what is remembered.
        passing = {image["id"] for image in api.get("/images", **wanted)["items"]}
        for k in (1, 4, 40, 40):
            assert api.search(image_id=1, k=k, filter=wanted) == [i for i in ranking if i in passing][:k]


def test_what_is_remembered_of_a_filter_ends_with_any_change(api, ids, monkeypatch):
    monkeypatch.setattr(search, "_FEW", 3)

    def counts():
        tagged, branded = {"tag": ["even"]}, {"metadata": ["brand=Acme"]}
        found = [len(api.search(image_id=3, k=99, filter=wanted)) for wanted in (tagged, branded)]
        return [*found, api.get("/images", **tagged)["total"], api.get("/tags")["items"][1]["count"]]

    assert counts() == [30, 12, 30, 30]
    api.post("/images/tag", ids=[1], add=["even"])
    assert counts() == [31, 12, 31, 31]
    api.call("PATCH", "/images/1", json={"metadata": {}})
    assert counts() == [31, 11, 31, 31]
    api.call("DELETE", "/images/2")
    assert counts() == [30, 11, 30, 30]


@pytest.mark.slow
def test_a_deep_page_by_landmarks_is_that_part_of_the_whole_list(api, ids, monkeypatch):
    monkeypatch.setattr("likewise.app.images.images._LANDMARK_EVERY", 7)
    orders = {"order": "asc"}, {"order": "desc"}, {"tag": ["even"]}
    for sort, options in product(("added", "date", "name"), orders):
        whole = api.get("/images", sort=sort, **options)["items"]
        for offset in (30, 14, 59, 7, 22, 29, 60, 500):
            assert (
                api.get("/images", sort=sort, offset=offset, limit=4, **options)["items"]
                == whole[offset:][:4]
            )


@pytest.mark.slow
def test_a_growing_library_changes_to_cells_by_itself_and_keeps_its_answers(api, library, ids, monkeypatch):
    api.put_lens("default", learner="rca", adapt_after=None)
    api.post("/feedback", image_id=1, relevant=[2, 3])
    api.post("/lenses/default/adapt")
    library.jobs.finish()
    monkeypatch.setattr(local, "EXACT_UP_TO", 62)
    monkeypatch.setattr(local, "_FEWEST_CHANGES_TO_COMPACT", 5)
    api.upload(pictures(6, start=100))
    before = api.search(image_id=1, k=99, exact=True)
    wait_for(lambda: library.views.current("default").snapshot().index.main.cells)
    assert api.search(image_id=1, k=99) == before and len(before) == 65


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_process_of_its_own_learns_the_same_metric(api, library, ids, monkeypatch):
    api.put_lens("default", learner="rca", adapt_after=None)
    rankings = []
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    for largest_in_process in (5_000, 0):
        monkeypatch.setattr(scheduling, "SMALL_LIBRARY", largest_in_process)
        api.post("/lenses/default/reset")  # unchanged feedback would not be learned again
        api.post("/feedback", image_id=1, relevant=[2, 3])
        api.post("/lenses/default/adapt")
        library.jobs.finish()
        rankings.append(api.post("/search", image_id=1))
    assert [ranking["metric_version"] for ranking in rankings] == [1, 2]
    assert rankings[0]["items"] == rankings[1]["items"]


def fails(progress):
    raise DiskFull


def dies(progress):
    os._exit(9)


def dawdles(path, progress):
    path.write_text(str(os.getpid()))
    progress(0.5)
    time.sleep(600)


@pytest.mark.slow
def test_a_failure_aside_is_raised_here_and_a_death_is_named(monkeypatch):
    with pytest.raises(DiskFull, match="is full"):
        run_in_subprocess(fails, lambda _: None)
    with pytest.raises(ServiceError, match="ended early"):
        run_in_subprocess(dies, lambda _: None)


@pytest.mark.slow
def test_work_aside_ends_when_it_is_cancelled(tmp_path):
    def cancel(share):
        if share:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run_in_subprocess(partial(dawdles, tmp_path / "pid"), cancel)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
