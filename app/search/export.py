"""Exports what a search goes by: neighbours, vectors, and the model that gives a lens's vectors."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from likewise.app.analysis.analyser import Analyser
from likewise.app.common import places
from likewise.app.common.csv_files import table_pieces
from likewise.app.common.descriptors import computed_among, descriptors_named
from likewise.app.common.drafts import drafted, scratch_in
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound, NotYet
from likewise.app.images.filters import filter_of
from likewise.app.images.schemas import Filter
from likewise.app.images.selection import images_as_in
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.lenses import Lenses
from likewise.app.lenses.model import load_raw
from likewise.app.lenses.scheduling import needed_by_any, networks_among
from likewise.app.lenses.views import View
from likewise.app.search.queries import Given, checked_vectors
from likewise.app.search.schemas import Embedded, EmbeddingRequest, SearchBody
from likewise.app.search.scoring import LacksVector
from likewise.app.search.search import Hit, Search
from likewise.features.descriptors.base import Scaling
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import Database, chunks
from likewise.storage.index.base import NO_IDS
from likewise.storage.records import images, listing, sources
from likewise.storage.records.vectors import IMAGE_VECTORS

_COLUMNS = ("id", "folder", "name", "sha256", "external_id", "group")
_MOST_DESCRIBED = 1_000  # for one request

Read = Callable[[Ids], tuple[Ids, Vectors]]
"""Gives those of some images that have a vector, and their vectors."""


@dataclass(frozen=True)
class VectorSummary:
    rows: int
    columns: int
    table: str
    euclidean: bool  # False where the distances between rows only approximate the lens's own


@dataclass(frozen=True)
class SearchExports:
    database: Database
    lenses: Lenses
    search: Search
    backfill: Backfill
    analyser: Analyser

    def neighbours(
        self, body: SearchBody, progress: Callable[[int, int], None]
    ) -> Iterator[tuple[images.Image, list[Hit]]]:
        """Searches with each image that passes the filter, under one version even if the lens adapts."""
        with self.database.reading() as tx:
            wanted = filter_of(tx, body.filter)
        self.lenses.wait_until_searchable(self.lenses.get(body.lens).name)
        body = body.model_copy(update={"metric_version": self.lenses.get(body.lens).metric_version})
        with self.database.reading() as tx:
            ids, done = listing.matching(tx, wanted).tolist(), 0
        for some in chunks(ids):
            with self.database.reading() as tx:
                found = images_as_in(tx, some, wanted.folders)
            for image_id, (image, _) in sorted(found.items()):
                try:
                    with suppress(LacksVector):
                        yield image, self.search.run(body, query=image_id).items
                except NotFound:
                    with self.database.reading() as tx:
                        if not images.unknown(tx, [image_id]):
                            raise
                progress(done := done + 1, len(ids))

    def onnx(self, lens: str, request: EmbeddingRequest) -> tuple[int, bytes]:
        """Returns the version's number, and the model from raw vectors to their embedding."""
        from likewise.learning.metric.onnx_graph import Graph, embedded  # slow to import

        view, width = self._exportable(lens, request)
        graph, blocks = Graph(), []
        for name, block in view.model.projection.blocks.items():
            raw = graph.input(name, len(block.mean))
            rooted = raw.then("Sqrt") if block.scaling is Scaling.SQUARE_ROOT else raw
            centred = rooted - block.mean
            blocks.append(centred * block.matrix if block.matrix.ndim == 1 else centred @ block.matrix)
        result = embedded(view.model.metric, graph.apply("Concat", *blocks, axis=1))
        version = view.version
        facts = {"lens": view.lens.name, "metric_version": str(version.version), "recipe": version.recipe}
        facts |= {f"fingerprint.{name}": key for name, key in version.fingerprints.items()}
        spare = width - view.model.width
        if spare < 0 and view.model.axes is not None:
            axes = view.model.axes[:, :width]
            result, spare = result @ axes, width - axes.shape[1]
            facts["principal_axes"] = f"{axes.shape[1]} of {view.model.width}"
        padded = result.then("Pad", [0, 0, 0, spare]) if spare else result
        return version.version, graph.finished(padded, width, facts)

    def embed(self, lens: str, request: EmbeddingRequest, file: BinaryIO, given: Given) -> Embedded:
        """Embeds a picture from outside. It stores nothing."""
        view, width = self._exportable(lens, request)
        with self.database.reading() as tx:
            raw = checked_vectors(tx, given, view.model.fingerprints, has_picture=True)
        with self.analyser.holding((upload := Upload.of_a_query(file)).size()):
            raw |= self.analyser.describe(upload.content(), view.model.fingerprints.keys() - given.keys())
        embedded = view.model.embed_raw({key: row[None] for key, row in raw.items()})
        [vector] = view.model.resized(embedded, width)
        return Embedded(lens=lens, metric_version=view.version.version, vector=vector.tolist())

    def lens_records(self, lens: str, request: EmbeddingRequest) -> tuple[int, BinaryIO]:
        """Returns the version's number, and an open .npy file of each image's `id` and `vector`."""
        view, width = self._exportable(lens, request)
        index = view.snapshot().index

        def read(ids: Ids) -> tuple[Ids, Vectors]:
            found, vectors = index.lookup(ids)
            return found, view.model.resized(vectors, width)

        return view.version.version, self._records(read)

    def raw_records(self, descriptor: str) -> BinaryIO:
        """Returns an open .npy file of each image's raw vector. A reader may ask, so the work is bounded."""
        with self.database.reading() as tx:
            keys = computed_among(tx, [descriptor]).values()
            lacking = sum(len(IMAGE_VECTORS.lacking(tx, key)) for key in keys)
            may_download = networks_among([descriptor]) and descriptor not in needed_by_any(tx)
        if lacking > (0 if may_download else _MOST_DESCRIBED):
            raise Conflict(
                f"{lacking:,} of the images lack a vector of {descriptor}. Give a lens that descriptor "
                f"and wait until it is ready, or run `likewise vectors FILE.npy --raw {descriptor}`."
            )
        return self._records(self._raw(descriptor, lambda _: None))

    def vectors(
        self, target: Path, lens: str, raw: str | None, among: Filter, progress: Progress
    ) -> VectorSummary:
        """Writes a matrix and the table of its rows: of the descriptor `raw`, or else under the lens."""
        if target.suffix != ".npy":
            raise InvalidRequest("Name a file that ends in .npy.")
        with self.database.reading() as tx:
            wanted = filter_of(tx, among)
        read, euclidean = (self._raw(raw, part_of(progress, 0, 0.8)), True) if raw else self._under(lens)
        with self.database.reading() as tx:
            ids, within = listing.matching(tx, wanted).tolist(), places.COLUMNS if sources.counts(tx) else ()
        progress, table = part_of(progress, 0.8 if raw else 0, 1), target.with_suffix(".rows.csv")
        empty = read(NO_IDS)[1]
        with (
            scratch_in(target.parent, f"Cannot write {target}", create=True) as scratch,
            drafted(target, scratch, replace=True) as file,
            drafted(table, scratch, replace=True) as names,
        ):
            matrix = _NpyWriter(file, empty)

            def rows() -> Iterator[dict[str, str]]:
                for some in chunks(ids):
                    progress(matrix.count / len(ids))
                    with self.database.reading() as tx:
                        known = images_as_in(tx, some, wanted.folders)
                    found, vectors = read(np.array(sorted(known), np.int64))
                    matrix.add(vectors)
                    for image_id in found.tolist():
                        image = known[image_id][0]
                        row = {name: str(getattr(image, name) or "") for name in _COLUMNS}
                        yield row | places.cells(image.within) if within else row

            names.writelines(table_pieces([*_COLUMNS, *within], rows()))
            target.unlink(missing_ok=True)  # An earlier matrix must never lie beside the new table.
        return VectorSummary(matrix.count, empty.shape[1], str(table), euclidean)

    def _raw(self, descriptor: str, progress: Progress) -> Read:
        self.backfill.complete([descriptor], progress)

        def read(ids: Ids) -> tuple[Ids, Vectors]:
            with self.database.reading() as tx:
                key = descriptors_named(tx, [descriptor])[descriptor].fingerprint
                found, raw = load_raw(tx, IMAGE_VECTORS, ids.tolist(), {descriptor: key})
            return found, raw[descriptor]

        return read

    def _under(self, lens: str) -> tuple[Read, bool]:
        """Also tells whether the vectors' Euclidean distance is the lens's own."""
        self.lenses.wait_until_searchable(lens)
        view = self.search.views.current(lens)
        index, metric = view.snapshot().index, view.model.metric
        weights = metric.distance.axis_weights(view.model.width).astype(np.float32)

        def read(ids: Ids) -> tuple[Ids, Vectors]:
            found, vectors = index.lookup(ids)
            return found, (vectors * weights)[:, weights > 0]

        return read, metric.is_euclidean

    def _exportable(self, lens: str, request: EmbeddingRequest) -> tuple[View, int]:
        """Finds the version and the width that are asked for, or says why no vectors can stand for them."""
        view = self.search.views.current(lens, request.metric_version)
        which = f"Version {view.version.version} of the lens {view.lens.name!r}"
        if view.is_stand_in and not view.version.version:
            raise NotYet(f"The lens {view.lens.name!r} is still being built. Try again when it is ready.")
        if not view.model.metric.is_euclidean:
            raise Conflict(
                f"{which} was learned by {view.version.recipe}, whose distance is not the Euclidean one of "
                "any vectors. Ask for another version, or give the lens a learner such as weights+blend."
            )
        if (width := request.width or view.model.width) < view.model.width and view.model.axes is None:
            raise Conflict(f"{which} has vectors of {view.model.width} numbers. Ask for at least that width.")
        return view, width

    def _records(self, read: Read) -> BinaryIO:
        """Returns an open, temporary .npy file of records with each image's `id` and `vector`."""
        with self.database.reading() as tx:
            ids = images.all_ids(tx)
        kind = np.dtype([("id", "<i8"), ("vector", "<f4", read(NO_IDS)[1].shape[1:])])
        with ExitStack() as on_failure:
            file = on_failure.enter_context(tempfile.TemporaryFile())
            records = _NpyWriter(file, np.empty(0, kind))
            for some in chunks(ids):
                records.add(np.rec.fromarrays(read(np.array(some, np.int64)), kind))
            file.seek(0)
            on_failure.pop_all()
        return file


class _NpyWriter:
    """Writes an array piece by piece, since it may not fit in memory. `empty` gives its type and width."""

    def __init__(self, file: BinaryIO, empty: NDArray[Any]) -> None:
        self._file, self._empty, self.count = file, empty, 0
        self.add(empty)

    def add(self, rows: NDArray[Any]) -> None:
        self.count += len(rows)
        header = np.lib.format.header_data_from_array_1_0(self._empty)
        # numpy pads the header so that the number of rows can grow in place.
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(self._file, header | {"shape": (self.count, *rows.shape[1:])})
        self._file.seek(0, os.SEEK_END)
        self._file.write(rows.astype(self._empty.dtype).tobytes())
