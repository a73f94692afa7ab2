"""Fills a library through the storage layer, as an import does once it has described the files."""

from datetime import timedelta

import numpy as np

from benchmarks.scale.stock import Stock
from likewise.app.cli.console import counting
from likewise.app.common.settings import Settings
from likewise.app.ingest.arrivals import Arrival, admit
from likewise.app.lenses.scheduling import schedule_builds
from likewise.app.library import Library, open_library
from likewise.features.descriptors.registry import DESCRIPTORS, OBJECTS_LENS
from likewise.features.duplicates.candidates import MINIATURE_BYTES, Sketch
from likewise.storage.db.base import chunks, now
from likewise.storage.records import catalogue, images, tags
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.images import ImageFacts
from likewise.storage.records.vectors import as_stored

TAGS = {"0.1%": 0.001, "10%": 0.1, "90%": 0.9}
DAYS, HIGHEST_PRICE = 7_000, 1_000
_BATCH = 5_000


def fill(settings: Settings, stock: Stock, size: int, *, keep_lens: bool = False) -> None:
    """Adds images, going on where an earlier run stopped. Folders are classes; tags and prices are random."""
    with open_library(settings) as library, counting("Filling", "images") as progress:
        if stock.raw.keys() >= set(OBJECTS_LENS):
            library.objects.turn_on()
        for start in range(library.images.census().images, size, _BATCH):
            rng = np.random.default_rng(start)
            classes, raw = stock.mixed(min(_BATCH, size - start), rng)
            by_key = {DESCRIPTORS[name].fingerprint: as_stored(vectors) for name, vectors in raw.items()}
            arrivals = [
                Arrival(
                    _facts(folder, rng),
                    Sketch(int(rng.integers(2**63)), bytes(MINIATURE_BYTES)),
                    {key: vectors[row] for key, vectors in by_key.items()},
                )
                for row, folder in enumerate(classes.tolist())
            ]
            with library.stores.database.writing() as tx:
                ids = np.array(list(admit(tx, arrivals)[0].values()))
                for tag, fraction in TAGS.items():
                    tags.change(tx, ids[rng.random(len(ids)) < fraction].tolist(), [tag], [])
                schedule_builds(tx)
            progress(start + len(ids), size)
        _give_prices(library)
        if not keep_lens:
            library.lenses.reset("default")
        library.jobs.finish()
        library.views.sync()


def _give_prices(library: Library) -> None:
    """Stores a price, as the text of a catalogue table, for each image that has none yet."""
    with library.stores.database.reading() as tx:
        ids = images.all_ids(tx)
    for some in chunks(ids, _BATCH):
        with library.stores.database.writing() as tx:
            if not catalogue.fields_of(tx, some[-1:])[some[-1]]["metadata"]:
                prices = HIGHEST_PRICE * np.random.default_rng([1, some[0]]).random(len(some))
                priced = {
                    image_id: CatalogueFields(
                        external_id=None, group=None, metadata={"price": f"{price:.2f}"}
                    )
                    for image_id, price in zip(some, prices, strict=True)
                }
                catalogue.put_many(tx, priced)


def _facts(folder: str, rng: np.random.Generator) -> ImageFacts:
    sha256 = rng.bytes(32).hex()
    taken = now() - timedelta(days=DAYS * rng.random())
    file = ("JPEG", "image/jpeg", 800, 600, 90_000)
    return ImageFacts(sha256, f"{sha256[:8]}.jpg", folder, *file, False, taken, taken, dated_by_file=False)
