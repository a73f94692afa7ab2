import asyncio
import select
import socket
import time

import pytest
from starlette.responses import StreamingResponse

from likewise.app.api import timeouts
from likewise.app.common import limits
from likewise.storage.records import queries
from tests.client import wait_for
from tests.pictures import picture
from tests.servers import serving_app


def begin_upload(api, length, path="/images", media_type="multipart/form-data; boundary=b"):
    """Sends the head of a request, and none of its body."""
    connection = socket.create_connection((api.http.base_url.host, api.http.base_url.port), timeout=30)
    head = f"POST /api/v1{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {media_type}"
    connection.sendall(f"{head}\r\nContent-Length: {length}\r\nExpect: 100-continue\r\n\r\n".encode())
    return connection


def test_a_request_that_announces_too_much_is_refused_unread(api):
    with begin_upload(api, limits.UPLOAD_BYTES + 1) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_of_unannounced_length_is_cut_off(api, monkeypatch):
    monkeypatch.setattr(limits, "JSON_BYTES", 1000)
    pieces = iter([b" " * 600] * 3)
    assert (
        api.refusal("POST", "/search", content=pieces, headers={"Content-Type": "application/json"})[0] == 413
    )


def test_a_file_that_is_too_large_does_not_fail_the_others(api, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", len(picture(1)))
    large = picture(2, "BMP")
    assert api.upload([large, picture(1)]) == [None, 1]
    for method, path, name in (
        ("POST", "/images", "files"),
        ("POST", "/search/upload", "file"),
        ("PUT", "/images/1/file", "file"),
    ):
        assert api.refusal(method, path, files={name: large})[0] == 413


def test_too_many_files_and_ids_are_refused(api):
    assert api.refusal("POST", "/images", files=[("files", ("a", b"x"))] * 1001)[0] == 413
    assert api.refusal("POST", "/search", json={"image_id": 1, "exclude": [1] * 10_001})[0] == 422


def test_uploads_past_the_limit_are_told_to_wait_while_searches_go_on(api, monkeypatch):
    api.upload([picture(1), picture(2)])
    api.get("/library")
    monkeypatch.setattr(limits, "UPLOADS_AT_ONCE", 1)

    def attempt():
        return api.request("POST", "/images", files={"files": picture(1)})

    with begin_upload(api, 1000) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        refused = attempt()
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert api.search(image_id=1) == [2]
    wait_for(lambda: attempt().is_success, 30)


FILE_HEAD = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.bmp"\r\n\r\n'


@pytest.mark.parametrize("drip", [b"", b" "], ids=["silent", "trickling"])
@pytest.mark.parametrize("target", [(), ("/search", "application/json")], ids=["upload", "json"])
def test_a_body_that_stops_or_trickles_gives_its_slot_back(api, monkeypatch, target, drip):
    monkeypatch.setattr(timeouts, "SILENCE_SECONDS", 0.2)
    monkeypatch.setattr(limits, "UPLOADS_AT_ONCE", 1)
    with begin_upload(api, 1_000_000, *target) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(FILE_HEAD + b" " * 100_000)
        wait_for(lambda: select.select([connection], [], [], 0)[0] or connection.sendall(drip), 20)
        answer = connection.recv(1000)
        assert answer.startswith(b"HTTP/1.1 408") and b"connection: close" in answer.lower()
        assert api.upload([picture(1)]) == [1]


def test_a_slow_upload_may_take_longer_than_any_silence(api, monkeypatch):
    monkeypatch.setattr(timeouts, "SILENCE_SECONDS", 1)
    body = FILE_HEAD + picture(1, "BMP") + b"\r\n--b--\r\n"

    def slowly():
        for start in range(0, len(body), size := len(body) // 12):
            time.sleep(0.1)
            yield body[start : start + size]

    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert api.call("POST", "/images", content=slowly(), headers=headers)["items"][0]["status"] == "created"


def test_an_answer_that_nobody_reads_is_given_up(monkeypatch):
    monkeypatch.setattr(timeouts, "UNREAD_SECONDS", 0.05)
    ended = []

    async def endless(scope, receive, send):
        async def pieces():
            while True:
                yield bytes(65_536)
                await asyncio.sleep(0)

        await timeouts.call_with_timeouts(StreamingResponse(pieces()), scope, receive, send)
        ended.append(True)

    monkeypatch.setattr(timeouts, "LEAST_BYTES_A_SECOND", 10**9)
    with (
        serving_app(endless) as url,
        socket.create_connection(("127.0.0.1", int(url.split(":")[2]))) as client,
    ):
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_for(lambda: ended, 20)


def test_lenses_and_uploaded_queries_are_bounded(api, monkeypatch):
    monkeypatch.setattr(limits, "LENSES", 1)
    monkeypatch.setattr(queries, "MOST_KEPT", 2)
    assert "at most 1 lenses" in api.refusal("PUT", "/lenses/second", json={})[1]
    tokens = [api.search_by(picture(seed))["query_id"] for seed in range(3)]
    assert [api.request("GET", f"/queries/{token}").status_code for token in tokens] == [404, 200, 200]


def test_metrics_count_requests_by_route_and_describe_the_library(api):
    api.upload([picture(1)])
    api.request("GET", "/images/987654")
    text = api.http.get("/metrics").text
    assert "likewise_images 1.0" in text
    assert 'likewise_requests_total{route="read_image",status="404"}' in text
    assert 'likewise_lens_metric_version{lens="default"} 0.0' in text
    assert "/images/" not in text
