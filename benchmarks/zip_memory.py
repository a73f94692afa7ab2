"""The server's memory while it streams zips of a hundredth, a tenth and all of a library's originals.

Each is a small picture, padded to the given size. They wait in the temporary folder: 2 GB by default.

    python -m benchmarks.zip_memory [--images 10000] [--kilobytes 200]
"""

import argparse
import io
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.server import LIKEWISE, Server, running_server
from benchmarks.tables import print_header, print_row


def write_originals(folder: Path, count: int, size: int) -> None:
    rng = np.random.default_rng(0)
    folder.mkdir()
    for n in range(count):
        Image.fromarray(rng.integers(0, 256, (32, 32, 3), np.uint8)).save(picture := io.BytesIO(), "JPEG")
        (folder / f"{n}.jpg").write_bytes(picture.getvalue() + rng.bytes(max(0, size - picture.tell())))


def measure(server: Server, count: int) -> None:
    """Downloads a zip of the first images, and reads the server's memory at each piece that arrives."""
    before = peak = server.process.memory_info().rss
    size, end, started = 0, b"", time.perf_counter()
    with server.http.stream("POST", "/images/zip", json=set_of(count)) as reply:
        for piece in reply.raise_for_status().iter_bytes():
            size, end = size + len(piece), (end + piece[-22:])[-22:]
            peak = max(peak, server.process.memory_info().rss)
    seconds = time.perf_counter() - started
    # The last 22 bytes of a zip count its files, as far as two bytes can.
    assert end.startswith(b"PK\x05\x06") and int.from_bytes(end[10:12], "little") == min(count, 0xFFFF)
    sizes = (f"{amount / 1e6:,.1f}" for amount in (size, before, peak, peak - before))
    print_row(f"{count:,}", *sizes, f"{seconds:.1f}")


def set_of(count: int) -> dict[str, object]:
    """Names the first images as the page does a selection, or by a filter if they are too many for that."""
    if count <= 10_000:
        return {"ids": list(range(1, count + 1))}
    return {"filter": {"where": {"id": {"$lte": count}}}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--kilobytes", type=int, default=200, help="of each original")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = Path(scratch, "originals"), str(Path(scratch, "library"))
        write_originals(folder, arguments.images, 1000 * arguments.kilobytes)
        subprocess.run([LIKEWISE, "import", folder, "--data", data], check=True)
        # Another process has imported them, so the server has no freed memory that could hide its growth.
        with running_server("--data", data, "--no-jobs") as server:
            server.call("GET", "/images")
            print_header("originals", "zip, MB", "server before, MB", "peak, MB", "growth, MB", "seconds")
            for share in (100, 10, 1):
                measure(server, max(1, arguments.images // share))


if __name__ == "__main__":
    main()
