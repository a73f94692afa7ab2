"""What the benchmark does to a server, and how long that takes."""

import http.client
import json
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.server import Server
from likewise.learning.types import Doubles

Body = dict[str, Any]
Item = TypeVar("Item")


def timed(work: Callable[[Item], object], items: Iterable[Item]) -> Doubles:
    """Milliseconds for each."""
    spent = []
    for item in items:
        started = time.perf_counter()
        work(item)
        spent.append(time.perf_counter() - started)
    return np.multiply(spent, 1000, dtype=np.float64)


def search(server: Server, body: Body) -> list[int]:
    return [hit["id"] for hit in server.call("POST", "/search", json=body)["items"]]


def register(server: Server, picture: Path) -> str:
    return str(server.call("POST", "/search/upload", files={"file": picture.read_bytes()})["query_id"])


def marks(server: Server, body: Body, wanted_class: str) -> Body:
    """Simulated: a result is right if it is of the query's class."""
    shown = search(server, body)
    relevant = [i for i in shown if server.call("GET", f"/images/{i}")["folder"] == wanted_class]
    return {"relevant": relevant, "irrelevant": [i for i in shown if i not in relevant]}


def teach(server: Server, size: int, searches: int) -> None:
    server.call("PUT", "/lenses/default", json={"adapt_after": None, "learner": "auto"})
    for image_id in np.linspace(1, size, searches).astype(int).tolist():
        query = {"image_id": image_id}
        server.call(
            "POST",
            "/feedback",
            json=query | marks(server, query, server.call("GET", f"/images/{image_id}")["folder"]),
        )


def adapt(server: Server, learner: str, meanwhile: Sequence[Body]) -> tuple[float, Doubles]:
    """The seconds until searches use the result, and the milliseconds of one client's searches till then."""
    before = server.call("PUT", "/lenses/default", json={"learner": learner})["metric_version"]
    job = f"/jobs/{server.call('POST', '/lenses/default/adapt')['job_id']}"
    started, spent = time.perf_counter(), []
    while (state := server.call("GET", job))["state"] in ("queued", "running"):
        spent.append(timed(lambda body: search(server, body), meanwhile[:50]))
    if server.call("POST", "/search", json=meanwhile[0])["metric_version"] == before:
        raise SystemExit(f"{learner} learned nothing. {state['error'] or ''}")
    return time.perf_counter() - started, np.concatenate(spent)


def prepare(server: Server, size: int, pictures: Sequence[Path]) -> list[Body]:
    """Adapts the lens unless an earlier run has, loads its index, and returns a search for each picture."""
    if not server.call("GET", "/lenses/default")["metric_version"]:
        teach(server, size, 200)
        adapt(server, "auto", [{"image_id": 1}])
    for image_id in range(1, 21):
        search(server, {"image_id": image_id})
    return [{"query_id": register(server, picture)} for picture in pictures]


def under_load(server: Server, bodies: Sequence[Body], clients: int, seconds: float) -> Doubles:
    """The milliseconds of all requests. These clients are lean, since they share the server's cores."""
    url, deadline = server.http.base_url, time.perf_counter() + seconds

    def client(number: int) -> Doubles:
        connection = http.client.HTTPConnection(url.host, url.port)

        def ask(body: Body) -> None:
            connection.request(
                "POST", "/api/v1/search", json.dumps(body).encode(), {"Content-Type": "application/json"}
            )
            with connection.getresponse() as reply:
                assert reply.status == 200, reply.read()
                reply.read()

        own = cycle(bodies[number::clients])
        return timed(ask, (next(own) for _ in iter(lambda: time.perf_counter() < deadline, False)))

    with ThreadPoolExecutor(clients) as pool:
        return np.concatenate(list(pool.map(client, range(clients))))
