"""Carries requests to an application in this process, with no socket."""

from collections.abc import Generator, Iterator

import anyio
import httpx
from anyio.from_thread import BlockingPortal
from starlette.types import ASGIApp, Message


class _Body(httpx.SyncByteStream):
    def __init__(self, messages: Generator[Message, None, None]) -> None:
        self._messages = messages

    def __iter__(self) -> Iterator[bytes]:
        return (message["body"] for message in self._messages)

    def close(self) -> None:
        self._messages.close()


class InProcess(httpx.BaseTransport):
    """Streams both ways. httpx's own for ASGI is asynchronous, and holds a whole answer in memory."""

    def __init__(self, app: ASGIApp, portal: BlockingPortal) -> None:
        self._app, self._portal = app, portal

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        assert isinstance(request.stream, httpx.SyncByteStream)
        pieces, is_sent = iter(request.stream), False
        outgoing, answer = anyio.create_memory_object_stream[Message](2)
        scope = {
            "type": "http",
            "method": request.method,
            "path": request.url.path,
            "query_string": request.url.query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
        }

        async def receive() -> Message:
            nonlocal is_sent
            if is_sent:
                await anyio.sleep_forever()  # The application listens for a client that hangs up.
            is_sent = (piece := next(pieces, None)) is None
            return {"type": "http.request", "body": piece or b"", "more_body": not is_sent}

        async def serve() -> None:
            with outgoing:
                await self._app(scope, receive, outgoing.send)

        def messages() -> Generator[Message, None, None]:
            served = self._portal.start_task_soon(serve)
            try:
                while (message := self._portal.call(anext, answer, None)) is not None:
                    if message.get("status") == 500:
                        served.result()  # It raises the fault, with its traceback.
                    yield message
                served.result()
            finally:
                served.cancel()
                answer.close()

        start = next(sent := messages())
        return httpx.Response(start["status"], headers=start["headers"], stream=_Body(sent))
