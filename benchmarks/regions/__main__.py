"""Searches for a thing inside pictures: what they find, and what they cost.

A SET is a folder with `pictures/` and `boxes.csv`, with the columns file, label, left, top, right, bottom.
SHELF has a packshot of each product in `catalogue/`, and photos of it in `ask/NAME/` and `teach/NAME/`.

    python -m benchmarks.regions marks SET [SET ...] [--verified]
    python -m benchmarks.regions collections SET [SET ...]
    python -m benchmarks.regions packshots SHELF SET [--verified]
    python -m benchmarks.regions cost SET
    python -m benchmarks.regions scale SET [SET ...] --classes FOLDER [FOLDER ...]
"""

import argparse
from pathlib import Path

from benchmarks.regions import cost, packshots, quality, scale
from benchmarks.regions.boxed_set import BoxedSet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["marks", "collections", "packshots", "cost", "scale"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--verified", action="store_true", help="with the index of originals")
    parser.add_argument("--classes", nargs="+", type=Path, help="folders of class folders, for the lens")
    parser.add_argument("--size", type=int, default=100_000, help="of the library, for `scale`")
    arguments = parser.parse_args()
    shelf = arguments.folders.pop(0) if arguments.what == "packshots" else None
    if not (sets := list(map(BoxedSet.read, arguments.folders))):
        parser.error("give a SET after the SHELF")
    if shelf:
        packshots.measure(shelf, sets[0], verified=arguments.verified)
    elif arguments.what == "marks":
        quality.measure_marks(sets, verified=arguments.verified)
    elif arguments.what == "collections":
        quality.measure_collections(sets)
    elif arguments.what == "cost":
        cost.measure(sets[0].pictures)
    elif arguments.classes:
        scale.measure([path for one in sets for path in one.pictures], arguments.classes, arguments.size)
    else:
        parser.error("scale needs --classes")


if __name__ == "__main__":
    main()
