"""Turns away requests that are too large or too many."""

from collections import Counter

from anyio.to_thread import current_default_thread_limiter
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.app.api.errors import problem
from likewise.app.api.policy import FROM_STOREFRONT, POLICY
from likewise.app.common import limits


class RequestLimits:
    """Counts requests and their bytes. It runs on the event loop alone, so the counts need no lock."""

    def __init__(self, app: ASGIApp) -> None:
        # By default, each of a form's thousand files may keep a megabyte in memory.
        MultiPartParser.spool_max_size = limits.IN_MEMORY_FILE_BYTES
        self._app = app
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        policy, may_write = scope[POLICY], scope["method"] not in ("GET", "HEAD")
        is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
        has_files = is_form and policy.body == "uploads"
        # Counted apart, so that writes which wait for the write lock leave room for reads and searches.
        kind = "writes" if may_write and policy.access != "read" else "requests"
        most_at_once, most_bytes = limits.REQUESTS_AT_ONCE, limits.JSON_BYTES
        if has_files:
            kind, most_at_once, most_bytes = policy.body, limits.UPLOADS_AT_ONCE, limits.UPLOAD_BYTES
        elif policy.body == "lists of vectors":
            kind = policy.body
            most_at_once, most_bytes = limits.VECTOR_LISTS_AT_ONCE, limits.VECTOR_JSON_BYTES
        too_large = f"The request is larger than {most_bytes // 10**6:,} MB. Send it in parts."
        if FROM_STOREFRONT in scope:  # Visitors must leave room for the owner.
            kind = f"public {kind}"
            most_at_once = limits.PUBLIC_UPLOADS_AT_ONCE if has_files else most_at_once
            most_bytes = limits.PUBLIC_UPLOAD_BYTES if has_files else limits.PUBLIC_JSON_BYTES
            too_large = f"With the public key, such a request may have {most_bytes / 10**6:g} MB."
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > most_bytes:
            return await problem(413, too_large)(scope, receive, send)
        if self._under_way[kind] >= most_at_once:
            busy = f"The server is working on {most_at_once} {kind} already. Try again in a moment."
            return await problem(429, busy, {"Retry-After": "1"})(scope, receive, send)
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
            return await self._app(scope, counted_receive, send)
        finally:
            self._under_way[kind] -= 1
            threads.total_tokens -= may_write
