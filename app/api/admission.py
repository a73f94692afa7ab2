"""Turns away what is too large or too much, before memory is spent on it."""

from collections import Counter

from anyio.to_thread import current_default_thread_limiter
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.api.errors import problem
from app.api.guard import SEARCHES
from app.api.timeouts import call_with_timeouts

_TAKES_FILES = ("/images", "/file", "/search/upload", "/catalogue", "/import")


class Admission:
    """Runs on the event loop alone, so its counts need no lock."""

    def __init__(self, app: ASGIApp) -> None:
        # By default, each of a form's thousand files may keep a megabyte in memory.
        MultiPartParser.spool_max_size = limits.IN_MEMORY_FILE_BYTES
        self._app = app
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
        has_files = is_form and scope["path"].endswith(_TAKES_FILES)
        may_write = scope["method"] not in ("GET", "HEAD")
        # Counted apart, so that writes which wait for the write lock leave room for reads and searches.
        plain_kind = "writes" if may_write and scope["path"] not in SEARCHES else "requests"
        kind, most_at_once, most_bytes = (
            ("uploads", limits.UPLOADS_AT_ONCE, limits.UPLOAD_BYTES)
            if has_files
            else (plain_kind, limits.REQUESTS_AT_ONCE, limits.JSON_BYTES)
        )
        too_large = f"The request is larger than {most_bytes // 10**6:,} MB. Send it in parts."
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > most_bytes:
            return await problem(413, too_large)(scope, receive, send)
        if self._under_way[kind] >= most_at_once:
            busy = problem(
                429, f"The server is working on {most_at_once} {kind} already. Try again in a moment."
            )
            busy.headers["Retry-After"] = "1"
            return await busy(scope, receive, send)
        received = 0

        async def counted_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most_bytes:
                raise HTTPException(413, too_large)
            return message

        # For the same reason, each brings a thread of its own.
        threads = current_default_thread_limiter()
        threads.total_tokens += may_write
        self._under_way[kind] += 1
        try:
            return await call_with_timeouts(self._app, scope, counted_receive, send)
        finally:
            self._under_way[kind] -= 1
            threads.total_tokens -= may_write
