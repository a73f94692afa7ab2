"""Networks follow a watched folder's import, and the default lens takes one up on request."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from likewise.app.jobs import queue as jobs
from likewise.app.lenses import backfill
from likewise.app.lenses.adaptation import Adaptation
from likewise.features.descriptors.neural.descriptor import NeuralDescriptor
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import MODELS, NEURAL, OBJECTS_LENS
from likewise.features.errors import ModelUnavailable
from tests.client import wait_for
from tests.pictures import picture, pictures, write_pictures


@pytest.fixture(autouse=True)
def described(monkeypatch):
    """Replaces the networks by a sample of the pixels, and lists the pictures that they were given."""
    seen = []

    def describe(self, some):
        seen.extend(some if self.name in MODELS else ())  # The aspects read the same pass.
        return np.array([np.resize(pixels[::4, ::4] / 255, self.size) for pixels in some], np.float32)

    monkeypatch.setattr(NeuralDescriptor, "describe", describe)
    monkeypatch.setattr(jobs, "_POSTPONEMENT", timedelta(0))
    return seen


@pytest.fixture
def arrive(library, tmp_path):
    """Imports new files as the watch does."""

    def run(seeds):
        folder = write_pictures(tmp_path / "photos", {f"{n:03}.png": n for n in seeds})
        replace(library.folders, defers_networks=True).run(folder)

    return run


def change(api, **body):
    return api.call("PATCH", "/library", json=body)


def progress(api):
    work = api.get("/library")["describing"]
    return work and (work["stage"], work["done"], work["total"])


def search(api, **body):
    answer = api.post("/search", **body)
    return [hit["id"] for hit in answer["items"]], answer["stand_in"], answer["waiting"]


@pytest.mark.on_both_stores
def test_a_watched_folder_is_searched_before_the_network_has_seen_it(api, library, tmp_path, described):
    change(api, objects=True)
    library.watch.follow(write_pictures(tmp_path / "photos", {f"{n}.png": n for n in range(20)}))
    library.jobs.finish("watch")
    wait_for(lambda: progress(api) == ("describing", 0, 20))
    hits, stand_in, _ = search(api, image_id=1)
    assert (len(hits), stand_in, described) == (19, True, [])
    assert [version["metric_version"] for version in api.get("/lenses/default/versions")["items"]] == [0]
    library.jobs.finish()
    hits, *shortfall = search(api, image_id=1)
    assert (len(hits), shortfall, len(described), progress(api)) == (19, [False, 0], 20, None)


def test_the_very_first_pictures_are_found_before_any_metric_is_fitted(api, arrive, monkeypatch):
    change(api, objects=True)
    monkeypatch.setattr(Adaptation, "_refit_unlearned", lambda *_: None)
    arrive(range(4))
    hits, *shortfall = search(api, image_id=1)
    assert (sorted(hits), shortfall) == ([2, 3, 4], [True, 0])


def test_words_go_on_while_the_default_descriptors_stand_in(api, library, arrive, monkeypatch):
    vector = np.resize(np.float32([1, 0]), NEURAL["siglip"].size)
    monkeypatch.setattr(TEXT_TOWERS["siglip"], "get", lambda: lambda words: vector)
    api.put_lens("default", descriptors=["siglip"])
    arrive(range(3))
    library.jobs.finish()
    arrive(range(3, 8))
    assert search(api, image_id=8)[1:] == (True, 0) and api.get("/lenses/default")["searches_words"]
    hits, _, waiting = search(api, text="a cat")
    assert (sorted(hits), waiting) == ([1, 2, 3], 5)
    library.jobs.finish()
    assert sorted(search(api, text="a cat")[0]) == list(range(1, 9))


def test_pictures_that_arrive_as_a_backfill_ends_do_not_count_as_described(api, library, arrive, monkeypatch):
    change(api, objects=True)
    complete = backfill.Backfill.complete
    monkeypatch.setattr(backfill.Backfill, "complete", lambda *given: (complete(*given), arrive(range(4)))[0])
    arrive([0])
    library.jobs.run_next()
    assert search(api, image_id=4)[1:] == (True, 0)


def test_the_first_pictures_are_ranked_as_the_default_descriptors_rank_them(api, arrive):
    change(api, objects=True)
    api.put_lens("plain")
    for seeds in (range(1), range(1, 12)):
        arrive(seeds)
        assert search(api, image_id=1) == (api.search(image_id=1, lens="plain"), True, 0)


def test_a_large_first_import_is_searchable_once_its_build_has_begun(api, library, arrive, monkeypatch):
    change(api, objects=True)
    change(api, paused=True)
    with monkeypatch.context() as patch:
        patch.setattr(Adaptation, "_refit_unlearned", lambda *_: None)  # Only a small library's writes refit.
        arrive(range(12))
    library.jobs.run_next()
    hits, stand_in, _ = search(api, image_id=1)
    assert (len(hits), stand_in, progress(api)) == (11, True, ("paused", 0, 12))


def test_a_lens_ranks_by_its_earlier_descriptors_until_the_new_cover_the_library(api, library, arrive):
    for lens in ("default", "plain"):
        api.put_lens(lens, descriptors=["hog"])
    arrive(range(5))
    change(api, objects=True)
    arrive(range(5, 12))
    assert search(api, image_id=1) == (api.search(image_id=1, lens="plain"), True, 0)
    assert api.refusal("GET", "/lenses/default/onnx")[0] == 409
    library.jobs.finish()
    assert search(api, image_id=1)[1:] == (False, 0)


def test_a_search_leaves_out_the_pictures_that_wait_and_describes_none(api, library, arrive, described):
    change(api, objects=True)
    arrive(range(4))
    library.jobs.finish()
    arrive(range(4, 7))
    hits, *shortfall = search(api, image_id=1)
    assert (len(hits), shortfall) == (3, [False, 3])
    status, detail = api.refusal("POST", "/search", json={"image_id": 7})
    assert status == 409 and "Image 7 waits for dinov2-fast. Try again" in detail
    assert api.request("POST", "/search", json={"image_id": 7}).json()["cause"] == "wait"
    assert (len(described), progress(api)) == (4, ("describing", 4, 7))
    change(api, paused=True)
    assert "likewise objects resume" in api.refusal("POST", "/search", json={"image_id": 7})[1]
    change(api, paused=False)
    library.jobs.finish()
    assert len(search(api, image_id=7)[0]) == 6


def test_new_pictures_are_described_ahead_of_the_backlog(api, library, arrive, monkeypatch):
    change(api, objects=True)
    arrive(range(6))
    batches, store = [], backfill.store_for_images

    def stored(tx, vectors, *rest):
        batches.append(sorted(vectors))
        store(tx, vectors, *rest)

    def import_once(_):
        if not batches:
            arrive([6])

    monkeypatch.setattr(backfill, "_NEURAL_BATCH", 1)
    monkeypatch.setattr(backfill, "store_for_images", stored)
    library.search.backfill.complete(["dinov2-fast"], import_once)
    assert batches == [[6], [7], [5], [4], [3], [2], [1]]


def test_a_build_gives_way_to_the_import(api, library, arrive, described):
    change(api, objects=True)
    arrive(range(12))
    library.watch.progress = 12, 100
    assert library.jobs.run_next()
    assert (described, progress(api)) == ([], ("importing", 0, 12))
    library.watch.progress = None
    library.jobs.finish()
    assert len(described) == 12


@pytest.mark.on_both_stores
def test_a_pause_outlasts_a_restart_and_holds_up_no_upload_or_import(
    api, command, opening, library_settings, arrive, tmp_path, described
):
    change(api, objects=True)
    arrive(range(12))
    change(api, paused=True)
    with opening(library_settings) as restarted:
        restarted.objects.turn_on()
        assert restarted.jobs.run_next()
    assert (described, progress(api)) == ([], ("paused", 0, 12))
    lens = api.get("/lenses/default")
    assert lens["paused"] and lens["summary"].startswith("Paused")
    api.upload([picture(3), picture(99)])
    assert progress(api) == ("paused", 2, 13)
    command("import", tmp_path / "photos")
    assert (progress(api), search(api, image_id=1)[1:]) == (None, (False, 0))
    assert not api.get("/lenses/default")["paused"]


def test_undoing_brings_back_the_descriptors_and_keeps_the_marks(api, library, arrive, described):
    api.put_lens("default", descriptors=["hog", "ccv"])
    api.upload(pictures(6, start=100))
    library.jobs.finish()
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[3])
    assert api.get("/library")["objects"] == "offered"
    assert change(api, objects=True)["objects"] == "on"
    library.jobs.finish()
    assert api.get("/lenses/default/versions")["items"][0]["descriptors"] == list(OBJECTS_LENS)
    change(api, paused=True)
    arrive(range(12))
    assert change(api, objects=False)["objects"] == "declined"
    library.jobs.finish()
    lens = api.get("/lenses/default")
    assert (lens["descriptors"], lens["judgements"], len(described)) == (["hog", "ccv"], 1, 6)
    assert (len(search(api, image_id=1)[0]), progress(api)) == (17, None)


def test_without_its_model_the_lens_says_why_and_searches_go_on(api, library, arrive, monkeypatch):
    def fail(*_):
        raise ModelUnavailable("no network")

    change(api, objects=True)
    arrive(range(12))
    with monkeypatch.context() as patch:
        patch.setattr(NeuralDescriptor, "describe", fail)
        library.jobs.finish()
        assert api.get("/library")["describing"]["error"] == "No network."
        assert search(api, image_id=1)[1] and progress(api) == ("failed", 0, 12)
    change(api, paused=False)
    library.jobs.finish()
    assert progress(api) is None


def test_the_terminal_offers_it_once_and_a_flag_takes_it(command, tmp_path, described):
    folder = write_pictures(tmp_path / "photos", {f"{n}.png": n for n in range(3)})

    def run(*arguments):
        return command(*arguments, json=False).output

    assert "Recognise objects (88 MB)" in run("import", folder)
    assert "Recognise" not in run("import", folder) and described == []
    run("import", folder, "--objects")
    assert (len(described), run("objects")) == (3, "The default lens recognises objects.\n")
    assert run("objects", "off") == "The default lens does not recognise objects.\n"
