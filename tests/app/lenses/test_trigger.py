from dataclasses import replace

import pytest

from likewise.app.lenses import adaptation, scheduling
from tests.pictures import pictures


@pytest.fixture(autouse=True)
def with_rma(twenty_images, api, library):
    api.put_lens("default", learner="rma", descriptors=["histogram"])
    library.jobs.finish()


@pytest.fixture
def adapts(api, library):
    """Tells whether an adaptation is due, and runs it. No second one may follow."""

    def run():
        is_due = api.get("/lenses/default")["status"] == "adapting"
        assert library.jobs.run_next() == is_due
        assert api.get("/lenses/default")["status"] == "ready"
        return is_due

    return run


def mark(api, image_id, *relevant, **more):
    return api.post("/feedback", image_id=image_id, relevant=relevant, shown=[20, *relevant], **more)


def summary(api):
    return api.get("/lenses/default")["summary"]


@pytest.mark.parametrize(("small", "last"), [(5000, 10), (0, 4)])
def test_a_newcomers_first_searches_are_learned_unasked(api, adapts, monkeypatch, small, last):
    monkeypatch.setattr(scheduling, "SMALL_LIBRARY", small)
    monkeypatch.setattr(adaptation, "run_in_subprocess", lambda work, progress: work(progress))
    assert summary(api).startswith("Nothing taught yet")
    due = []
    for query in range(1, last + 2):
        mark(api, query, 12, 13)
        if query == 1:
            assert summary(api) == "Nothing learned yet: it learns after marks in 3 more searches."
        due += [query] * adapts()
    assert due == list(range(4, last + 1))
    assert summary(api) == f"Learned from {2 * last} marks; it learns again after 38 more marks."


def test_the_summary_names_one_target_which_only_many_clicks_change(api):
    def click(query):
        api.post("/feedback", image_id=query, shown=[19, 20], clicked=[20])
        return summary(api)

    before = summary(api)
    assert click(1) == before
    mark(api, 1, 12)
    assert click(2) == "Nothing learned yet: it learns after marks in 3 more searches."
    api.put_lens("default", adapt_after=4)
    assert click(3) == "Nothing learned yet: it learns after 3 more marks."
    assert click(4) == "Nothing learned yet: it learns after clicks in 4 more searches."


def test_a_users_own_wait_holds_from_the_start(api, adapts):
    api.put_lens("default", adapt_after=40)
    for query in range(1, 5):
        mark(api, query, 12, 13)
    assert not adapts()


def test_after_an_attempt_that_keeps_nothing_it_waits_as_long_again(api, adapt, adapts, around_learning):
    around_learning(lambda _, outcome: replace(outcome, recipe="euclidean", note="No gain yet."))
    api.put_lens("default", adapt_after=3)
    mark(api, 1, 2)
    assert adapt()["summary"] == "No gain yet; it tries again after 3 more marks."
    due = []
    for query in range(2, 5):
        mark(api, query, 15)
        due.append(adapts())
    assert due == [False, False, True]


@pytest.mark.slow
def test_a_withdrawal_by_any_route_is_learned_unasked(api, library, adapt):
    mark(api, 17, 18)  # This one stays, so that there is always something to learn.
    mark(api, 1, 2, 3, 4, 9, 19, key="k")
    marked = mark(api, 13, 14)["id"]
    clicked = api.post("/feedback", image_id=8, shown=[7, 9], clicked=[9])["id"]
    api.post("/feedback", image_id=7, shown=[8, 9], clicked=[9], key="c")
    api.post("/pairs", pairs=[{"a": 5, "b": 6, "similarity": 1}, {"a": 6, "b": 16, "similarity": 1}])
    api.post("/images/tag", ids=[10, 11, 12], add=["a"])
    api.post("/lenses/default/pairs-from", source="tags")
    library.trash.put([19])
    assert adapt()["metric_version"] == 1
    withdrawals = [
        lambda: library.trash.restore([19]),
        lambda: library.trash.merge(15, [19]),
        lambda: library.trash.put([4]),
        lambda: api.call("DELETE", "/images/3"),
        lambda: api.post("/feedback", image_id=1, relevant=[2, 15], irrelevant=[9], key="k"),
        lambda: api.post("/feedback", image_id=1, key="k"),
        lambda: api.call("DELETE", f"/feedback/{marked}"),
        lambda: api.call("DELETE", f"/feedback/{clicked}"),
        lambda: api.post("/feedback", image_id=7, shown=[8, 9], clicked=[], key="c"),
        lambda: api.post("/pairs", pairs=[{"a": 5, "b": 6, "similarity": 0}]),
        lambda: api.call("DELETE", "/pairs/2"),
        lambda: api.call("DELETE", "/lenses/default/pairs-from", params={"source": "tags"}),
    ]
    for version, withdraw in enumerate(withdrawals, 2):
        withdraw()
        library.jobs.finish()
        assert api.get("/lenses/default")["metric_version"] == version


def test_only_what_was_learned_is_unlearned_and_not_against_the_users_wish(api, adapt, adapts):
    mark(api, 1, 2, key="k")
    adapt()
    mark(api, 1, 2, 3, key="k")
    mark(api, 1, 2, key="k")
    assert not adapts()
    api.put_lens("default", adapt_after=None)
    api.call("DELETE", "/feedback/1")
    assert not adapts()


def test_a_withdrawal_during_an_adaptation_is_learned_after_it(api, adapt, around_learning):
    mark(api, 1, 2)
    around_learning(lambda evidence, _: api.call("DELETE", "/feedback/1") if evidence.judgements else None)
    assert adapt()["metric_version"] == 0


@pytest.mark.slow
def test_clicks_trigger_ever_more_rarely(api, adapts, around_learning):
    around_learning(lambda _, outcome: replace(outcome, recipe="rma"))
    api.put_lens("default", adapt_after=1)
    due = []
    for number in range(1, 16):
        for clicked in ([], [3]) if number <= 2 else ([3],):  # A search without a click does not count.
            api.post("/feedback", image_id=1, shown=[2, 3], clicked=clicked)
            due += [number] * adapts()
    assert due == [2, 4, 6, 8, 10, 12, 15]


def test_unchanged_feedback_makes_no_new_version(api, adapt):
    mark(api, 1, 2, 3)
    assert [adapt()["metric_version"] for _ in range(2)] == [1, 1]
    api.call("DELETE", f"/feedback/{mark(api, 4, 5)['id']}")
    lens = adapt()
    assert (lens["metric_version"], lens["stale"]) == (1, False)
    api.upload(pictures(4, start=20))
    assert adapt()["metric_version"] == 2
    api.put_lens("default", learner="bed")
    assert adapt()["metric_version"] == 3
    assert api.call("PUT", "/lenses/default/pin", json={"metric_version": 1})["summary"].startswith(
        "Rolled back"
    )
