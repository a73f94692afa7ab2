import httpx
import pytest
import sqlalchemy as sa
from fastapi import FastAPI

from likewise.app.api.access import Access
from likewise.app.api.application import create_app
from likewise.app.api.policy import Policies
from likewise.app.common.errors import InvalidRequest
from likewise.app.library import open_library
from likewise.storage.db import tables
from likewise.storage.errors import Unavailable
from tests.client import Client
from tests.pictures import picture, pictures
from tests.servers import serving_app

TOKEN, READ_TOKEN = "a-token-that-writes", "a-token-that-only-reads"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def guarded(api, library):
    api.upload(pictures(2))
    app = create_app(library, Access(TOKEN, READ_TOKEN, frozenset({"photos.example"})))
    with serving_app(app) as url, httpx.Client(base_url=url, trust_env=False) as http:
        yield Client(http)


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"Host": "rebound.example"}, "does not answer to the name"),
        ({"Host": "127.0.0.1.example"}, "does not answer to the name"),
        ({"Host": "["}, "does not answer to the name"),
        ({"Origin": "https://other.example"}, "other websites"),
        ({"Origin": "http://127.0.0.1:1"}, "other websites"),
        ({"Origin": "null"}, "other websites"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "other websites"),
        ({"X-Forwarded-For": "192.0.2.1"}, "through a proxy"),
        ({"Forwarded": "for=192.0.2.1"}, "through a proxy"),
    ],
)
def test_without_a_token_nothing_from_elsewhere_can_read_or_change(api, headers, words):
    for method, path, files in (("GET", "/images", None), ("POST", "/images", {"files": picture(1)})):
        status, detail = api.refusal(method, path, headers=headers, files=files)
        assert (status, words in detail) == (403, True)
    assert api.get("/images")["total"] == 0


def test_the_own_page_and_a_link_to_it_pass(api):
    own = {"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}
    assert api.call("PUT", "/lenses/a", json={}, headers=own)["name"] == "a"
    page = api.http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert (page.status_code, page.headers["Cross-Origin-Resource-Policy"]) == (200, "same-origin")


def test_with_a_token_every_route_needs_it_and_the_read_token_changes_nothing(guarded):
    paths = guarded.http.get("/openapi.json").json()["paths"]
    routes = [(verb.upper(), path) for path in paths for verb in paths[path]] + [("GET", "/metrics")]

    def passing(headers, refusal):
        statuses = {route: guarded.http.request(*route, headers=headers).status_code for route in routes}
        return {
            route for route, status in statuses.items() if status != refusal and "session" not in route[1]
        }

    assert passing({}, 401) == passing(bearer(TOKEN[:-1]), 401) == {("GET", "/healthz"), ("GET", "/readyz")}
    writes = {path for verb, path in passing(bearer(READ_TOKEN), 403) if verb != "GET"}
    only_read = ("search", "search/upload", "search/original", "embed", "images/zip", "images/csv")
    only_read += ("images/html",)
    assert writes == {f"/api/v1/{path}" for path in only_read}
    assert passing(bearer(TOKEN), 401) == passing(bearer(TOKEN), 403) > passing(bearer(READ_TOKEN), 403)


def test_a_path_that_no_route_declares_is_closed_unless_it_is_the_pages(guarded):
    assert {guarded.http.get(path).status_code for path in ("/other", "/metrics/", "/api/v1/other")} == {401}
    assert {guarded.http.get(path).status_code for path in ("/docs", "/static/index.html")} == {200}


def test_a_browser_signs_in_with_a_cookie_and_out_again(guarded):
    assert guarded.get("/session") == {"role": None, "needs_token": True}
    assert guarded.refusal("POST", "/session", json={"token": "wrong é"})[0] == 401
    cookie = guarded.request("POST", "/session", json={"token": READ_TOKEN}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and READ_TOKEN not in cookie
    assert guarded.request("GET", "/images/1/file").content == picture(0)
    assert guarded.refusal("DELETE", "/images/1")[0] == 403
    guarded.call("DELETE", "/session")
    assert guarded.refusal("GET", "/images/1/thumbnail")[0] == 401


def cookie(library, session):
    return {"Cookie": f"likewise_{library.id[:8]}={session}"}


def signed_in(api):
    [session] = api.request("POST", "/session", json={"token": TOKEN}).cookies.values()
    api.http.cookies.clear()
    return session


@pytest.mark.on_both_stores
def test_signing_out_ends_that_cookie_on_every_replica_and_no_other(guarded, library, library_settings):
    browsers = [cookie(library, signed_in(guarded)) for _ in range(3)]

    def statuses(api):
        return [api.request("GET", "/images", headers=browser).status_code for browser in browsers]

    assert statuses(guarded) == [200, 200, 200]
    for browser in browsers[:2] * 2:
        guarded.call("DELETE", "/session", headers=browser)
    assert statuses(guarded) == [401, 401, 200]
    assert guarded.call("GET", "/session", headers=browsers[0])["role"] is None
    with (
        open_library(library_settings) as replica,
        serving_app(create_app(replica, Access(TOKEN))) as url,
        httpx.Client(base_url=url, trust_env=False) as http,
    ):
        assert statuses(Client(http)) == [401, 401, 200]


def test_strangers_who_sign_out_store_nothing(guarded, library):
    expired, foreign = Access(TOKEN).session_for("write", 1), Access(TOKEN + "x").session_for("write")
    for session in ("", "write.x.y", expired, foreign):
        guarded.call("DELETE", "/session", headers=cookie(library, session))
    with library.stores.database.reading() as tx:
        assert tx.execute(sa.select(tables.ended_sessions)).all() == []


def test_only_a_cookie_on_a_guarded_route_needs_the_database(guarded, library, monkeypatch):
    def unavailable(*_):
        raise Unavailable("The database cannot be reached.")

    browser = cookie(library, signed_in(guarded))
    monkeypatch.setattr("likewise.storage.records.sessions.contains", unavailable)
    assert guarded.refusal("GET", "/images", headers=browser) == (503, "The database cannot be reached.")
    assert guarded.call("GET", "/images", headers=browser | bearer(TOKEN))["total"] == 2
    assert {guarded.http.get(path, headers=browser).status_code for path in ("/", "/healthz")} == {200}


def test_a_session_cannot_be_promoted_prolonged_or_outlive_its_token():
    access = Access(TOKEN, READ_TOKEN)
    session = access.session_for("read")
    assert access.role_of_session(session) == "read"
    forged = [session.replace("read", "write"), session.replace(".", ".1", 1), access.session_for("read", 1)]
    assert [access.role_of_session(each) for each in forged] == [None] * 3
    assert Access(TOKEN, READ_TOKEN + "-changed").role_of_session(session) is None
    assert Access(TOKEN).role_of_session(Access(TOKEN).session_for("read")) is None


def test_behind_a_proxy_only_the_allowed_names_are_answered(guarded):
    proxied = bearer(TOKEN) | {"X-Forwarded-For": "192.0.2.1", "Origin": "https://photos.example"}
    assert guarded.call("GET", "/images", headers=proxied | {"Host": "Photos.example"})["total"] == 2
    assert guarded.refusal("GET", "/images", headers=bearer(TOKEN) | {"Host": "other.example"})[0] == 403


def test_a_guessable_token_is_refused():
    with pytest.raises(InvalidRequest, match="16 ASCII"):
        Access("secret")


def test_a_browser_never_runs_an_original(api):
    api.upload({"page.html": picture(1, "GIF") + b"<script>alert(1)</script>"})
    headers = api.request("GET", "/images/1/file").headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("image/gif", "nosniff")
    assert "sandbox" in headers["Content-Security-Policy"]


def test_a_route_that_does_not_say_who_may_call_it_is_refused():
    (app := FastAPI()).get("/secret", name="read_secret")(lambda: None)
    with pytest.raises(TypeError, match="read_secret does not declare"):
        Policies(app.routes)
