"""Decides whether a request may pass, before its body is read."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.app.api.access import Access, Role
from likewise.app.api.errors import problem
from likewise.app.api.policy import Policies
from likewise.storage.errors import StorageError

FROM_STOREFRONT = "likewise.from_storefront"  # a key of the scope, which `PublicKeyAccess` sets
POLICY = "likewise.policy"  # a key of the scope, which `AccessControl` sets

_FORWARDING = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
)
_RETRY_SECONDS = 5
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
        self._app = app
        self._policies = policies
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_ON_EVERY_ANSWER)
                if message["status"] == 503:
                    headers.setdefault("Retry-After", str(_RETRY_SECONDS))
            await send(message)

        request = Request(scope)
        scope[POLICY] = self._policies.of(scope["method"], scope["path"])
        refusal = self._from_elsewhere(request)
        if FROM_STOREFRONT not in scope:
            refusal = refusal or await _unauthorised(request) or _for_another(request)
        return await (refusal or self._app)(scope, receive, send_with_headers)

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
        is_foreign = "origin" in headers and _without_default_port(
            headers["origin"].lower()
        ) != _without_default_port(host)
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
    if role and await run_in_threadpool(request.app.state.library.sessions.has_ended, session):
        return None
    return role


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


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


def _host_name(authority: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{authority}").hostname or "").rstrip(".")
    return ""


def _without_default_port(address: str) -> str:
    return address.rpartition("://")[2].removesuffix(":80").removesuffix(":443")
