"""The HTTP application over one open library."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from likewise.app.api import session_routes
from likewise.app.api.access import Access
from likewise.app.api.access_control import AccessControl
from likewise.app.api.errors import PROBLEMS, handle_errors
from likewise.app.api.monitoring import monitor
from likewise.app.api.page import serve_page
from likewise.app.api.policy import API, Policies
from likewise.app.api.request_limits import RequestLimits
from likewise.app.api.timeouts import call_with_timeouts
from likewise.app.capabilities import mounted
from likewise.app.library import Library

_SEARCHES_AT_ONCE = 32
_EVENTS_AT_ONCE = 4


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
    for routes in (*mounted("routes"), session_routes):
        app.include_router(routes.router, prefix=API, responses=PROBLEMS)
    return app


def create_app(library: Library, access: Access | None = None) -> FastAPI:
    """Makes what a server runs: the REST API and the page, behind access control and limits.

    It speaks HTTP alone, so the server must send it no lifespan events.
    """
    app = create_routes(library)
    app.state.access = access = access or Access()
    serve_page(app)
    record = monitor(app)
    # The last to be added is the first that a request meets.
    app.add_middleware(RequestLimits)
    app.add_middleware(AccessControl, access=access, policies=Policies(app.routes))
    app.add_middleware(lambda inner: partial(record, inner))
    app.add_middleware(lambda inner: partial(call_with_timeouts, inner))
    return app
