"""How long a collection takes to ask its next questions, and to decide its members, in a large library.

It uses the libraries of `benchmarks.scale`. Marks are simulated: an image is right if it is of the example's
class. Questions are timed through HTTP, right after the marks, while the members are being sorted.

    python -m benchmarks.scale.collection PATH [PATH ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.scale.library import fill
from benchmarks.scale.stock import stock_of
from benchmarks.server import Server, running_server
from benchmarks.tables import print_header, print_row
from likewise.app.common.settings import Settings

COLLECTIONS, PAGES = 3, 3


def teach(server: Server, example: int) -> tuple[list[float], float, float, int]:
    """Returns the seconds for each page, till it is ready, and for a new threshold; and how many it holds."""
    made = server.call("POST", "/collections", json={"name": f"at {time.time()}", "relevant": [example]})
    path, wanted, asking = (
        f"/collections/{made['id']}",
        server.call("GET", f"/images/{example}")["folder"],
        [],
    )
    try:
        for _ in range(PAGES):
            started = time.perf_counter()
            page = [image["id"] for image in server.call("GET", f"{path}/questions")["items"]]
            asking.append(time.perf_counter() - started)
            right = [i for i in page if server.call("GET", f"/images/{i}")["folder"] == wanted]
            server.call(
                "POST", f"{path}/marks", json={"relevant": right, "irrelevant": [*{*page} - {*right}]}
            )
        sorting, count = _until_ready(server, path), server.call("GET", path)["count"]
        server.call("PATCH", path, json={"threshold": 0.1})
        return asking, sorting, _until_ready(server, path), count
    finally:
        server.call("DELETE", path)


def _until_ready(server: Server, path: str) -> float:
    started = time.perf_counter()
    while (state := server.call("GET", path))["status"] != "ready":
        if state["error"]:
            raise SystemExit(state["error"])
        time.sleep(0.2)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000_000])
    arguments = parser.parse_args()
    stock = stock_of(arguments.folders)
    print_header(
        "images", "questions: median; slowest", "members: slowest", "new threshold: slowest", "members"
    )
    for size in arguments.sizes:
        settings = Settings(stock.library(size))
        fill(settings, stock, size, keep_lens=True)
        with running_server("--data", str(settings.data_dir)) as server:
            server.call("POST", "/search", json={"image_id": 1, "metric_version": 0})  # loads the index
            examples = np.linspace(1, size, COLLECTIONS).astype(int).tolist()
            asking, sorting, again, counts = zip(*(teach(server, i) for i in examples), strict=True)
        print_row(
            f"{size:,}",
            f"{np.median(asking):.2f} s; {np.max(asking):.2f} s",
            f"{max(sorting):.1f} s",
            f"{max(again):.1f} s",
            f"{min(counts):,} to {max(counts):,}",
        )


if __name__ == "__main__":
    main()
