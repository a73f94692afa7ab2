"""Health checks, Prometheus metrics and a log line. None holds a query string, a header or a body."""

import logging
import time
from collections.abc import Callable, Iterator

from fastapi import APIRouter, FastAPI, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.errors import PROBLEMS
from likewise.app.api.policy import ANYONE, READ
from likewise.app.common.text import clean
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


class _Recorder:
    def __init__(self, app: ASGIApp, answers: Counter, seconds: Histogram) -> None:
        self._app = app
        self._answers = answers
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting_status)
        finally:
            seconds = time.perf_counter() - started
            # Routes by name, not by path: labels that a client chose would grow without bound.
            route = getattr(scope.get("route"), "name", None) or "other"
            method = scope["method"] if scope["method"] in _METHODS else "other"
            self._answers.labels(route, status).inc()
            self._seconds.labels(route).observe(seconds)
            is_routine = status < 400 and (method == "GET" or route.startswith(("search", "report_event")))
            level = logging.DEBUG if is_routine else logging.INFO if status < 500 else logging.ERROR
            _log.log(level, "%s %s %d %.0f ms", method, clean(scope["path"][:200]), status, seconds * 1000)


class _LibraryGauges(Collector):
    def __init__(self, app: FastAPI) -> None:
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        library = self._app.state.library
        yield GaugeMetricFamily("likewise_images", "Images in the library", library.status.read().images)
        lenses = library.lenses.every().items
        for name, meaning, value_of in (
            ("metric_version", "The version that searches use", lambda lens: lens.metric_version),
            ("judgements", "Judged searches", lambda lens: lens.judgements),
            ("clicks", "Click records", lambda lens: lens.clicks),
            ("busy", "1 while a job is pending", lambda lens: lens.status != "ready"),
            ("failed", "1 if the last job failed", lambda lens: lens.error is not None),
        ):
            gauge = GaugeMetricFamily(f"likewise_lens_{name}", meaning, labels=["lens"])
            for lens in lenses:
                gauge.add_metric([lens.name], float(value_of(lens)))
            yield gauge


def monitor(app: FastAPI) -> Callable[[ASGIApp], ASGIApp]:
    """Adds these routes, and returns the middleware that logs and counts requests."""
    app.include_router(router)
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_LibraryGauges(app))
    answers = Counter("likewise_requests", "Requests answered", ["route", "status"], registry=registry)
    seconds = Histogram("likewise_request_seconds", "Time to answer", ["route"], registry=registry)

    @app.get("/metrics", openapi_extra=READ, include_in_schema=False)
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return lambda app: _Recorder(app, answers, seconds)
