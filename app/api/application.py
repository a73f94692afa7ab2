"""The HTTP application over one open library."""

import logging
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.access import Access
from app.api import (
    duplicates,
    feedback,
    feedback_files,
    images,
    labels,
    lenses,
    library,
    maps,
    pairs,
    pictures,
    products,
    queries,
    search,
    session,
    trash,
    uploads,
    versions,
)
from app.api.admission import Admission
from app.api.errors import PROBLEMS, handle_errors
from app.api.fields import TheLibrary
from app.api.guard import API, Guard
from app.api.monitoring import monitor
from app.api.page import serve_page
from app.bootstrap import Library
from storage.errors import StorageError

_log = logging.getLogger(__name__)

_SEARCHES_AT_ONCE = 32
_ROUTES = (
    search,  # Routes are tried in order.
    uploads,
    images,
    labels,
    pictures,
    duplicates,
    trash,
    queries,
    feedback,
    pairs,
    feedback_files,
    lenses,
    versions,
    maps,
    products,
    library,
    session,
)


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
    handle_errors(app)
    # The last to be added is the first that a request meets.
    app.add_middleware(Admission)
    app.add_middleware(Guard, access=app.state.access)
    monitor(app)
    for routes in _ROUTES:
        app.include_router(routes.router, prefix=API, responses=PROBLEMS)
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
    """The guard checks it. As a dependency of the routes, it would cost every search a tenth of its time."""
    describe = app.openapi

    def with_token() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"HTTPBearer": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values() if path.startswith(API) else ():
                operation["security"] = [{"HTTPBearer": []}]
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
