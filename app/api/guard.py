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
from likewise.storage.errors import StorageError

API = "/api/v1"
FROM_STOREFRONT = "likewise.from_storefront"  # a key of the scope, which `Gate` sets

_FORWARDING = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
)
# These hold nothing of the library, and the page needs them to offer its sign-in.
_PAGES = frozenset({"/", "/docs"})
_PUBLIC = _PAGES | {"/healthz", "/readyz", "/openapi.json", "/api/v1/session"}
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")
READING_POSTS = frozenset(
    f"{API}/{path}"
    for path in ("search", "search/upload", "search/original", "embed", "images/zip", "images/csv")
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


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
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
        refusal = self._from_elsewhere(request)
        if FROM_STOREFRONT not in scope:
            refusal = refusal or await self._unauthorised(request) or _for_another(request)
        return await (refusal or self._app)(scope, receive, send_with_headers)

    async def _unauthorised(self, request: Request) -> Response | None:
        try:
            request.state.role = await self._role(request)
        except StorageError as error:
            return problem(503, error)
        return _beyond_role(request, request.state.role)

    async def _role(self, request: Request) -> Role | None:
        if not self._access.token:
            return "write"
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._access.role_of_token(token.strip())
        # What is open to all must not depend on the database.
        if _is_public(path := request.scope["path"]) and (request.method, path) != ("GET", f"{API}/session"):
            return None
        session = request.cookies.get(cookie_name(request), "")
        role = self._access.role_of_session(session)
        if role and await run_in_threadpool(request.app.state.library.sessions.has_ended, session):
            return None
        return role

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


def _is_public(path: str) -> bool:
    return path in _PUBLIC or path.startswith(_PUBLIC_FOLDERS)


def _beyond_role(request: Request, role: Role | None) -> Response | None:
    path = request.scope["path"]
    if role == "write" or _is_public(path):
        return None
    if role is None:
        refusal = problem(401, "Sign in, or send the token as `Authorization: Bearer TOKEN`.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal
    if request.method in ("GET", "HEAD") or path in READING_POSTS:
        return None
    return problem(403, "This token can search and read, but not change anything.")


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
