import shutil
from dataclasses import replace

import pytest

from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.learning.learners.base import Estimate
from likewise.storage.records import versions as metrics
from tests.pictures import picture, pictures

PIN = "/lenses/default/pin"


@pytest.fixture(autouse=True)
def with_rma(twenty_images, api):
    api.put_lens("default", learner="rma", adapt_after=None)


@pytest.fixture
def teach(api, adapt):
    def run(*relevant):
        api.post("/feedback", image_id=1, relevant=relevant, shown=relevant)
        return adapt()

    return run


def versions(api, field):
    return [version[field] for version in api.get("/lenses/default/versions")["items"]]


def pin(api, number):
    return api.call("PUT", PIN, json={"metric_version": number})


@pytest.mark.slow
def test_each_version_keeps_its_estimate_and_what_it_saw(api, teach, around_learning):
    around_learning(
        lambda e, outcome: replace(outcome, estimate=Estimate(0.5, len(e.judgements) / 4, 0.3, 0.4))
    )
    rest = {"before": 0.5, "untaught_before": 0.3, "untaught_after": 0.4}
    teach(2, 3)
    assert teach(4)["estimate"] == rest | {"after": 0.5}
    assert versions(api, "estimate") == [None, rest | {"after": 0.25}, rest | {"after": 0.5}]
    assert (versions(api, "judgements"), versions(api, "pairs")) == ([0, 1, 2], [0, 2, 3])
    assert versions(api, "active") == [False, False, True]

    # One that keeps no learning still reports.
    around_learning(lambda _, o: replace(o, recipe="euclidean", note="No gain.", estimate=Estimate(0.7, 0.7)))
    lens = teach(5)
    assert (lens["metric_version"], lens["note"], lens["estimate"]["after"]) == (0, "No gain.", 0.7)


def test_earlier_versions_answer_as_they_did_and_a_pin_holds_until_released(api, teach):
    answers = [api.post("/search", image_id=1)]
    for marked in (2, 3):
        teach(marked)
        answers.append(api.post("/search", image_id=1))
    assert [api.post("/search", image_id=1, metric_version=n) for n in range(3)] == answers
    assert api.search_by(picture(50), metric_version=1)["metric_version"] == 1
    assert api.refusal("POST", "/search", json={"image_id": 1, "metric_version": 3})[0] == 404

    assert pin(api, 0)["pinned"]
    assert (teach(4)["metric_version"], versions(api, "metric_version")) == (0, [0, 1, 2, 3])
    assert api.post("/search", image_id=1) == answers[0]
    lens = api.call("DELETE", PIN)
    assert (lens["pinned"], lens["metric_version"]) == (False, 3)


def test_a_release_goes_to_no_learning_if_the_last_adaptation_did(api, teach, adapt):
    teach(2)
    pin(api, 1)
    api.call("DELETE", "/feedback/1")
    assert adapt()["metric_version"] == 1
    assert api.call("DELETE", PIN)["metric_version"] == 0


def test_an_outdated_pinned_version_causes_no_endless_work(api, library, teach, around_learning):
    teach(2)
    pin(api, 1)
    api.upload(pictures(20, start=20))
    runs = []
    around_learning(lambda *_: runs.append(1) if len(runs) < 3 else pytest.fail("adapts for ever"))
    api.put_lens("default", descriptors=["hog"], adapt_after=40)
    library.jobs.finish()
    assert api.post("/search", image_id=1)["metric_version"] == 1
    assert api.call("DELETE", PIN)["metric_version"] > 1


def test_old_versions_are_pruned_but_not_a_pinned_one(api, teach, monkeypatch, tmp_path):
    monkeypatch.setattr(metrics, "KEPT_MODELS", 2)
    teach(2)
    pin(api, 1)
    for marked in (3, 4, 5):
        teach(marked)
    assert versions(api, "usable") == [True, True, False, True, True]
    shutil.rmtree(tmp_path / "library" / "indexes")
    assert api.post("/search", image_id=1)["metric_version"] == 1
    for method, path, body in (("PUT", PIN, {}), ("POST", "/search", {"image_id": 1})):
        status, detail = api.refusal(method, path, json=body | {"metric_version": 2})
        assert (status, "pruned" in detail) == (409, True)
    api.call("DELETE", PIN)
    assert versions(api, "usable") == [True, False, False, True, True]


@pytest.mark.slow
def test_withdrawals_and_corrections_do_not_push_out_the_versions_before_them(api, teach, adapt, monkeypatch):
    monkeypatch.setattr(metrics, "KEPT_MODELS", 2)
    for marked in (2, 3, 4, 5, 6):
        teach(marked)
    for entry in api.get("/feedback")["items"][:3]:
        api.call("DELETE", f"/feedback/{entry['id']}")
        adapt()
    assert versions(api, "usable") == [True, False, False, False, True, True, False, True, True]
    pin(api, 5)


def test_a_reset_forgets_everything_but_the_version_numbers(api, teach):
    before = api.post("/search", image_id=1)
    api.post("/pairs", pairs=[{"a": 5, "b": 6, "similarity": 1}])
    teach(2)
    pin(api, 1)
    lens = api.post("/lenses/default/reset")
    assert not any(lens[field] for field in ("judgements", "similar_pairs", "pinned", "stale", "note"))
    assert (api.post("/search", image_id=1), versions(api, "metric_version")) == (before, [0])
    assert teach(3)["metric_version"] == 2


def test_an_adaptation_overtaken_by_a_reset_publishes_nothing(api, teach, around_learning):
    def reset(*_):
        api.post("/lenses/default/reset")

    around_learning(reset)
    lens = teach(2)
    assert (lens["metric_version"], lens["stale"], versions(api, "metric_version")) == (0, False, [0])


def test_searches_and_feedback_are_answered_during_an_adaptation(api, teach, around_learning):
    meanwhile = []

    def use(*_):
        meanwhile.append(api.post("/search", image_id=1)["metric_version"])
        api.post("/feedback", image_id=3, relevant=[4])

    around_learning(use)
    lens = teach(2)
    assert (meanwhile, lens["metric_version"], lens["stale"]) == ([0], 1, True)


def test_a_withdrawal_makes_the_lens_stale_and_a_retry_does_not(api, adapt):
    def send():
        api.post("/feedback", image_id=1, relevant=[2, 3], shown=[2, 3], key="k")
        api.post("/feedback", image_id=4, relevant=[9], shown=[9], key="l")
        api.post("/pairs", pairs=[{"a": 5, "b": 6, "similarity": 1}, {"a": 7, "b": 8, "similarity": 1}])

    send()
    adapt()
    send()
    api.call("DELETE", "/images/20")
    for path in ("/feedback/2", "/pairs/1", "/images/2", "/images/1", "/images/8"):
        assert not api.get("/lenses/default")["stale"]
        api.call("DELETE", path)
        assert api.get("/lenses/default")["stale"]
        adapt()


def test_a_version_names_its_descriptors_even_before_it_is_built(api, library, teach):
    def descriptors(lens):
        return [version["descriptors"] for version in api.get(f"/lenses/{lens}/versions")["items"]]

    api.put_lens("new", descriptors=["facet"])
    [unbuilt] = api.get("/lenses/new/versions")["items"]
    assert (unbuilt["metric_version"], unbuilt["active"], unbuilt["created_at"]) == (0, True, None)
    assert descriptors("new") == [["facet"]]
    teach(2, 3)
    api.put_lens("default", descriptors=["hog", "ccv"])
    library.jobs.finish()
    assert descriptors("default") == [["hog", "ccv"], list(DEFAULT_DESCRIPTORS), ["hog", "ccv"]]
