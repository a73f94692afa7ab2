"""Health checks, Prometheus metrics and a log line. None holds a query string, a header or a body."""

import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

import prometheus_client as prometheus
from fastapi import APIRouter, FastAPI, Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.errors import PROBLEMS
from likewise.app.api.policy import ANYONE, READ
from likewise.app.common.text import clean
from likewise.app.library import Library
from likewise.storage.errors import StorageError

_log = logging.getLogger("likewise.app.requests")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})

router = APIRouter(tags=["status"])


@router.get("/healthz", openapi_extra=ANYONE)
async def health() -> dict[str, str]:
    """Answers while the process takes requests, whatever the state of its stores."""
    return {"status": "ok"}


@router.get("/readyz", openapi_extra=ANYONE, responses={503: PROBLEMS[503]})
def readiness(library: TheLibrary) -> dict[str, str]:
    """Answers 503 while the database or the object store does not."""
    try:
        library.stores.ping()
    except StorageError as error:
        _log.warning("Not ready. %s", error)
        raise StorageError("The database or the object store cannot be used; the log says why.") from error
    return {"status": "ok"}


def monitor(app: FastAPI) -> Callable[[ASGIApp, Scope, Receive, Send], Awaitable[None]]:
    """Adds these routes, and returns a function that calls an app, and logs and counts the request."""
    app.include_router(router)
    registry = CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    answers = Counter("likewise_requests", "Requests answered", ["route", "status"], registry=registry)
    times = Histogram("likewise_request_seconds", "Time to answer", ["route"], registry=registry)

    @app.get("/metrics", openapi_extra=READ, include_in_schema=False)
    def metrics(library: TheLibrary) -> Response:
        text = prometheus.generate_latest(registry) + prometheus.generate_latest(_gauges(library))
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)

    async def record(inner: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await inner(scope, receive, noting_status)
        finally:
            seconds = time.perf_counter() - started
            # Routes by name, not by path: labels that a client chose would grow without bound.
            route = getattr(scope.get("route"), "name", None) or "other"
            method = scope["method"] if scope["method"] in _METHODS else "other"
            answers.labels(route, status).inc()
            times.labels(route).observe(seconds)
            is_routine = status < 400 and (method == "GET" or route.startswith(("search", "report_event")))
            level = logging.DEBUG if is_routine else logging.INFO if status < 500 else logging.ERROR
            _log.log(level, "%s %s %d %.0f ms", method, clean(scope["path"][:200]), status, seconds * 1000)

    return record


def _gauges(library: Library) -> CollectorRegistry:
    registry = CollectorRegistry()
    gauge = partial(Gauge, registry=registry)
    gauge("likewise_images", "Images in the library").set(library.status.read().images)
    lenses = library.lenses.every().items
    for name, meaning, value_of in (
        ("metric_version", "The version that searches use", lambda lens: lens.metric_version),
        ("judgements", "Judged searches", lambda lens: lens.judgements),
        ("clicks", "Click records", lambda lens: lens.clicks),
        ("busy", "1 while a job is pending", lambda lens: lens.status != "ready"),
        ("failed", "1 if the last job failed", lambda lens: lens.error is not None),
    ):
        by_lens = gauge(f"likewise_lens_{name}", meaning, ["lens"])
        for lens in lenses:
            by_lens.labels(lens.name).set(value_of(lens))
    return registry
