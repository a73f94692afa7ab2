"""Fills a library with photos as a user does, and with mosaics through the storage layer, on all cores."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import likewise
from benchmarks.originals.pictures import jpeg, mosaic
from likewise.app.cli.console import counting
from likewise.app.ingest.arrivals import Arrival, admit
from likewise.app.library import Library
from likewise.features.duplicates.candidates import sketch
from likewise.features.originals.points import of_thumbnail
from likewise.features.originals.vocabulary import Vocabulary
from likewise.storage.arrays import unpack
from likewise.storage.db.base import chunks, now
from likewise.storage.records import originals
from likewise.storage.records.images import ImageFacts

_BATCH = 200


def add_photos(data: Path, photos: Sequence[Path]) -> None:
    with likewise.Library(data) as library:
        library.add(photos)
        library.index_originals()


def add_mosaics(library: Library, sources: Sequence[Path], size: int) -> None:
    """Goes on where an earlier run stopped. It stores points as the index does, but looks for no edits."""
    with library.stores.database.reading() as tx:
        vocabulary = Vocabulary(**unpack(originals.vocabulary(tx))[1])
    batches = chunks(range(library.images.census().images, size), _BATCH)
    with (
        ProcessPoolExecutor(mp_context=get_context("spawn")) as pool,
        counting("Filling", "images") as progress,
    ):
        for batch in pool.map(partial(_described, sources, vocabulary), batches):
            for arrival, thumbnail, _ in batch:
                library.stores.thumbnails.put(arrival.facts.sha256, thumbnail)
            with library.stores.database.writing() as tx:
                ids = admit(tx, [arrival for arrival, _, _ in batch])[0]
                originals.put_points(tx, {ids[a.facts.sha256]: (a.sketch.hash, its) for a, _, its in batch})
            progress(library.images.census().images, size)


def _described(
    sources: Sequence[Path], vocabulary: Vocabulary, seeds: Sequence[int]
) -> list[tuple[Arrival, bytes, bytes]]:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    described = []
    for seed in seeds:
        thumbnail = jpeg(picture := mosaic(sources, np.random.default_rng(seed)), 85)
        file = hashlib.sha256(thumbnail).hexdigest(), f"{seed}.jpg", "", "JPEG", "image/jpeg", *picture.size
        facts = ImageFacts(*file, len(thumbnail), False, None, now(), dated_by_file=False)
        points = vocabulary.code(of_thumbnail(np.asarray(picture.convert("L"))))[0]
        described.append((Arrival(facts, sketch(np.asarray(picture)), {}), thumbnail, points.tobytes()))
    return described
