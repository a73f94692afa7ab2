"""Checks the raw vectors that come with a query."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from likewise.app.common.descriptors import descriptors_named, supplied_among
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import counted, listed
from likewise.app.common.vector_files import Matrix
from likewise.features.descriptors.base import Scaling
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.storage.arrays import Vectors
from likewise.storage.records.vectors import as_stored

Given = Mapping[str, Sequence[float]]
"""Raw vectors by the name of their descriptor."""


def checked_vectors(
    tx: sa.Connection, given: Given, needed: Collection[str], *, has_picture: bool
) -> dict[str, Vectors]:
    """Returns them by fingerprint. They must cover the `needed` descriptors, but for what a picture gives."""
    if lacking := [
        name for name in (supplied_among(tx, needed) if has_picture else needed) if name not in given
    ]:
        cause = "You supply this lens's" if has_picture else "The lens also needs"
        raise InvalidRequest(f"{cause} vectors of {listed(lacking, 20)}. Give the query's in `vectors`.")
    vectors = {}
    for name, descriptor in descriptors_named(tx, given).items():
        if len(row := np.array(given[name], np.float64)) != descriptor.size:
            raise InvalidRequest(
                f"The query's vector has {counted(len(row), 'number')}, and {name} has {descriptor.size:,}."
            )
        for _, fault in Matrix.of_array(row[None]).faults():
            raise InvalidRequest(f"The query's vector of {name} {fault}.")
        if name in DESCRIPTORS and abs(row).max() > np.finfo(np.float16).max:
            raise InvalidRequest(f"The query's vector has a larger number than {name} ever has.")
        if descriptor.scaling is Scaling.SQUARE_ROOT and row.min() < 0:
            raise InvalidRequest(f"The query's vector has a negative number, which {name} never has.")
        vector = row.astype(np.float32)
        vectors[descriptor.fingerprint] = as_stored(vector) if name in DESCRIPTORS else vector
    return vectors
