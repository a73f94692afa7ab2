"""Measures how long another write waits while thousands of images are trashed, restored, merged or erased."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scale.library import fill
from benchmarks.scale.stock import Stock
from benchmarks.server import Server, running_server
from benchmarks.tables import print_header, print_row
from likewise.app.common.settings import Settings
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS

_MERGED = 1_000
_TAGGING = {"ids": [1], "add": ["busy"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000)
    count = parser.parse_args().images
    rng, ids = np.random.default_rng(0), list(range(2, count + 2))
    raw = {name: rng.random((100, DESCRIPTORS[name].size), np.float32) for name in DEFAULT_DESCRIPTORS}
    changes: list[tuple[str, str, str, Any]] = [
        (f"trash {count:,}", "POST", "/trash", {"ids": ids}),
        (f"restore {count:,}", "POST", "/trash/restore", {"ids": ids}),
        (
            f"merge {min(count, _MERGED):,}",
            "POST",
            "/duplicates/merge",
            {"keep": 1, "remove": ids[:_MERGED]},
        ),
        ("undo that", "POST", "/trash/restore", {"ids": ids[:_MERGED]}),
        (f"trash {count:,} again", "POST", "/trash", {"ids": ids}),
        ("empty the trash", "DELETE", "/trash", None),
    ]
    with tempfile.TemporaryDirectory() as data:
        fill(Settings(Path(data)), Stock(raw, np.full(100, "stock"), []), count + 1)
        with running_server("--data", data) as server:
            server.call("POST", "/images/tag", json=_TAGGING)  # A route's first request prepares it.
            print_header("change", "takes", "other writes meanwhile", "the slowest of them")
            for name, *request in changes:
                seconds, waits = _beside_other_writes(server, *request)
                print_row(name, f"{seconds:.1f} s", str(len(waits)), f"{max(waits):.2f} s")


def _beside_other_writes(server: Server, method: str, path: str, body: Any) -> tuple[float, list[float]]:
    """Returns the seconds that a request takes, and those of each tagging that is sent meanwhile."""
    waits, began = list[float](), time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        change = pool.submit(server.call, method, path, json=body)
        while not (waits and change.done()):
            asked = time.perf_counter()
            server.call("POST", "/images/tag", json=_TAGGING)
            waits.append(time.perf_counter() - asked)
            time.sleep(0.05)
        change.result()
    return time.perf_counter() - began, waits


if __name__ == "__main__":
    main()
