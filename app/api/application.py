"""The HTTP application over one open library."""

import logging
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from likewise.app.api import session_routes as session
from likewise.app.api.access import Access
from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.errors import PROBLEMS, handle_errors
from likewise.app.api.gate import Gate
from likewise.app.api.guard import API, Guard
from likewise.app.api.limits import Admission
from likewise.app.api.lingering import Lingering
from likewise.app.api.monitoring import monitor
from likewise.app.api.page import serve_page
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
from likewise.storage.errors import StorageError

_log = logging.getLogger(__name__)

_SEARCHES_AT_ONCE = 32
_EVENTS_AT_ONCE = 4
# Routes are tried in order, so the frequent ones lead.
_CAPABILITIES = (search, shop, images, ingest, feedback, lenses, collections, copies, jobs, status, session)


def create_app(opened: Library, access: Access | None = None) -> FastAPI:
    app = FastAPIOffline(
        title="likewise",
        version=version("likewise"),
        summary="Image search that learns what you mean by similar.",
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.library = opened
    app.state.access = access or Access()
    app.state.searchers = ThreadPoolExecutor(_SEARCHES_AT_ONCE, thread_name_prefix="search")
    # Apart, as events wait for the write lock.
    app.state.reporters = ThreadPoolExecutor(_EVENTS_AT_ONCE, thread_name_prefix="event")
    handle_errors(app)
    # The last to be added is the first that a request meets.
    app.add_middleware(Admission)
    app.add_middleware(Guard, access=app.state.access)
    if app.state.access.public:
        app.add_middleware(Gate, public=app.state.access.public)
    monitor(app)
    app.add_middleware(Lingering)
    for capability in _CAPABILITIES:
        app.include_router(capability.router, prefix=API, responses=PROBLEMS)
    _describe_the_token(app)

    @app.get("/healthz", tags=["operation"])
    async def health() -> dict[str, str]:
        """Liveness: answers while the process takes requests, whatever the state of its stores."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["operation"], responses={503: PROBLEMS[503]})
    def readiness(library: TheLibrary) -> dict[str, str]:
        """Readiness: answers 503 while the database or the object store does not."""
        try:
            library.stores.ping()
        except StorageError as error:
            _log.warning("Not ready. %s", error)
            raise StorageError(
                "The database or the object store cannot be used; the log says why."
            ) from error
        return {"status": "ok"}

    serve_page(app)
    return app


def _describe_the_token(app: FastAPI) -> None:
    """Adds the token to the OpenAPI schema. As a dependency, it would cost a search a tenth of its time."""
    describe = app.openapi

    def with_token() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"HTTPBearer": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values() if path.startswith(API) else ():
                operation["security"] = [{"HTTPBearer": []}]
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
