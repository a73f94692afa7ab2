"""How often the original of an altered copy is among the first three answers, and how long that takes.

    pip install imagehash pdqhash
    python -m benchmarks.originals SET... [--sizes 10000 100000] [--data DIR]

The first class of each set stays outside, as strangers. Of the other photos, every second is searched for,
and the rest are also cut up into the mosaics that fill the library.
"""

import argparse
import hashlib
import io
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median

import numpy as np
import sqlalchemy as sa

from benchmarks.descriptions import pictures_in_class_folders
from benchmarks.originals.hashes import Hashes
from benchmarks.originals.library import add_mosaics, add_photos
from benchmarks.originals.pictures import ALTERATIONS, jpeg, read
from benchmarks.tables import print_header, print_row
from likewise.app.common.settings import Settings
from likewise.app.copies.originals_index import OriginalsIndex
from likewise.app.library import Library, open_library
from likewise.storage.records import images

Finder = Callable[[bytes], list[int]]
_EACH = 30


def rates(find: Finder, photos: Sequence[Path], ids: dict[Path, int]) -> tuple[dict[str, float], float]:
    """Gives the share found of each alteration, and the median time of a query."""
    rng, found, seconds = np.random.default_rng(0), {}, []
    for name, alter in ALTERATIONS.items():
        hits = []
        for path in (photos[n] for n in rng.choice(len(photos), _EACH, replace=False)):
            copy, started = jpeg(alter(read(path), rng)), time.perf_counter()
            hits.append(ids[path] in find(copy)[:3])
            seconds.append(time.perf_counter() - started)
        found[name] = fmean(hits)
    return found, median(seconds)


def measure(library: Library, wanted: Sequence[Path], strangers: Sequence[Path]) -> None:
    def find(content: bytes) -> list[int]:
        return [match.id for match in library.originals.find(io.BytesIO(content)).items]

    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in wanted}
    with library.stores.database.reading() as tx:
        known, every = images.ids_by_hash(tx, digests.values()), images.all_ids(tx)
        pages = tx.scalar(sa.text("SELECT SUM(pgsize) FROM dbstat WHERE name LIKE '%local_features%'"))
    ids = {path: known[digest] for path, digest in digests.items()}
    peers = Hashes((image_id, library.files.thumbnail(image_id)[1]) for image_id in every)
    current = OriginalsIndex(library.files).current()
    assert current
    rng, alterations = np.random.default_rng(0), list(ALTERATIONS.values())
    copies = (jpeg(alterations[n % len(alterations)](read(path), rng)) for n, path in enumerate(strangers))
    false = sum(bool(find(copy)) for copy in copies)
    held = sum(column.nbytes for segment in current[1].index.segments for column in vars(segment).values())
    sizes = f"{pages / len(every) / 1e3:.1f} + {held / len(every) / 1e3:.1f} kB"
    for name, finder, *rest in (
        ("likewise", find, f"{false} of {len(strangers)}", sizes),
        ("pHash", peers.by_phash, "", "8 B"),
        ("PDQ", peers.by_pdq, "", "32 B"),
    ):
        found, seconds = rates(finder, wanted, ids)
        worst = min(found, key=found.__getitem__)
        shares = f"{fmean(found.values()):.3f}", f"{found[worst]:.2f} ({worst})"
        print_row(f"{len(every):,}", name, *shares, f"{1e3 * seconds:.1f} ms", *rest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--data", type=Path, help="keeps the library, so that a later run can go on")
    options = parser.parse_args()
    photos, strangers = list[Path](), list[Path]()
    for paths in map(pictures_in_class_folders, options.sets):
        for path in paths:
            (strangers if path.parent == paths[0].parent else photos).append(path)
    with tempfile.TemporaryDirectory() as scratch:
        if not (data := options.data or Path(scratch, "library")).exists():
            add_photos(data, photos)
        print_header("images", "method", "found", "least", "query", "strangers matched", "index an image")
        for size in options.sizes:
            with open_library(Settings(data, decoders=1)) as library:
                add_mosaics(library, photos[1::2], size)
                measure(library, photos[::2], strangers)


if __name__ == "__main__":
    main()
