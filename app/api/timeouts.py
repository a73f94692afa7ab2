"""Ends a request whose client has stopped sending or reading, so that it gives its slot back."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SILENCE_SECONDS = 30.0
LEAST_BYTES_A_SECOND = 500
UNREAD_SECONDS = 300.0  # The system buffers megabytes, which a slow client takes long to make room in.


async def call_with_timeouts(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Only the time spent waiting for the client counts, never the server's own work."""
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
