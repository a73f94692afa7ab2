"""Exports every image's neighbours, or its vector."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from likewise.app.common.csv_files import table_pieces
from likewise.app.common.descriptors import descriptors_named
from likewise.app.common.drafts import drafted, scratch_in
from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import lens_named
from likewise.app.images.places import images_as_in
from likewise.app.ingest.folders.sync import Counting
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.model import load_raw
from likewise.app.lenses.views import Views
from likewise.app.search.queries import ImageQuery
from likewise.app.search.scoring import LacksVector
from likewise.app.search.search import Hit, Search, SearchRequest
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import images, listing
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.vectors import IMAGE_VECTORS

_COLUMNS = ("id", "folder", "name", "sha256", "external_id", "group")

Read = Callable[[list[int]], tuple[Ids, Vectors]]


@dataclass(frozen=True)
class Neighbours:
    database: Database
    search: Search

    def of_all(
        self, lens: str, k: int, one_per_group: bool, wanted: ImageFilter, progress: Counting
    ) -> Iterator[tuple[images.Image, list[Hit]]]:
        """Yields each image's neighbours, under one metric version even if the lens adapts meanwhile."""
        with self.database.reading() as tx:
            version, ids = lens_named(tx, lens).active_version, listing.matching(tx, wanted).tolist()
        request = SearchRequest(
            ImageQuery(0), lens, k, metric_version=version, wanted=wanted, one_per_group=one_per_group
        )
        done = 0
        for some in chunks(ids):
            with self.database.reading() as tx:
                found = images_as_in(tx, some, wanted.folders)
            for image_id, (image, _) in sorted(found.items()):
                try:
                    yield (image, self.search.rank(replace(request, query=ImageQuery(image_id))).items)
                except LacksVector:
                    pass
                except NotFound:
                    with self.database.reading() as tx:
                        if not images.unknown(tx, [image_id]):
                            raise
                progress(done := done + 1, len(ids))


@dataclass(frozen=True)
class VectorSummary:
    rows: int
    columns: int
    table: str
    euclidean: bool  # False where the distances between rows only approximate the lens's own


@dataclass(frozen=True)
class VectorExport:
    database: Database
    views: Views
    backfill: Backfill

    def raw(self, descriptor: str, wanted: ImageFilter, target: Path, progress: Progress) -> VectorSummary:
        _check(target)
        self.backfill.complete([descriptor], part_of(progress, 0, 0.8))
        with self.database.reading() as tx:
            fingerprints = {descriptor: descriptors_named(tx, [descriptor])[descriptor].fingerprint}

            def read(ids: list[int]) -> tuple[Ids, Vectors]:
                found, raw = load_raw(tx, IMAGE_VECTORS, ids, fingerprints)
                return found, raw[descriptor]

            return _write(tx, wanted, read, target, True, part_of(progress, 0.8, 1))

    def under_lens(
        self, lens_name: str, wanted: ImageFilter, target: Path, progress: Progress
    ) -> VectorSummary:
        _check(target)
        view = self.views.current(lens_name)
        index, metric = view.snapshot().index, view.model.metric

        def read(ids: list[int]) -> tuple[Ids, Vectors]:
            found, vectors = index.lookup(np.array(ids, np.int64))
            weights = metric.distance.axis_weights(vectors.shape[1]).astype(np.float32)
            return found, (vectors * weights)[:, weights > 0]

        with self.database.reading() as tx:
            return _write(tx, wanted, read, target, metric.is_euclidean, progress)


def _check(target: Path) -> None:
    if target.suffix != ".npy":
        raise InvalidRequest("Name a file that ends in .npy.")


def _write(
    tx: sa.Connection, wanted: ImageFilter, read: Read, target: Path, euclidean: bool, progress: Progress
) -> VectorSummary:
    """Writes the matrix and its table piece by piece, since they may not fit in memory."""
    table, ids = target.with_suffix(".rows.csv"), listing.matching(tx, wanted).tolist()
    count, width = 0, read([])[1].shape[1]
    with (
        scratch_in(target.parent, f"Cannot write {target}", create=True) as scratch,
        drafted(target, scratch, replace=True) as matrix,
        drafted(table, scratch, replace=True) as names,
    ):

        def write_header() -> None:
            # numpy pads the header so that the number of rows can grow in place.
            matrix.seek(0)
            header = {"descr": "<f4", "fortran_order": False, "shape": (count, width)}
            np.lib.format.write_array_header_1_0(matrix, header)

        def rows() -> Iterator[dict[str, str]]:
            nonlocal count
            for some in chunks(ids):
                progress(count / len(ids))
                found, vectors = read(list(some))
                matrix.write(vectors.astype("<f4").tobytes())
                count += len(found)
                known = images_as_in(tx, some, wanted.folders)
                for image_id in found.tolist():
                    yield {name: str(getattr(known[image_id][0], name) or "") for name in _COLUMNS}

        write_header()
        names.writelines(table_pieces(_COLUMNS, rows()))
        write_header()
        target.unlink(missing_ok=True)  # An earlier matrix must never lie beside the new table.
    return VectorSummary(count, width, str(table), euclidean)
