"""An object store that answers with errors: a scripted server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from botocore.retries.standard import ExponentialBackoff

from likewise.storage.blobs import s3
from likewise.storage.blobs.base import content_hash
from likewise.storage.errors import StorageError, Unavailable

pytestmark = pytest.mark.slow

GONE, LOCKED, SLOW = (content_hash(name) for name in (b"gone", b"locked", b"slow"))


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and the last one from then on."""

    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        self.server.asked.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        status, body = self.server.answers[: len(self.server.asked)][-1]
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_PUT

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setattr(s3, "_BACKOFF_SECONDS", 0)
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        server.asked, server.store = [], s3.S3BlobStore("s3://bucket/p")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>"


def not_deleted(codes):
    errors = (f"<Error><Key>p/{k[:2]}/{k}</Key><Code>{code}</Code></Error>" for k, code in codes.items())
    return 200, f"<DeleteResult>{''.join(errors)}</DeleteResult>"


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (503, "SlowDown"),
        (429, "SlowDown"),
        (400, "RequestTimeout"),
        (409, "OperationAborted"),
        (408, "Other"),
    ],
)
def test_a_temporary_error_is_retried_and_then_reported_as_temporary(bucket, status, code):
    bucket.answers = [error(status, code), error(status, code), (200, ""), error(status, code)]
    bucket.store.put(GONE, b"gone")
    with pytest.raises(Unavailable, match=f"{code}. Try again"):
        bucket.store.put(GONE, b"gone")
    assert bucket.asked == ["gone"] * 6


def test_a_refusal_is_not_retried(bucket):
    bucket.answers = [error(403, "AccessDenied")]
    with pytest.raises(StorageError, match="refuses the bucket 'bucket': AccessDenied") as refusal:
        bucket.store.put(GONE, b"gone")
    assert (type(refusal.value), len(bucket.asked)) == (StorageError, 1)


def test_objects_that_were_not_deleted_are_tried_again_or_returned(bucket, caplog):
    bucket.answers = [not_deleted({LOCKED: "AccessDenied", SLOW: "SlowDown"}), not_deleted({})]
    assert bucket.store.delete(GONE, LOCKED, SLOW) == {LOCKED}
    assert [key in bucket.asked[1] for key in (GONE, LOCKED, SLOW)] == [False, False, True]
    assert "did not delete 1 unused objects: AccessDenied" in caplog.text


@pytest.mark.parametrize("answer", [not_deleted({SLOW: "InternalError"}), error(503, "SlowDown")])
def test_deleting_gives_up_without_failing(bucket, answer):
    bucket.answers = [answer]
    assert (bucket.store.delete(SLOW), len(bucket.asked)) == ({SLOW}, 3)
