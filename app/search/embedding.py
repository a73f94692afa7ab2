"""Lets a lens's embedding leave the library: as an ONNX model, and as the vectors that it gives."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import Conflict
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.views import View, Views
from likewise.app.search.export import records_file
from likewise.app.search.raw_vectors import Given, checked_vectors
from likewise.app.search.schemas import Embedded, EmbeddingRequest
from likewise.features.descriptors.base import Scaling
from likewise.storage.arrays import Ids, Vectors


@dataclass(frozen=True)
class _Fitting:
    """Brings vectors to a width: onto `axes` if they are too wide, and then padded with zeros."""

    width: int
    axes: Vectors | None = None

    def apply(self, vectors: Vectors) -> Vectors:
        kept = vectors if self.axes is None else vectors @ self.axes
        return np.pad(kept, [(0, 0), (0, self.width - kept.shape[1])])


@dataclass(frozen=True)
class Embedding:
    views: Views
    analyser: Analyser

    def onnx(self, lens: str, request: EmbeddingRequest) -> tuple[int, bytes]:
        """Returns the version's number, and the model from raw vectors to their embedding."""
        from likewise.learning.metric.onnx_graph import Graph, embedded  # slow to import

        view, fitting = self._view(lens, request)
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
        spare = fitting.width - view.model.width
        if fitting.axes is not None:
            result, spare = result @ fitting.axes, fitting.width - fitting.axes.shape[1]
            facts["principal_axes"] = f"{fitting.axes.shape[1]} of {view.model.width}"
        padded = result.then("Pad", [0, 0, 0, spare]) if spare else result
        return version.version, graph.finished(padded, fitting.width, facts)

    def of_picture(self, lens: str, request: EmbeddingRequest, file: BinaryIO, given: Given) -> Embedded:
        """Embeds a picture from outside. It stores nothing."""
        view, fitting = self._view(lens, request)
        with view.database.reading() as tx:
            raw = checked_vectors(tx, given, view.model.fingerprints, has_picture=True)
        with self.analyser.holding((upload := Upload("", file)).size()):
            raw |= self.analyser.describe(upload.content(), view.model.fingerprints.keys() - given.keys())
        [vector] = fitting.apply(view.model.embed_raw({key: row[None] for key, row in raw.items()}))
        return Embedded(lens=lens, metric_version=view.version.version, vector=vector.tolist())

    def of_library(self, lens: str, request: EmbeddingRequest) -> tuple[int, BinaryIO]:
        """Returns the version's number, and an open .npy file of each image's `id` and `vector`."""
        view, fitting = self._view(lens, request)
        index = view.snapshot().index

        def read(ids: Ids) -> tuple[Ids, Vectors]:
            found, vectors = index.lookup(ids)
            return found, fitting.apply(vectors)

        return view.version.version, records_file(view.database, read)

    def _view(self, lens: str, request: EmbeddingRequest) -> tuple[View, _Fitting]:
        """Finds the version, and what brings its vectors to the width that is asked for."""
        view = self.views.current(lens, request.metric_version)
        which = f"Version {view.version.version} of the lens {view.lens.name!r}"
        if view.is_stand_in and not view.version.version:
            raise Conflict(f"The lens {view.lens.name!r} is still being built. Try again when it is ready.")
        if not view.model.metric.is_euclidean:
            raise Conflict(
                f"{which} was learned by {view.version.recipe}, whose distance is not the Euclidean one of "
                "any vectors. Ask for another version, or give the lens a learner such as weights+blend."
            )
        if (width := request.width or view.model.width) >= view.model.width:
            return view, _Fitting(width)
        if view.model.axes is None:
            raise Conflict(f"{which} has vectors of {view.model.width} numbers. Ask for at least that width.")
        return view, _Fitting(width, view.model.axes[:, :width])
