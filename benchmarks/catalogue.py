"""Time and peak memory of importing catalogue tables of several shapes, each in a process of its own.

The peer is `csv.DictReader`, which only parses the same table. The library's images are all called
`skuN/front.jpg`, and rows beyond them name no image.

    python -m benchmarks.catalogue [--megabytes 16 64] [--images 100000] [--shapes narrow feed wide]
"""

import argparse
import csv
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.server import watching_memory
from benchmarks.tables import print_header, print_row
from likewise.app.shop.catalogue import CatalogueImport
from likewise.app.shop.schemas import TableOptions
from likewise.storage.db.base import chunks, now
from likewise.storage.db.sqlite import SqliteDatabase
from likewise.storage.records import images

# The headings and the cells beside `file` and `external_id`. One emoji quadruples a string of the whole file.
SHAPES = {
    "narrow": ("group", "a"),
    "feed": ("group,brand,price,text", f'g,Acme,9.90,"😀 Soft, {"warm and light " * 20}"'),
    "wide": (",".join(f"c{n}" for n in range(1990)), "a," * 10 + "," * 1979),
}


def write_table(path: Path, shape: str, size: int) -> None:
    headings, cells = SHAPES[shape]
    with path.open("wb") as file:
        size -= file.write(f"file,external_id,{headings}\n".encode())
        for n in count():
            if (size := size - len(row := f"sku{n}/front.jpg,{n},{cells}\n".encode())) < 0:
                return
            file.write(row)


def fill(path: Path, size: int) -> None:
    facts = ("JPEG", "image/jpeg", 1, 1, 1, True, None, now(), False)
    with closing(SqliteDatabase(path)) as database, database.writing() as tx:
        for some in chunks(range(size)):
            images.add(
                tx, [images.ImageFacts(f"{n:064x}", "front.jpg", f"shop/sku{n}", *facts) for n in some]
            )


def measure(library: Path, table: Path) -> list[str]:
    start = time.process_time()
    with table.open(encoding="utf-8", newline="") as text:
        rows = sum(1 for _ in csv.DictReader(text))
    peer = time.process_time() - start
    with (
        closing(SqliteDatabase(library)) as database,
        table.open("rb") as file,
        watching_memory(psutil.Process()) as sizes,
    ):
        start = time.thread_time()
        summary = CatalogueImport(database).run(file, TableOptions())
        seconds = time.thread_time() - start
    return [
        f"{rows:,}",
        f"{summary.updated:,}",
        f"{seconds:.1f}",
        f"{seconds / peer:.0f}",
        f"{max(sizes):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[16, 64])
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    arguments = parser.parse_args()
    print_header("shape", "MB", "rows", "updated", "CPU seconds", "x the peer", "peak MB")
    for shape in arguments.shapes:
        for megabytes in arguments.megabytes:
            with tempfile.TemporaryDirectory() as folder:
                library, table = Path(folder, "library.db"), Path(folder, "table.csv")
                fill(library, arguments.images)
                write_table(table, shape, megabytes * 10**6)
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    print_row(shape, str(megabytes), *pool.submit(measure, library, table).result())


if __name__ == "__main__":
    main()
