"""The time and memory of gathering a lens's clicks for its learner, and of storing one, as they pile up.

The records are random: 20 results each, and a click in two of three.

    python -m benchmarks.clicks [RECORDS ...]
"""

import argparse
import io
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.tables import print_header, print_row
from likewise.app.common.lookups import lens_named
from likewise.app.common.settings import Settings
from likewise.app.feedback.schemas import FeedbackBody
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses import training_data
from likewise.app.lenses.scheduling import fingerprints_of
from likewise.app.lenses.schemas import LensBody
from likewise.app.library import Library, open_library
from likewise.storage.db import tables
from likewise.storage.db.base import now
from likewise.storage.records import clicks, feedback, lenses
from likewise.storage.records.feedback import Marks

IMAGES = 200
POSTS = 100
_LAST_PILED_ID = 10**9


def stock(services: Library, rng: np.random.Generator) -> None:
    services.lenses.put("default", LensBody(descriptors=["histogram"], adapt_after=10**9))
    files = [io.BytesIO() for _ in range(IMAGES)]
    for file in files:
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(file, "PNG")
        file.seek(0)
    services.uploads.add([Upload(f"{n}.png", file) for n, file in enumerate(files)])
    with services.stores.database.writing() as tx:  # Posts get later ids than the piled records.
        feedback.add(tx, lens_named(tx, "default").id, (1, None), Marks([], []), 0, given_id=_LAST_PILED_ID)


def pile_up(services: Library, start: int, end: int, rng: np.random.Generator) -> None:
    """Writes records straight into the table, which is far quicker than posting them."""
    with services.stores.database.writing() as tx:
        lens = lens_named(tx, "default")
        common = {"lens_id": lens.id, "chosen": [], "revision": 0, "updated_at": now()}
        for first in range(start, end, 10_000):
            pages = rng.integers(1, IMAGES + 1, size=(min(10_000, end - first), 21)).tolist()
            rows = [
                {
                    "id": n,
                    "image_id": query,
                    "shown": shown,
                    "clicked": shown[: n % 3],
                    "has_click": n % 3 > 0,
                }
                for n, (query, *shown) in enumerate(pages, first + 1)
            ]
            tx.execute(tables.clicks.insert(), [common | row for row in rows])
        lenses.update(tx, lens.id, clicks=lens.clicks + end - start)


def gather(services: Library) -> int:
    with services.stores.database.reading() as tx:
        sample, _ = training_data.sample_for(tx, lens := lens_named(tx, "default"))
        projection = training_data.fit_projection(tx, sample, fingerprints := fingerprints_of(tx, lens))
        said = training_data.read_feedback(tx, lens.id)
        return len(training_data.gather(tx, sample, fingerprints, projection, said).clicks)


def measure(services: Library) -> tuple[int, list[float]]:
    """Returns the records gathered; and gathering's CPU seconds and peak MB, and a post's CPU ms."""
    tracemalloc.start()
    gather(services)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    gathered = gather(services)
    middle = time.process_time()
    for _ in range(POSTS):
        services.judgements.record(FeedbackBody(image_id=1, shown=list(range(2, 22)), clicked=[3]))
    return gathered, [middle - start, peak / 1e6, (time.process_time() - middle) * 1000 / POSTS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=int, nargs="*", default=[10_000, clicks.MOST_KEPT])
    sizes, rng = sorted(parser.parse_args().records), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, open_library(Settings(Path(scratch))) as services:
        stock(services, rng)
        gather(services)  # pays for the imports
        print_header("records", "gathered", "CPU s to gather", "peak MB", "CPU ms a post")
        first = None
        for start, end in zip([0, *sizes], sizes, strict=False):
            pile_up(services, start, end, rng)
            gathered, figures = measure(services)
            first = first or figures
            cells = (f"{own:.2f} ({own / base:.1f}×)" for own, base in zip(figures, first, strict=True))
            print_row(f"{end:,}", f"{gathered:,}", *cells)


if __name__ == "__main__":
    main()
