import socket

from likewise.app.common import limits


def test_a_refusal_reaches_a_proxy_that_sends_the_whole_body_first(api):
    size, address = limits.JSON_BYTES + 20_000_000, api.http.base_url
    head = f"POST /api/v1/search HTTP/1.0\r\nHost: {address.host}\r\nContent-Length: {size}\r\n\r\n"
    with socket.create_connection((address.host, address.port)) as connection:
        connection.sendall(head.encode() + bytes(size))
        with connection.makefile("rb") as reply:
            assert reply.read().startswith(b"HTTP/1.1 413")
