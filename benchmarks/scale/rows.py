"""The rows of the table, for one library."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.scale import client
from benchmarks.scale.client import Body, search, timed
from benchmarks.scale.library import DAYS, HIGHEST_PRICE, TAGS
from benchmarks.scale.peer import K, Peer
from benchmarks.scale.stock import Stock, class_of
from benchmarks.server import Server, resident_megabytes, running_server, watching_memory
from likewise.app.common.settings import Settings
from likewise.storage.db.base import now

Row = tuple[str, str]

_QUERIES = 200
_SLOW_QUERIES = 20  # whose truth takes a scan by the server
_TURN = 20
_LOAD_SECONDS = 8
_RANGE_SHARES = (0.001, 0.01, 0.05, 0.1, 0.5)  # At 5%, the nearest candidates just fail to hold enough.


def measure(
    settings: Settings, arguments: Sequence[str], stock: Stock, size: int, learners: Sequence[str]
) -> Iterator[Row]:
    pictures = stock.queries(_QUERIES)
    with running_server(*arguments) as server:
        public_ids = [client.register(server, picture) for picture in pictures]
        plain: list[Body] = [{"query_id": public_id} for public_id in public_ids]
        client.teach(server, size, 200)
        # Only here, where it peaks: watching takes time from the client.
        with watching_memory(server.process, with_files=False) as memory:
            seconds, meanwhile = client.adapt(server, "auto", plain)
        peer = Peer(settings, public_ids)
        race = partial(_race, server, peer)
        yield from _plain_races(server, peer, plain)
        marked = [
            body | client.marks(server, body, class_of(p))
            for body, p in zip(plain[::5], pictures[::5], strict=True)
        ]
        yield "search with 20 marks", race([b | {"exclude": b["relevant"] + b["irrelevant"]} for b in marked])
        for tag in TAGS:
            yield f"search among a random {tag}", race([body | {"filter": {"tag": [tag]}} for body in plain])
        folder = class_of(pictures[0]).partition("/")[0]
        yield "search within one of the sets", race([body | {"filter": {"folder": folder}} for body in plain])
        yield from _range_races(server, peer, plain)
        slowdown = np.percentile(meanwhile, 95) / np.percentile(timed(partial(search, server), plain * 3), 95)
        recipe = server.call("GET", "/lenses/default")["recipe"]
        yield (
            "adaptation by `auto`; p95 of searches meanwhile",
            f"{seconds:.0f} s (`{recipe}`); {slowdown:.1f}× the usual",
        )
        spent = client.under_load(server, plain, 16, _LOAD_SECONDS)
        percentiles = " / ".join(f"{value:.0f}" for value in np.percentile(spent, [50, 95, 99]))
        yield "16 clients: rate; p50 / p95 / p99", f"{len(spent) / _LOAD_SECONDS:.0f}/s; {percentiles} ms"
        yield from _writes_and_pages(server, size, plain[0])
        memory.append(resident_megabytes(server.process, with_files=False))
    yield "peak memory of all processes", f"{max(memory):.0f} MB"
    started = time.perf_counter()
    with running_server(*arguments) as server:
        search(server, plain[0])
        yield "start, until the first answer", f"{time.perf_counter() - started:.1f} s"
        for learner in learners:
            yield f"adaptation by `{learner}`", f"{client.adapt(server, learner, plain)[0]:.0f} s"
            yield f"search under `{learner}`", _race(server, Peer(settings, public_ids), plain)


def measure_plain(settings: Settings, arguments: Sequence[str], stock: Stock, size: int) -> Iterator[Row]:
    with running_server(*arguments) as server:
        plain = client.prepare(server, size, stock.queries(_QUERIES))
        yield from _plain_races(server, Peer(settings, [body["query_id"] for body in plain]), plain)


def measure_ranges(settings: Settings, arguments: Sequence[str], stock: Stock, size: int) -> Iterator[Row]:
    with running_server(*arguments) as server:
        plain = client.prepare(server, size, stock.queries(_QUERIES))
        yield from _range_races(server, Peer(settings, [body["query_id"] for body in plain]), plain)


def measure_beside(
    arguments: Sequence[str], other: Path, other_library: Path, stock: Stock, size: int
) -> Iterator[Row]:
    """Times the plain searches of this build and of an `other`, in turns."""
    with (
        running_server(*arguments) as ours,
        running_server("--data", str(other_library), likewise=other) as theirs,
    ):
        servers = ours, theirs
        if (count := theirs.call("GET", "/library")["images"]) != size:
            raise SystemExit(f"The other library has {count:,} images, and this one {size:,}.")
        outside = [client.prepare(server, size, stock.queries(_QUERIES)) for server in servers]
        inside: list[Body] = [{"image_id": i} for i in np.linspace(1, size, _QUERIES).astype(int).tolist()]
        for row, bodies in (("beside the other build", outside), ("the same, by an image", [inside] * 2)):
            sides = list(zip(servers, bodies, strict=True))
            turns = [
                [timed(partial(search, server), own[start : start + _TURN]) for server, own in sides]
                for start in range(0, _QUERIES, _TURN)
            ]
            mine, others = np.mean(turns, axis=(0, 2))
            yield row, f"{mine:.1f} ms against {others:.1f} ms, {others / mine:.2f}×"


def _plain_races(server: Server, peer: Peer, plain: Sequence[Body]) -> Iterator[Row]:
    yield "search under `auto`'s metric", _race(server, peer, plain, peer.nearest)
    ids = [search(server, body)[0] for body in plain]
    inside: list[Body] = [{"image_id": image_id} for image_id in ids]
    yield "the same, by a library image", _race(server, peer, inside, lambda n: peer.nearest_to_image(ids[n]))


def _range_races(server: Server, peer: Peer, plain: Sequence[Body]) -> Iterator[Row]:
    """Each search has a range of its own, so that no cache answers it. The peer filters nothing."""
    rng, today = np.random.default_rng(0), now()

    def prices(start: float, end: float) -> Body:
        return {"metadata.price": {"$gte": HIGHEST_PRICE * start, "$lt": HIGHEST_PRICE * end}}

    def dates(start: float, end: float) -> Body:
        first, last = ((today - timedelta(days=DAYS * (1 - part))).isoformat() for part in (start, end))
        return {"date": {"$gte": first, "$lt": last}}

    for name, within in (("prices", prices), ("dates", dates)):
        for share in _RANGE_SHARES:
            starts = rng.uniform(0, 1 - share, len(plain)).tolist()
            bodies = [
                b | {"filter": {"where": within(s, s + share)}} for b, s in zip(plain, starts, strict=True)
            ]
            yield f"search in a range of {100 * share:g}% of the {name}", _race(server, peer, bodies)


def _race(
    server: Server, peer: Peer, bodies: Sequence[Body], truth: Callable[[int], list[int]] | None = None
) -> str:
    """Mean times. The two take turns, so that both meet the same disturbances."""
    ours, theirs, found = [], [], list[list[int]]()
    for start in range(0, len(bodies), _TURN):
        ours.append(timed(lambda body: found.append(search(server, body)), bodies[start : start + _TURN]))
        theirs.append(peer.times(range(start, min(start + _TURN, len(bodies)))))
        time.sleep(0.1)  # The peer's threads spin for a while after their work.
    checked = range(0, len(bodies), 1 if truth else len(bodies) // _SLOW_QUERIES)
    expected = [truth(n) if truth else search(server, bodies[n] | {"exact": True}) for n in checked]
    recall = sum(len({*found[n]} & {*ids}) for n, ids in zip(checked, expected, strict=True)) / sum(
        map(len, expected)
    )
    short = (body for body, ids in zip(bodies, found, strict=True) if len(ids) < K)
    if any(len(search(server, body)) < len(search(server, body | {"exact": True})) for body in short):
        raise SystemExit(f"A search gave fewer than {K} results, though more images pass.")
    mean = np.concatenate(ours).mean()
    return f"{mean:.1f} ms, {np.concatenate(theirs).mean() / mean:.2f}×, recall {recall:.3f}"


def _writes_and_pages(server: Server, size: int, query: Body) -> Iterator[Row]:
    spent = []
    for seed in np.random.default_rng().integers(2**32, size=15):
        file = io.BytesIO()
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (64, 64, 3), np.uint8)).save(
            file, "JPEG"
        )
        started = time.perf_counter()
        [item] = server.call("POST", "/images", files={"files": ("new.jpg", file.getvalue())})["items"]
        uploaded = time.perf_counter()
        search(server, query)
        searched = time.perf_counter()
        server.call("DELETE", f"/images/{item['id']}")
        spent.append(1000 * np.diff([started, uploaded, searched, time.perf_counter()]))
    yield (
        "upload / the next search / delete",
        " / ".join(f"{value:.1f}" for value in np.median(spent, axis=0)) + " ms",
    )

    def page(offset: int) -> None:
        server.call("GET", "/images", params={"sort": "date", "limit": 200, "offset": offset})

    starts = ([0] * 30, np.random.default_rng(0).integers(size // 2, size, 30).tolist())
    first, deep = (timed(page, offsets).mean() for offsets in starts)
    yield "the grid's first page / a random deep one", f"{first:.1f} / {deep:.1f} ms"
