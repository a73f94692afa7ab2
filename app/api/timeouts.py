"""Ends the requests whose client has stalled, and lets an early refusal reach one that is still sending."""

import asyncio
import time
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SILENCE_SECONDS = 30.0
LEAST_BYTES_A_SECOND = 500
UNREAD_SECONDS = 300.0  # The system buffers megabytes, which a slow client takes long to make room in.
_LINGER_SECONDS = 2.0


async def call_with_timeouts(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Calls the app, and ends a stalled request. Only the time spent waiting for the client counts."""
    allowance, has_arrived, last_sent = SILENCE_SECONDS, False, 0

    async def timed_receive() -> Message:
        """Waiting uses the allowance up and bytes refill it, but a fast start buys no long silence."""
        nonlocal allowance, has_arrived
        if has_arrived:
            return await receive()
        began = time.monotonic()
        try:
            async with asyncio.timeout(allowance):
                message = await receive()
        except TimeoutError:
            too_slow = (
                f"The request's body stopped for {SILENCE_SECONDS:g} seconds, or kept arriving at under "
                f"{LEAST_BYTES_A_SECOND} bytes a second. Send it again."
            )
            raise HTTPException(408, too_slow, {"Connection": "close"}) from None
        earned = len(message.get("body", b"")) / LEAST_BYTES_A_SECOND
        allowance = min(allowance - (time.monotonic() - began) + earned, SILENCE_SECONDS)
        has_arrived = not message.get("more_body")
        return message

    async def timed_send(message: Message) -> None:
        """Sending waits until the client has read the piece before."""
        nonlocal last_sent
        if last_sent:
            seconds = UNREAD_SECONDS + last_sent / LEAST_BYTES_A_SECOND
            unread.reschedule(asyncio.get_running_loop().time() + seconds)
        is_last = message["type"] == "http.response.body" and not message.get("more_body")
        if is_last and not has_arrived and scope["method"] != "GET" and _closes_afterwards(scope):
            await _linger(message, receive, send)
        else:
            await send(message)
        if not unread.expired():
            unread.reschedule(None)
        last_sent = len(message.get("body", b""))

    try:
        async with asyncio.timeout(None) as unread:
            await app(scope, timed_receive, timed_send)
    except TimeoutError:
        if not unread.expired():
            raise


async def _linger(last: Message, receive: Receive, send: Send) -> None:
    """Sends the answer at once, but discards the rest of the body for a moment before it ends.

    nginx asks for the connection to be closed after each answer. If that happens while it is still sending,
    it reports 502 in place of the 401, 413 or 429.
    """
    await send({**last, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


def _closes_afterwards(scope: Scope) -> bool:
    return scope["http_version"] == "1.0" or "close" in Headers(scope=scope).get("connection", "").lower()
