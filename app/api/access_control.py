"""Decides whether a request may pass, before its body is read."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.app.api.access import Access, Role
from likewise.app.api.dependencies import bearer_token
from likewise.app.api.errors import problem
from likewise.app.api.policy import FROM_STOREFRONT, POLICY, Policies
from likewise.app.api.public_key_access import PublicKeyAccess
from likewise.storage.errors import StorageError
from likewise.storage.records import sessions

_FORWARDING = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
)
_ON_EVERY_ANSWER = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def cookie_name(request: Request) -> str:
    """Cookies know no ports: two libraries on one machine need two names, and replicas of one the same."""
    return f"likewise_{request.app.state.library.id[:8]}"


class AccessControl:
    def __init__(self, app: ASGIApp, access: Access, policies: Policies) -> None:
        self._app, self._access, self._policies = app, access, policies
        self._public = PublicKeyAccess(access.public, policies) if access.public else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, scope[POLICY] = Request(scope), self._policies.of(scope["method"], scope["path"])
        if self._public and (verdict := await self._public.verdict(request)):
            scope[FROM_STOREFRONT] = True
            answer, headers = verdict[0] or self._from_elsewhere(request), _ON_EVERY_ANSWER | verdict[1]
        else:
            answer = self._from_elsewhere(request) or await _unauthorised(request) or _for_another(request)
            headers = _ON_EVERY_ANSWER

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                (sent := MutableHeaders(scope=message)).update(headers)
                if self._access.token and _must_not_be_kept(request, sent):
                    sent["Cache-Control"] = "no-store"
            await send(message)

        await (answer or self._app)(scope, receive, send_with_headers)

    def _from_elsewhere(self, request: Request) -> Response | None:
        headers = dict(reversed(request.headers.items()))  # the first of each name
        host = headers.get("host", "").lower()
        if not self._access.token and any(name in headers for name in _FORWARDING):
            return problem(
                403, "This request came through a proxy. Start likewise with a token to allow that."
            )
        if not self._access.answers_to(name := _host_name(host)):
            return problem(
                403, f"This server does not answer to the name {name[:100]!r}. See --allowed-host."
            )
        is_foreign = _without_default_port(headers.get("origin", host).lower()) != _without_default_port(host)
        # A picture or a script that another site embeds carries no Origin.
        is_embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not (
            request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        )
        if (is_foreign or is_embedded) and FROM_STOREFRONT not in request.scope:
            return problem(
                403, "Requests from other websites are refused. A proxy must pass on the Host header."
            )
        return None


async def role_of(request: Request) -> Role | None:
    """Finds what the request's token or session allows."""
    access: Access = request.app.state.access
    if not access.token:
        return "write"
    if (token := bearer_token(request)) is not None:
        return access.role_of_token(token)
    session = request.cookies.get(cookie_name(request), "")
    role = access.role_of_session(session)
    is_ended = role is not None and await run_in_threadpool(has_ended, request, session)
    return None if is_ended else role


def has_ended(request: Request, session: str) -> bool:
    with request.app.state.library.stores.database.reading() as tx:
        return sessions.contains(tx, session)


async def _unauthorised(request: Request) -> Response | None:
    if (needed := request.scope[POLICY].access) == "anyone":
        return None  # What is open to all must not depend on the database.
    try:
        role = await role_of(request)
    except StorageError as error:
        return problem(503, error)
    if role is None:
        advice = "Sign in, or send the token as `Authorization: Bearer TOKEN`."
        return problem(401, advice, {"WWW-Authenticate": "Bearer"})
    if role not in ("write", needed):
        return problem(403, "This token can search and read, but not change anything.")
    return None


def _for_another(request: Request) -> Response | None:
    """Refuses a page that stayed open while another library took the address."""
    meant = request.headers.get("likewise-library")
    if meant is not None and meant != request.app.state.library.id:
        return problem(409, "The server now holds another library. Reload the page.")
    return None


def _must_not_be_kept(request: Request, sent: MutableHeaders) -> bool:
    """Whether Back could show this answer after signing out: it takes a copy without asking the server.

    That holds for whatever a tab itself shows, and for any answer that does not say how it may be cached.
    """
    is_for_a_tab = "text/html" in request.headers.get("accept", "")
    return "cookie" in request.headers and (is_for_a_tab or "cache-control" not in sent)


def _host_name(authority: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{authority}").hostname or "").rstrip(".")
    return ""


def _without_default_port(address: str) -> str:
    return address.rpartition("://")[2].removesuffix(":80").removesuffix(":443")
