"""The HTTP application over one open library."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from likewise.app.api import session_routes as session
from likewise.app.api.access import Access
from likewise.app.api.errors import PROBLEMS, handle_errors
from likewise.app.api.gate import PublicKeyAccess
from likewise.app.api.guard import AccessControl
from likewise.app.api.lingering import Lingering
from likewise.app.api.monitoring import monitor
from likewise.app.api.page import serve_page
from likewise.app.api.policy import API, Policies
from likewise.app.api.request_limits import RequestLimits
from likewise.app.collections import routes as collections
from likewise.app.copies import routes as copies
from likewise.app.feedback import routes as feedback
from likewise.app.images import routes as images
from likewise.app.ingest import routes as ingest
from likewise.app.jobs import routes as jobs
from likewise.app.lenses import routes as lenses
from likewise.app.library import Library
from likewise.app.search import routes as search
from likewise.app.shop import routes as shop
from likewise.app.status import routes as status

_SEARCHES_AT_ONCE = 32
_EVENTS_AT_ONCE = 4
# Routes are tried in order, so the frequent ones lead.
_CAPABILITIES = (search, shop, images, ingest, feedback, lenses, collections, copies, jobs, status, session)


def create_routes(library: Library) -> FastAPI:
    """Makes the REST API alone, open to its caller. `likewise.Library` calls it in its own process."""
    app = FastAPIOffline(
        title="likewise",
        version=version("likewise"),
        summary="Image search that learns what you mean by similar.",
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.library = library
    app.state.searchers = ThreadPoolExecutor(_SEARCHES_AT_ONCE, thread_name_prefix="search")
    # Apart, as events wait for the write lock.
    app.state.reporters = ThreadPoolExecutor(_EVENTS_AT_ONCE, thread_name_prefix="event")
    handle_errors(app)
    for capability in _CAPABILITIES:
        app.include_router(capability.router, prefix=API, responses=PROBLEMS)
    return app


def create_app(library: Library, access: Access | None = None) -> FastAPI:
    """Makes what a server runs: the REST API and the page, behind access control and limits."""
    app = create_routes(library)
    app.state.access = access = access or Access()
    serve_page(app)
    recorder, policies = monitor(app), Policies(app.routes)
    # The last to be added is the first that a request meets.
    app.add_middleware(RequestLimits)
    app.add_middleware(AccessControl, access=access, policies=policies)
    if access.public:
        app.add_middleware(PublicKeyAccess, public=access.public, policies=policies)
    app.add_middleware(recorder)
    app.add_middleware(Lingering)
    _describe_the_token(app)
    return app


def _describe_the_token(app: FastAPI) -> None:
    """Adds the token to the OpenAPI schema. As a dependency, it would cost a search a tenth of its time."""
    describe = app.openapi

    def with_token() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"HTTPBearer": {"type": "http", "scheme": "bearer"}}
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
