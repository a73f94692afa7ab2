"""The rows of the table, for one library."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.scale import client
from benchmarks.scale.client import Body, search, timed
from benchmarks.scale.library import TAGS
from benchmarks.scale.peer import K, Peer
from benchmarks.scale.stock import Stock, class_of
from benchmarks.server import Server, resident_megabytes, running_server, watching_memory
from likewise.app.settings import Settings

Row = tuple[str, str]

_QUERIES = 200
_SLOW_QUERIES = 20  # whose truth takes a scan by the server
_TURN = 20
_LOAD_SECONDS = 8


def measure(
    settings: Settings, arguments: Sequence[str], stock: Stock, size: int, learners: Sequence[str]
) -> Iterator[Row]:
    pictures = [stock.held_out[n] for n in np.linspace(0, len(stock.held_out) - 1, _QUERIES).astype(int)]
    with running_server(*arguments) as server:
        public_ids = [client.register(server, picture) for picture in pictures]
        plain: list[Body] = [{"query_id": public_id} for public_id in public_ids]
        client.teach(server, size, 200)
        # Only here, where it peaks: watching takes time from the client.
        with watching_memory(server.process, with_files=False) as memory:
            seconds, meanwhile = client.adapt(server, "auto", plain)
        peer = Peer(settings, public_ids)
        race = partial(_race, server, peer)
        yield "search under `auto`'s metric", race(plain, truth=peer.nearest)
        yield "the same, by a library image", race([{"image_id": search(server, body)[0]} for body in plain])
        marked = [
            body | client.marks(server, body, class_of(p))
            for body, p in zip(plain[::5], pictures[::5], strict=True)
        ]
        yield "search with 20 marks", race([b | {"exclude": b["relevant"] + b["irrelevant"]} for b in marked])
        for tag in TAGS:
            yield f"search among a random {tag}", race([body | {"filter": {"tag": [tag]}} for body in plain])
        folder = class_of(pictures[0]).partition("/")[0]
        yield "search within one of the sets", race([body | {"filter": {"folder": folder}} for body in plain])
        slowdown = np.percentile(meanwhile, 95) / np.percentile(timed(partial(search, server), plain * 3), 95)
        recipe = server.call("GET", "/lenses/default")["recipe"]
        yield (
            "adaptation by `auto`; p95 of searches meanwhile",
            f"{seconds:.0f} s (`{recipe}`); {slowdown:.1f}× the usual",
        )
        spent = client.under_load(server, plain, 16, _LOAD_SECONDS)
        percentiles = " / ".join(f"{value:.0f}" for value in np.percentile(spent, [50, 95, 99]))
        yield "16 clients: rate; p50 / p95 / p99", f"{len(spent) / _LOAD_SECONDS:.0f}/s; {percentiles} ms"
        yield from _upkeep(server, size, plain[0])
        memory.append(resident_megabytes(server.process, with_files=False))
    yield "peak memory of all processes", f"{max(memory):.0f} MB"
    started = time.perf_counter()
    with running_server(*arguments) as server:
        search(server, plain[0])
        yield "start, until the first answer", f"{time.perf_counter() - started:.1f} s"
        for learner in learners:
            yield f"adaptation by `{learner}`", f"{client.adapt(server, learner, plain)[0]:.0f} s"
            yield f"search under `{learner}`", _race(server, Peer(settings, public_ids), plain)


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
    if any(len(ids) < max(map(len, expected)) for ids in found):
        raise SystemExit(f"A search gave fewer than {K} results, though more images pass.")
    mean = np.concatenate(ours).mean()
    return f"{mean:.1f} ms, {np.concatenate(theirs).mean() / mean:.2f}×, recall {recall:.3f}"


def _upkeep(server: Server, size: int, query: Body) -> Iterator[Row]:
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
