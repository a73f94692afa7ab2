"""Embeds a large library from its cached points: the raw vectors after a lens's projection.

Reading and projecting the raw vectors takes ten times as long as a metric does, and is the same for all
the versions that a lens learns until its version 0 is fitted again.
"""

from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from likewise.app.lenses.model import Model, points_id
from likewise.app.lenses.scheduling import is_large
from likewise.learning.learners.base import Progress, part_of
from likewise.learning.metric.metric import Metric
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.cache import IndexCache
from likewise.storage.index.local import LocalIndex
from likewise.storage.records import images, revisions

_ROWS_AT_ONCE = 2_048


def embed_library(
    tx: sa.Connection, cache: IndexCache, model_id: str, model: Model, progress: Progress
) -> tuple[Ids, Vectors]:
    if model.is_mixed_by_searches or not model.metric.stages or not is_large(tx):
        return model.embed_many(tx, images.all_ids(tx), progress)
    revision, cached = revisions.state(tx).revision, cache.load(points_id(model_id))
    if cached is None or cached[0] > revision:
        projecting = replace(model, metric=Metric(()))
        index = LocalIndex.build(*projecting.embed_many(tx, images.all_ids(tx), part_of(progress, 0, 0.9)))
        cache.save(points_id(model_id), revision, index)
        cached, progress = (revision, index), part_of(progress, 0.9, 1)
    points, (changed, removed) = cached[1].main, revisions.changes_since(tx, cached[0])
    rows = np.flatnonzero(~np.isin(points.ids, changed + removed))
    new_ids, new = model.embed_many(tx, changed, part_of(progress, 0, 0.5))
    vectors = np.empty((len(rows) + len(new), model.width), np.float32)
    vectors[len(rows) :] = new
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        progress(0.5 + 0.5 * start / len(rows))
        some = rows[start : start + _ROWS_AT_ONCE]
        vectors[start : start + len(some)] = model.metric.embed(points.vectors[some])
    return np.concatenate([points.ids[rows], new_ids]), vectors
