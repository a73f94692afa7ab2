"""Holds `Library` and `Client` equal to each other, and to the routes."""

import inspect
import re
import socket
import subprocess
import sys
from contextlib import nullcontext

import httpx
import numpy as np
import pytest

import likewise
from likewise.app.api.access import Access, PublicKey
from likewise.app.api.application import create_app
from likewise.app.api.policy import API
from likewise.app.search.schemas import SearchBody
from tests.app.sdk.stories import (
    STORIES,
    a_thing_is_found_marked_and_collected,
    pictures_of_any_form_are_added_and_searched_with,
)
from tests.cluster import settings_in
from tests.pictures import pictures
from tests.servers import serving_app

TOKEN, READ_TOKEN, PUBLIC_KEY = "a-token-that-may-write", "a-token-that-may-read", "public"

# The routes that no method calls, each with the route that does the same.
SAME_AS = {
    "delete_image": "delete_images",
    "describe_image_by_own_id": "describe_image",
    "put_vectors": "put_matrix",
    "read_descriptor": "list_descriptors",
}
FOR_BROWSERS = {"read_session", "sign_in", "sign_out"}


@pytest.fixture(scope="module")
def guarded():
    with serving_app(app := create_app(None, Access(TOKEN, READ_TOKEN, public=PublicKey(PUBLIC_KEY)))) as url:
        yield app, url


@pytest.fixture
def opened(library, monkeypatch):
    monkeypatch.setattr("likewise.app.library.open_library", lambda _: nullcontext(library))
    with likewise.Library("unused") as opened:
        yield opened


@pytest.mark.parametrize(
    "story", [*STORIES, pytest.param(a_thing_is_found_marked_and_collected, marks=pytest.mark.slow)]
)
def test_a_library_does_what_users_do(story, opened, tmp_path):
    story(opened, tmp_path)


@pytest.mark.slow
def test_a_client_does_the_same_and_so_calls_every_route(guarded, new_library, tmp_path):
    app, url = guarded
    for story in [*STORIES, a_thing_is_found_marked_and_collected, a_visitor_reports_a_click]:
        (folder := tmp_path / story.__name__).mkdir()
        with new_library(folder / "library") as app.state.library, likewise.Client(url, TOKEN) as client:
            app.state.library.jobs.start()
            story(client, folder)
            metrics = httpx.get(
                f"{url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False
            )
    called = set(re.findall(r'requests_total{route="(\w+)",status="2', metrics.text))
    paths = app.openapi()["paths"]
    routes = {one["operationId"] for path in paths if path.startswith(API) for one in paths[path].values()}
    assert routes - called == SAME_AS.keys() | FOR_BROWSERS and called >= set(SAME_AS.values())


def a_visitor_reports_a_click(owner, tmp_path):
    first, _ = owner.add(pictures(2))
    with likewise.Client(str(owner._api.http.base_url), PUBLIC_KEY) as visitor:
        visitor.report_event(hits := visitor.search(first), clicked=hits)
    assert [record.clicked for record in owner.list_feedback(kind="clicks")] == [[hits[0].id]]


def test_both_have_the_same_methods():
    def methods(kind):
        return {n: inspect.signature(m) for n, m in inspect.getmembers(kind) if not n.startswith("_")}

    assert methods(likewise.Library) == methods(likewise.Client)


def test_a_search_has_every_option_of_its_route():
    options = (
        inspect.signature(likewise.Client.search).parameters
        | inspect.signature(likewise.Client.refine).parameters
    )
    assert SearchBody.model_fields.keys() - options.keys() == {
        "image_id",
        "query_id",
        "filter",
    }  # `query`, `where`


def test_a_library_may_lie_in_postgresql(cluster, tmp_path):
    settings = settings_in(tmp_path / "library", cluster.new_library())
    urls = {"database_url": settings.database_url, "storage_url": settings.storage_url}
    with likewise.Library(settings.data_dir, **urls) as opened:
        pictures_of_any_form_are_added_and_searched_with(opened, tmp_path)


def test_a_fault_in_a_route_is_raised_and_a_download_may_be_left(opened, library, monkeypatch):
    opened.add(pictures(2))
    with opened._api.http.stream("POST", "images/zip", json={"filter": {}}) as left:
        assert next(left.iter_bytes()).startswith(b"PK")
    monkeypatch.setattr(library.status, "read", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        opened.status()
    assert opened.image(1).id == 1


@pytest.mark.slow
def test_a_client_loads_no_server():
    probe = "import sys, likewise; likewise.Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
    assert {"fastapi", "sqlalchemy", "scipy"}.isdisjoint(loaded.split())


def test_a_client_names_a_wrong_token_or_address_and_adds_no_model(guarded, library):
    guarded[0].state.library = library
    for token, cause in ((None, "Sign in"), (READ_TOKEN, "not change anything")):
        with likewise.Client(guarded[1], token) as client, pytest.raises(likewise.Forbidden, match=cause):
            client.add(pictures(1))
    with likewise.Client(guarded[1]) as client, pytest.raises(likewise.Forbidden, match="No route takes"):
        client.add_model("mine", "model.onnx")
    with pytest.raises(likewise.InvalidRequest, match="URL is like"):
        likewise.Client("localhost:8000")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with (
            likewise.Client(f"http://127.0.0.1:{closed.getsockname()[1]}") as client,
            pytest.raises(likewise.Unavailable, match="does not answer"),
        ):
            client.lenses()


def test_numbers_may_be_numpys_and_every_image_has_its_path(opened, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "a.png").write_bytes(pictures(1)[0])
    opened.import_folder(folder)
    changed = opened.describe(np.int64(1), metadata={"price": np.float32(2.5), "stock": np.int64(3)})
    assert (changed.metadata, changed.path) == ({"price": 2.5, "stock": 3}, folder / "a.png")
