"""Search, adaptation, start and memory at several sizes of library, beside faiss's IndexFlatL2.

A search's cell holds its mean time through HTTP, how many times faster that is than the peer in process, and
recall at 20. A million images take about 10 GB of disk, and stay in the benchmarks' cache for the next run.

    python -m benchmarks.scale PATH [PATH ...]
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.scale.aspects import measure_aspects
from benchmarks.scale.library import fill
from benchmarks.scale.rows import measure, measure_beside, measure_plain, measure_ranges
from benchmarks.scale.stock import stock_of
from benchmarks.tables import print_header, print_row
from likewise.app.common.settings import DATABASE_FILE, Settings
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, OBJECTS_LENS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument(
        "--learners", nargs="*", default=["weights+blend", "bed", "rma"], help="to measure after auto"
    )
    parser.add_argument(
        "--plain", action="store_true", help="only the plain searches, with the lens of the last such run"
    )
    parser.add_argument("--ranges", action="store_true", help="as --plain, but with range filters")
    parser.add_argument("--aspects", action="store_true", help="only one adaptation, and searches by mixes")
    parser.add_argument("--objects", action="store_true", help="with the lens that recognises objects")
    parser.add_argument(
        "--beside",
        nargs=2,
        type=Path,
        metavar=("COMMAND", "LIBRARY"),
        help="race the plain searches of another build, on its own copy of the library; give one size",
    )
    arguments = parser.parse_args()
    descriptors = list(dict.fromkeys([*DEFAULT_DESCRIPTORS, *(OBJECTS_LENS if arguments.objects else ())]))
    stock, table = stock_of(arguments.folders, descriptors), defaultdict[str, list[str]](list)
    for size in arguments.sizes:
        settings = Settings(stock.library(size))
        fill(settings, stock, size, keep_lens=arguments.plain or arguments.ranges)
        data = ["--data", str(settings.data_dir)]
        if arguments.beside:
            rows = measure_beside(data, arguments.beside[0], arguments.beside[1], stock, size)
        elif arguments.aspects:
            rows = measure_aspects(data, stock, size)
        elif arguments.plain:
            rows = measure_plain(settings, data, stock, size)
        elif arguments.ranges:
            rows = measure_ranges(settings, data, stock, size)
        else:
            rows = measure(settings, data, stock, size, arguments.learners)
        for row, cell in rows:
            print(f"{size:,} images, {row}: {cell}", file=sys.stderr, flush=True)
            table[row].append(cell)
        table["database, for each image"].append(
            f"{(settings.data_dir / DATABASE_FILE).stat().st_size / size / 1000:.1f} kB"
        )
    print_header("", *(f"{size:,} images" for size in arguments.sizes))
    for row, cells in table.items():
        print_row(row, *cells)


if __name__ == "__main__":
    main()
