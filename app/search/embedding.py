"""Lets a lens's embedding leave the library: as an ONNX model, and as the vectors that it gives."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import Conflict
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.views import View, Views
from likewise.app.search.raw_vectors import Given, checked_vectors
from likewise.features.descriptors.base import Scaling
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import chunks
from likewise.storage.records import images


@dataclass(frozen=True)
class Form:
    """Which embedding is meant, and how wide its vectors are to be."""

    lens: str
    metric_version: int | None = None
    width: int | None = None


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

    def onnx(self, form: Form) -> tuple[int, bytes]:
        """Returns the version's number, and the model from raw vectors to their embedding."""
        from likewise.learning.metric.onnx_graph import Graph, embedded  # slow to import

        view, fitting = self._view(form)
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

    def of_picture(self, form: Form, upload: Upload, given: Given) -> tuple[int, Vectors]:
        """Returns the version's number and the picture's vector. It stores nothing."""
        view, fitting = self._view(form)
        with view.database.reading() as tx:
            raw = checked_vectors(tx, given, view.model.fingerprints, has_picture=True)
        with self.analyser.holding(upload.size()):
            raw |= self.analyser.describe(upload.content(), view.model.fingerprints.keys() - given.keys())
        vectors = view.model.embed_raw({key: row[None] for key, row in raw.items()})
        return view.version.version, fitting.apply(vectors)[0]

    def of_library(self, form: Form) -> tuple[int, BinaryIO]:
        """Returns the version's number, and an open .npy file of each image's `id` and `vector`."""
        view, fitting = self._view(form)
        index, count = view.snapshot().index, 0
        kind = np.dtype([("id", "<i8"), ("vector", "<f4", (fitting.width,))])
        with view.database.reading() as tx:
            ids = images.all_ids(tx)
        with ExitStack() as on_failure:
            file = on_failure.enter_context(tempfile.TemporaryFile())
            # numpy pads the header so that the number of rows can grow in place.
            header = {"descr": kind.descr, "fortran_order": False, "shape": (0,)}
            np.lib.format.write_array_header_1_0(file, header)
            for some in chunks(ids):
                found, vectors = index.lookup(np.array(some, np.int64))
                rows = np.zeros(len(found), kind)
                rows["id"], rows["vector"] = found, fitting.apply(vectors)
                file.write(rows.tobytes())
                count += len(rows)
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header | {"shape": (count,)})
            file.seek(0)
            on_failure.pop_all()
        return view.version.version, file

    def _view(self, form: Form) -> tuple[View, _Fitting]:
        """Finds the version, and what brings its vectors to the width that is asked for."""
        view = self.views.current(form.lens, form.metric_version)
        which = f"Version {view.version.version} of the lens {view.lens.name!r}"
        if view.is_stand_in:
            raise Conflict(f"The lens {view.lens.name!r} is still being built. Try again when it is ready.")
        if not view.model.metric.is_euclidean:
            raise Conflict(
                f"{which} was learned by {view.version.recipe}, whose distance is not the Euclidean one of "
                "any vectors. Ask for another version, or give the lens a learner such as weights+blend."
            )
        if (width := form.width or view.model.width) >= view.model.width:
            return view, _Fitting(width)
        if view.model.axes is None:
            raise Conflict(f"{which} has vectors of {view.model.width} numbers. Ask for at least that width.")
        return view, _Fitting(width, view.model.axes[:, :width])
