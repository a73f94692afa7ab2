"""The rows for searches by mixes of aspects, each beside plain searches of the same queries."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, permutations

import numpy as np

from benchmarks.scale import client
from benchmarks.scale.client import Body, search, timed
from benchmarks.scale.rows import Row
from benchmarks.scale.stock import Stock
from benchmarks.server import Server, running_server

_QUERIES, _TURN = 60, 20


def measure_aspects(arguments: Sequence[str], stock: Stock, size: int) -> Iterator[Row]:
    with running_server(*arguments) as server:
        plain: list[Body] = [{"query_id": client.register(server, path)} for path in stock.queries(_QUERIES)]
        client.teach(server, size, 200)
        for learner in ("auto", "rca"):  # If the pages were all right, `auto` builds no index.
            seconds, has_learned = _adapt(server, learner)
            yield (
                f"adaptation by `{learner}`",
                f"{seconds:.0f} s" + ("" if has_learned else ", learning nothing"),
            )
            if has_learned:
                break
        yield "plain search", f"{timed(partial(search, server), plain * 3)[_QUERIES:].mean():.1f} ms"
        for mix in _mixes(list(server.call("GET", "/lenses/default")["aspects"])):
            name = " + ".join(f"{weight} {name}" if weight > 1 else name for name, weight in mix.items())
            yield f"search by {name}", _beside(server, [body | {"aspects": mix} for body in plain], plain)


def _adapt(server: Server, learner: str) -> tuple[float, bool]:
    """Gives the seconds until an idle server uses the result, and whether that is a learned version."""
    server.call("PUT", "/lenses/default", json={"learner": learner})
    started, job = time.perf_counter(), server.call("POST", "/lenses/default/adapt")["job_id"]
    while (state := server.call("GET", f"/jobs/{job}"))["state"] in ("queued", "running"):
        time.sleep(0.2)
    if state["error"]:
        raise SystemExit(state["error"])
    return time.perf_counter() - started, server.call("GET", "/lenses/default")["metric_version"] > 0


def _mixes(aspects: Sequence[str]) -> list[dict[str, int]]:
    """Each aspect alone, even pairs, pairs that lie between the index's trial mixes, and all together."""
    mixes = [dict.fromkeys(some, 1) for count in (1, 2) for some in combinations(aspects, count)]
    mixes += [{first: 7, second: 1} for first, second in permutations(aspects, 2)][:: len(aspects) - 1]
    return mixes + ([dict.fromkeys(aspects, 1)] if len(aspects) > 2 else [])


def _beside(server: Server, mixed: Sequence[Body], plain: Sequence[Body]) -> str:
    """Gives the mean time, that as a multiple of a plain search's, and the recall at 20."""
    truths = [search(server, body | {"exact": True}) for body in mixed]
    recall = np.mean(
        [np.isin(truth, search(server, body)) for truth, body in zip(truths, mixed, strict=True)]
    )
    turns = [
        [timed(partial(search, server), bodies[start : start + _TURN]) for bodies in (mixed, plain)]
        for start in range(0, len(mixed), _TURN)
    ]
    ours, usual = np.mean(turns, axis=(0, 2))
    return f"{ours:.1f} ms, {ours / usual:.2f}× plain, recall {recall:.3f}"
