"""The time and memory of loading supplied vectors, and a search through `Library` beside one through HTTP.

    python -m benchmarks.supplied_vectors [--images 1000000] [--searches 500]

The images are rows without pictures. Their 384 numbers lie around 1,000 random centres.
"""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

import likewise
from benchmarks.import_memory import peak_megabytes
from benchmarks.server import LIKEWISE, running_server
from likewise.app.common.settings import Settings
from likewise.app.library import open_library
from likewise.storage.db.base import chunks, now
from likewise.storage.records import images

_SIZE, _BATCH = 384, 10_000


def prepare(folder: Path, count: int) -> None:
    """Makes the library, whose lens waits for other vectors, and the two files to load."""
    rng = np.random.default_rng(0)
    with likewise.Library(folder / "library") as empty:
        empty.add_vectors("other", [], np.empty((0, 2)))
        empty.set_lens("default", descriptors=["other"])
    centres = rng.normal(size=(1000, _SIZE))
    matrix = np.lib.format.open_memmap(folder / "mine.npy", "w+", np.float32, (count, _SIZE))
    file = "", "JPEG", "image/jpeg", 800, 600, 90_000, False, None, now(), False
    with open_library(Settings(folder / "library", decoders=1)) as library:
        for rows in chunks(range(count), _BATCH):
            matrix[rows] = rng.normal(rng.choice(centres, len(rows)))
            with library.stores.database.writing() as tx:
                images.add(tx, [images.ImageFacts(f"{n:064x}", f"{n}.jpg", *file) for n in rows])
    matrix.flush()
    (folder / "mine.rows.csv").write_text("\n".join(["id", *map(str, range(1, count + 1))]))


def plain_insert(folder: Path) -> float:
    """Times the peer: the same vectors, into a bare SQLite table."""
    started = time.perf_counter()
    with closing(sqlite3.connect(folder / "plain.db")) as database, database:
        database.execute("CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB)")
        rows = (row.tobytes() for row in np.load(folder / "mine.npy", "r"))
        database.executemany("INSERT INTO vectors VALUES (?, ?)", enumerate(rows))
    return time.perf_counter() - started


def race(data: Path, count: int, searches: int) -> None:
    with (
        running_server("--data", str(data)) as server,
        likewise.Client(str(server.http.base_url)) as client,
        likewise.Library(data) as library,
    ):
        seconds = list[float](), list[float]()
        for number, image_id in enumerate(np.random.default_rng(0).integers(1, count, 2 * searches).tolist()):
            started = time.perf_counter()
            (library, client)[number % 2].search(image_id)
            seconds[number % 2].append(time.perf_counter() - started)
    local, remote = (1e3 * median(times) for times in seconds)
    print(f"a search: Library {local:.2f} ms, Client {remote:.2f} ms, ratio {local / remote:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--searches", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        prepare(folder := Path(scratch), options.images)
        plain = plain_insert(folder)
        for step, command in (
            ("loading", ["descriptor", "load", "mine", str(folder / "mine.npy")]),
            ("building a lens", ["lens", "set", "default", "--descriptors", "mine"]),
        ):
            started = time.perf_counter()
            peak, _ = peak_megabytes([LIKEWISE, *command, "--data", folder / "library"])
            took = time.perf_counter() - started
            print(
                f"{step}: {took:.0f} s, {took / plain:.1f} times a plain insert; {peak:,.0f} MB", flush=True
            )
        if options.searches:
            race(folder / "library", options.images, options.searches)


if __name__ == "__main__":
    main()
