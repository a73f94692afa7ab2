"""No one visitor decides an experiment, or what a lens learns."""

import time
from itertools import permutations

import pytest

from likewise.app.shop import traffic as traffic_module
from tests.visitors import TOKEN, twelve_products

PAIRS = list(permutations(range(1, 13), 2))


@pytest.fixture
def fill():
    return twelve_products


@pytest.fixture
def contest(api, library, visitor):
    """Starts an experiment. Gives a query, and the first results of the challenger and of the baseline."""
    api.put_lens("default", learner="rca", adapt_after=None)
    api.post("/pairs", pairs=[{"a": n, "b": n + 6, "similarity": 1.0} for n in range(1, 7)])
    api.post("/lenses/default/adapt")
    library.jobs.finish()
    api.call("PUT", "/lenses/default/experiment", json={"roll_back": True})
    tops = ((n, *(api.search(image_id=n, metric_version=v)[0] for v in (1, 0))) for n in range(1, 13))
    return next(three for three in tops if three[1] != three[2])


def votes(api):
    experiment = api.get("/lenses/default/traffic")["experiment"]
    return experiment["wins"], experiment["losses"], experiment["winner"]


def records(api):
    found = api.get("/feedback", kind="clicks", limit=100)["items"]
    return [(record["image_id"], *record["clicked"]) for record in found]


@pytest.mark.on_both_stores
@pytest.mark.slow
def test_a_visitor_has_one_vote_in_any_guise_on_any_day_and_replica(
    api, contest, visiting, visitor, opening, library_settings, monkeypatch
):
    query, _, baselines = contest
    for n in range(20):
        visitor.http.headers["User-Agent"] = f"Browser/{n}"
        visitor.at(f"2001:db8:0:1:{n}::{n}").click(query, baselines)
    assert votes(api) == (0, 1, None) and not api.get("/lenses/default")["pinned"]
    with opening(library_settings) as replica, monkeypatch.context() as patch:
        next_month = time.time() + 30 * 24 * 3600
        patch.setattr(time, "time", lambda: next_month)
        replica.jobs.finish("visits")
        visiting(replica).at("2001:db8:0:1::ffff").click(query, baselines)
    assert votes(api) == (0, 1, None)


@pytest.mark.slow
def test_the_vote_follows_most_of_a_visitors_searches_and_a_search_counts_for_one_visitor(
    api, contest, visitor
):
    query, challengers, baselines = contest
    tallies = []
    guises = "192.0.2.1", "::ffff:192.0.2.1", "2002:c000:201:7::1", "192.0.2.1:4711"
    for address, result in zip(guises, (baselines, challengers, challengers, challengers), strict=True):
        search_id = visitor.at(address).click(query, result)
        tallies.append(votes(api)[:2])
    assert tallies == [(0, 1), (0, 0), (1, 0), (1, 0)]
    for _ in range(3):  # By now it is final.
        visitor.click(query, baselines)
    for n in range(3):
        visitor.at(f"198.51.100.{n}").post("/events", search_id=search_id, chosen=[challengers])
    assert votes(api)[:2] == (1, 0) and api.get("/lenses/default/traffic")["clicked"] == 7


@pytest.mark.slow
def test_many_visitors_decide_against_a_busy_one(api, contest, visitor):
    query, challengers, baselines = contest
    for n in range(28):
        visitor.at("192.0.2.1").click(query, baselines)
        visitor.at(f"198.51.100.{n}").click(query, challengers)
    assert votes(api)[1:] == (1, "challenger")


@pytest.mark.slow
def test_one_visitor_cannot_use_up_an_experiments_searches(api, contest, visitor, monkeypatch):
    monkeypatch.setattr(traffic_module, "MOST_SEARCHES", 6)
    monkeypatch.setattr(traffic_module, "_MOST_OF_A_VISITOR", 2, raising=False)

    def state_after(*addresses):
        for address in addresses:
            visitor.at(address).search(image_id=1)
        experiment = api.get("/lenses/default/traffic")["experiment"]
        return experiment["searches"], bool(experiment["ended_at"])

    assert state_after("192.0.2.1") == (1, False)
    assert state_after(*["192.0.2.1"] * 8) == state_after("192.0.2.1") == (2, False)
    assert state_after(*(f"198.51.100.{n}" for n in range(4))) == (6, True)


@pytest.mark.slow
def test_the_clicks_that_the_owner_reports_are_not_bounded(api, contest, visitor):
    query, _, baselines = contest
    owner = {"Authorization": f"Bearer {TOKEN}"}
    for _ in range(19):  # Each is a purchase, which the shop's own server confirms.
        event = {"search_id": visitor.click(query, baselines), "chosen": [baselines]}
        visitor.call("POST", "/events", json=event, headers=owner)
    assert votes(api) == (0, 19, "baseline") and records(api) == [(query, baselines)] * 19
    search_id = visitor.post("/search", image_id=1)["search_id"]
    api.post("/events", search_id=search_id, clicked=list(range(2, 13)))
    assert len(records(api)[0]) == 12


@pytest.mark.on_both_stores
def test_a_lens_keeps_a_visitors_newest_ten_searches_and_does_not_adapt_for_more(api, library, visitor):
    api.put_lens("default", adapt_after=8)  # or 16 searches with a click
    library.jobs.finish()
    visitor.at("198.51.100.1").click(12, 1)
    first, *_ = [visitor.at("192.0.2.1").click(*pair) for pair in PAIRS[:20]]
    visitor.post("/events", search_id=first, clicked=[2])
    for _ in range(12):
        visitor.post("/events", search_id=visitor.post("/search", image_id=5)["search_id"])
    assert records(api) == [*[(5,)] * 10, *PAIRS[19:9:-1], (12, 1)]
    assert api.get("/lenses/default/traffic")["clicked"] == 21
    assert api.get("/lenses/default")["status"] == "ready"
    for n in range(5):
        visitor.at(f"203.0.113.{n}").click(11, 1)
    library.traffic.flush()
    assert api.get("/lenses/default")["status"] == "adapting"


@pytest.mark.slow
def test_regular_visitors_go_on_teaching(api, library, visitor, monkeypatch):
    monkeypatch.setattr("likewise.app.shop.events.MOST_RECORDS", 1)
    api.put_lens("default", adapt_after=1)
    library.jobs.finish()
    for pair in PAIRS[:4]:
        for address in ("192.0.2.1", "192.0.2.2"):
            visitor.at(address).click(*pair)
            library.traffic.flush()
        assert api.get("/lenses/default")["status"] == "adapting"
        library.jobs.finish()


def test_a_visitor_who_repeats_a_click_or_clicks_everything_says_no_more(api, visitor):
    visitor.post("/events", search_id=visitor.click(1, 2), chosen=[2])
    found = visitor.post("/search", examples=[{"image_id": 1}])
    visitor.post("/events", search_id=found["search_id"], clicked=[2])
    visitor.click(1, 2)
    visitor.click(3, 2)
    assert records(api) == [(3, 2), (1, 2)]
    assert api.get("/feedback", kind="clicks")["items"][1]["chosen"] == [2]
    search_id = visitor.post("/search", image_id=12)["search_id"]
    api.post("/events", search_id=search_id)  # That the owner reports a view frees no click.
    for results in ([1, 2, 3], range(4, 12)):
        visitor.post("/events", search_id=search_id, clicked=list(results))
    assert records(api)[0][0] == 12 and len(records(api)[0][1:]) == 5


def test_what_stands_for_a_visitor_fits_many_addresses(library):
    numbers = [library.storefront.signer.visitor(f"10.0.{n // 256}.{n % 256}") for n in range(3000)]
    assert max(numbers) < 2**16 and 2800 < len(set(numbers)) < 3000
