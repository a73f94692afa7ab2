"""A nightly sync of an unchanged feed, and a storefront's search with its event, beside a plain search.

    python -m benchmarks.shop [--rows 100000]

The feed is a Shopify export with `--variants` rows and one picture for each product. Its pictures are
generated, and served from loopback with their dates, so that the sync's conditional requests are real.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from PIL import Image

from benchmarks.scale.client import search, timed
from benchmarks.server import LIKEWISE, Server, running_server, watching_memory

_PUBLIC = {"Authorization": "Bearer public"}


def write_shop(folder: Path, rows: int, variants: int, site: str) -> Path:
    rng = np.random.default_rng(0)
    filler = {f"Google Shopping / Custom Label {n}": "" for n in range(30)}
    with (feed := folder / "feed.csv").open("w", newline="") as file:
        for row in range(rows):
            product, variant = divmod(row, variants)
            cells = {"Handle": f"product-{product}", "Option1 Value": f"size {variant}"}
            cells |= {
                "Variant SKU": f"'{row:08}",
                "Variant Price": f"{10 + row % 90}.90",
                "Variant Grams": "200",
            }
            shared = {"Title": f"Product {product}", "Body (HTML)": "<p>Soft, warm and light.</p>" * 12}
            shared |= {"Vendor": "Acme", "Tags": "new, wool", "Published": "true", "Option1 Name": "Size"}
            shared |= {"Image Src": f"{site}/{product}.jpg?v=1"}
            writer = csv.DictWriter(file, [*cells, *shared, *filler])
            if not row:
                writer.writeheader()
            writer.writerow(cells if variant else cells | shared)
            if not variant:
                patches = Image.fromarray(rng.integers(0, 256, (4, 4, 3), dtype=np.uint8))
                patches.resize((32, 32)).save(folder / f"{product}.jpg")
    return feed


@contextmanager
def serving_folder(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-um", "http.server", "0", "--bind", "127.0.0.1", "--directory", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            yield f"http://127.0.0.1:{process.stdout.readline().split()[5]}"
        finally:
            process.terminate()


def report_sync(server: Server, command: list[str], feed: Path) -> None:
    started = time.perf_counter()
    with feed.open(newline="") as file:
        rows = sum(1 for _ in csv.DictReader(file))
    parsing, started, spent = time.perf_counter() - started, time.perf_counter(), list[float]()
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as sync,
        watching_memory(psutil.Process(sync.pid)) as sizes,
    ):
        while sync.poll() is None:
            spent += timed(lambda n: search(server, {"image_id": n}), range(1, 6)).tolist()
            time.sleep(0.1)
        seconds, summary = time.perf_counter() - started, json.loads(sync.communicate()[0])
    print(
        f"{rows:,} unchanged rows, {summary['unchanged']:,} pictures, {summary['downloaded']} downloaded: "
        f"{seconds:.1f} s, {seconds / parsing:.0f}x csv.DictReader; {max(sizes):.0f} MB; "
        f"{len(spent):,} searches meanwhile, median {median(spent):.1f} ms, slowest {max(spent):.0f} ms"
    )


def report_storefront(server: Server) -> None:
    def visit(image_id: int) -> None:
        found = server.call("POST", "/search", json={"image_id": image_id}, headers=_PUBLIC)
        event = {"search_id": found["search_id"], "clicked": [found["items"][2]["id"]]}
        server.call("POST", "/events", json=event, headers=_PUBLIC)

    plain, public = list[float](), list[float]()
    for first in range(1, 501, 50):  # In turn, as the machine's speed drifts.
        plain += timed(lambda n: search(server, {"image_id": n}), range(first, first + 50)).tolist()
        public += timed(visit, range(first, first + 50)).tolist()
    print(
        f"a storefront search with its event: {np.mean(public):.1f} ms, "
        f"{np.mean(public) / np.mean(plain):.2f}x a plain search ({np.mean(plain):.1f} ms)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--variants", type=int, default=4)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, serving_folder(folder := Path(scratch)) as site:
        feed, data = write_shop(folder, arguments.rows, arguments.variants, site), str(folder / "library")
        command, started = [str(LIKEWISE), "sync", str(feed), "--data", data, "--json"], time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"the first sync: {time.perf_counter() - started:.0f} s", flush=True)
        flags = ["--public-key", "public", "--public-rate", "0", "--public-field", "title,price"]
        with running_server("--data", data, *flags) as server:
            server.call("PUT", "/lenses/default", json={"adapt_after": None})
            search(server, {"image_id": 1})
            report_sync(server, command, feed)
            report_storefront(server)


if __name__ == "__main__":
    main()
