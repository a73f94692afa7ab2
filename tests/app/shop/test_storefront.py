import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from likewise.app.api.access import origin_of
from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest
from likewise.app.shop import tickets
from tests.pictures import picture
from tests.visitors import KEY, SHOP, TOKEN, serving_a_shop, twelve_products

FROM_THE_SHOP = {"Authorization": "Bearer pk", "Origin": SHOP, "Sec-Fetch-Site": "cross-site"}


@pytest.fixture
def fill():
    return twelve_products


@pytest.fixture
def visitor(visitor):
    visitor.http.headers.update(FROM_THE_SHOP)
    return visitor


@pytest.fixture(scope="module")
def other_shop():
    """A server with another key, which has a low rate."""
    with serving_a_shop(replace(KEY, key="another", rate=3)) as visit:
        yield visit


@pytest.fixture(params=[None, TOKEN])
def guarded(request, library):
    """A visitor who comes through no proxy, of a server with or without a token."""
    with serving_a_shop(token=request.param) as visit:
        (visitor := visit(library)).http.headers = {}
        yield visitor, request.param


@pytest.mark.slow
def test_every_other_route_and_origin_is_refused(server, guarded):
    (visitor, token), paths = guarded, server[0].openapi()["paths"]
    routes = [(verb.upper(), re.sub("{.*?}", "1", path)) for path in paths for verb in paths[path]]
    routes.append(("GET", "/metrics"))

    def passing(headers):
        return {route for route in routes if visitor.http.request(*route, headers=headers).status_code != 403}

    allowed = {("POST", f"/api/v1/{path}") for path in ("search", "search/upload", "events")}
    assert passing(FROM_THE_SHOP) == passing({"Authorization": "Bearer pk"}) == allowed
    assert passing(FROM_THE_SHOP | {"Origin": "https://other.example"}) == set()
    assert passing({"Origin": SHOP}) == passing({"Origin": SHOP, "Authorization": f"Bearer {token}"}) == set()
    for origin, path, status in ((SHOP, "/search", 204), (SHOP, "/images", 403), ("null", "/search", 403)):
        reply = visitor.request("OPTIONS", path, headers={"Origin": origin, "Authorization": ""})
        assert (reply.status_code, "Access-Control-Allow-Origin" in reply.headers) == (status, status == 204)


def test_without_the_flags_the_key_and_the_script_are_as_any_other_websites(api):
    assert api.refusal("POST", "/search", headers=FROM_THE_SHOP, json={"image_id": 1})[0] == 403
    assert api.http.get("/static/storefront.js", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_it_sees_and_filters_by_the_named_keys_alone(visitor):
    hits = visitor.post("/search", external_id="sku-1", filter={"where": {"metadata.price": {"$lte": 3}}})[
        "items"
    ]
    assert sorted((hit["id"], hit["metadata"], hit["name"]) for hit in hits) == [
        (n, {"price": n}, "") for n in (2, 3)
    ]
    assert "shelf" not in str(hits)
    filters = [
        {"folder": "shelf"},
        {"metadata": ["cost=1"]},
        {"where": {"$not": {"metadata.cost": 1}}},
        {"tag": ["a"]},
        {"missing": False},
    ]
    filters += [{"where": {"name": {"$contains": "1"}}}, {"collection": 0}]
    options = [{"k": 101}, {"lens": "other"}, {"metric_version": 0}, {"exact": True}, {"relevant": [2]}]
    options += [{"crop": {"left": 0, "top": 0, "right": 0.5, "bottom": 0.5}}]
    for body in (*({"filter": each} for each in filters), *options):
        assert visitor.refusal("POST", "/search", json={"image_id": 1} | body)[0] == 403, body
    upload = {"files": {"file": picture(1)}}
    assert visitor.refusal("POST", "/search/upload", **upload, data={"metadata": "cost=1"})[0] == 403
    assert visitor.search_by(picture(1), metadata="price=2")["items"][0]["metadata"] == {"price": 2}


def test_a_plain_img_loads_the_thumbnails_of_hits_and_nothing_else(library, visitor, other_shop):
    embedded = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
    [hit] = visitor.post("/search", image_id=1, filter={"id": [2]})["items"]

    def load(server, path):
        server.http.headers = embedded
        return server.http.get(path)

    assert load(visitor, hit["thumbnail"]).headers["Cross-Origin-Resource-Policy"] == "cross-origin"
    assert load(visitor, hit["thumbnail"]).content.startswith(b"\xff\xd8")
    others = [
        hit["thumbnail"].replace(*change)
        for change in (("/2/", "/3/"), ("thumbnail", "file"), ("&s=", "&s=0"))
    ]
    assert {load(visitor, path).status_code for path in others} == {403}
    assert load(other_shop(library), hit["thumbnail"]).status_code == 403


@pytest.mark.on_both_stores
def test_events_count_once_and_only_for_what_was_shown(api, visitor, monkeypatch):
    found = visitor.post("/search", image_id=1, k=3)
    search_id, shown = found["search_id"], [hit["id"] for hit in found["items"]]
    for event in (
        {"clicked": []},
        {"clicked": shown[1:2]},
        {"clicked": shown[1:2]},
        {"chosen": [f"sku-{shown[2]}"]},
    ):
        visitor.post("/events", search_id=search_id, **event)
    [record] = api.get("/feedback", kind="clicks")["items"]
    assert (record["image_id"], record["shown"], record["clicked"], record["chosen"]) == (
        1,
        shown,
        shown[1:],
        shown[2:],
    )
    assert visitor.refusal("POST", "/events", json={"search_id": search_id, "clicked": [1]})[0] == 422
    assert visitor.refusal("POST", "/events", json={"search_id": f"{search_id}A", "clicked": []})[0] == 404
    by_photo = visitor.search_by(picture(99))
    visitor.post("/events", search_id=by_photo["search_id"], clicked=[5])
    visitor.post("/search", image_id=2)
    assert api.get("/feedback", kind="clicks")["items"][0]["query_id"] == by_photo["query_id"]
    assert {"searches": 3, "clicked": 2, "click_rate": 0.6667}.items() <= api.get(
        "/lenses/default/traffic"
    ).items()
    # Not `time.time` itself: such a year in its Date header would end the server that all tests share.
    monkeypatch.setattr(tickets, "time", SimpleNamespace(time=lambda: 2**40))
    assert visitor.refusal("POST", "/events", json={"search_id": search_id, "clicked": []})[0] == 404


def test_it_has_its_own_limits_and_the_page_can_read_why(library, visitor, other_shop):
    large = bytes(limits.PUBLIC_UPLOAD_BYTES + 1)
    assert visitor.refusal("POST", "/search/upload", files={"file": large})[0] == 413
    hasty, origin = other_shop(library).at("192.0.2.99"), {"Origin": SHOP}
    replies = [hasty.request("POST", "/search", json={"image_id": 1}, headers=origin) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert replies[-1].headers["Access-Control-Allow-Origin"] == SHOP and replies[-1].headers["Retry-After"]


@pytest.fixture
def learned(api, adapt):
    api.put_lens("default", learner="rca", adapt_after=None)
    api.post("/pairs", pairs=[{"a": n, "b": n + 6, "similarity": 1.0} for n in range(1, 7)])
    assert adapt()["metric_version"] == 1


def test_shoppers_search_by_aspects_and_colours_outside_an_experiment(api, visitor, learned):
    api.call("PUT", "/lenses/default/experiment", json={"baseline": 0})
    for body in ({"image_id": 1, "aspects": {"shape": 1}}, {"colour": "#aa3311"}):
        found, owners = visitor.post("/search", **body), api.post("/search", **body)
        assert found["aspects"] == owners["aspects"] is not None
        assert [hit["id"] for hit in found["items"]] == [hit["id"] for hit in owners["items"]]
        assert found["items"][0]["aspects"]["colour"] == pytest.approx(
            owners["items"][0]["aspects"]["colour"], abs=2e-3
        )
        visitor.post("/events", search_id=found["search_id"], clicked=[found["items"][0]["id"]])
    assert api.get("/lenses/default/traffic")["experiment"]["searches"] == 0
    [latest, _] = api.get("/feedback", kind="clicks")["items"]
    assert api.get(f"/queries/{latest['query_id']}")["colour"] == "#aa3311"


def test_the_commands_start_stop_and_show_an_experiment(command, visitor, learned):
    started = command("lens", "experiment", "--baseline", 0, "--roll-back")["experiment"]
    assert (started["challenger"], started["roll_back"], started["ended_at"]) == (1, True, None)
    visitor.click(1)
    assert command("lens", "experiment", "--stop")["experiment"]["ended_at"]
    shown = command("lens", "traffic", json=False).stdout
    assert "30 days: 1; 100.0% had a click" in shown and "ended with no clear preference" in shown


@pytest.mark.on_both_stores
@pytest.mark.parametrize(("favourite", "winner"), [(1, "challenger"), (0, "baseline")])
@pytest.mark.slow
def test_an_experiment_names_the_version_whose_results_get_the_clicks(
    api, visitor, learned, favourite, winner
):
    assert (
        api.call("PUT", "/lenses/default/experiment", json={"roll_back": True})["experiment"]["baseline"] == 0
    )
    tops = {n: [api.search(image_id=n, metric_version=v)[0] for v in (0, 1)] for n in range(1, 13)}
    query = next(n for n in tops if tops[n][0] != tops[n][1])
    for n in range(20):
        visitor.http.headers["X-Forwarded-For"] = f"198.51.100.{n}"
        found = visitor.post("/search", image_id=query, k=4)
        visitor.post("/events", search_id=found["search_id"], clicked=[tops[query][favourite]])
    experiment, lens = api.get("/lenses/default/traffic")["experiment"], api.get("/lenses/default")
    assert (experiment["winner"], experiment["rolled_back"]) == (winner, not favourite) and experiment[
        "ended_at"
    ]
    assert not experiment["interval"][0] < 0.5 < experiment["interval"][1]
    assert (lens["metric_version"], lens["pinned"]) == (favourite, not favourite)
    assert visitor.search(image_id=query) == api.search(image_id=query)


@pytest.mark.slow
def test_a_later_click_moves_a_search_to_the_other_side_and_a_pin_ends_it(api, visitor, learned):
    api.call("PUT", "/lenses/default/experiment", json={"baseline": 0})
    tops = {n: [api.search(image_id=n, metric_version=v)[0] for v in (1, 0)] for n in range(1, 13)}
    query = next(n for n in tops if tops[n][0] != tops[n][1])
    search_id, tallies = visitor.post("/search", image_id=query)["search_id"], []
    for clicked in tops[query]:
        visitor.post("/events", search_id=search_id, clicked=[clicked])
        experiment = api.get("/lenses/default/traffic")["experiment"]
        tallies.append((experiment["searches"], experiment["wins"], experiment["losses"]))
    assert tallies == [(1, 1, 0), (1, 0, 0)]
    api.call("PUT", "/lenses/default/pin", json={"metric_version": 0})
    assert "no clear preference" in api.get("/lenses/default/traffic")["experiment"]["summary"]
    assert api.refusal("PUT", "/lenses/default/experiment", json={})[0] == 409


def test_origins_are_written_as_browsers_send_them():
    given = ["HTTPS://Shop.Example:443/", "http://bücher.example:8080", "http://[::1]:80"]
    assert list(map(origin_of, given)) == [SHOP, "http://xn--bcher-kva.example:8080", "http://[::1]"]
    for wrong in ("*", "shop.example", "https://*.example", "https://shop.example/products", "https://a:b"):
        with pytest.raises(InvalidRequest, match="An origin is like"):
            origin_of(wrong)
