"""Fits a collection's classifier. That takes a moment, so none is stored, and none can be outdated."""

from collections.abc import Mapping

import numpy as np

from likewise.app.lenses.model import Model
from likewise.learning.collections.classifier import BACKGROUND_SIZE, Classifier
from likewise.storage.arrays import Vectors
from likewise.storage.index.base import Index, sampled

# Version 0 has seen no marks. A version that a collection has taught would make its estimate flatter it.
VERSION = 0
_MOST_OF_A_KIND = 500


def marked_vectors(index: Index, marks: Mapping[int, bool], *, relevant: bool) -> Vectors:
    """Looks up the images with this verdict, or a sample of them that further marks change little."""
    ids = np.array([image_id for image_id in marks if marks[image_id] == relevant], np.int64)
    return index.lookup(sampled(ids, _MOST_OF_A_KIND))[1]


def classifier_for(index: Index, model: Model, marks: Mapping[int, bool]) -> Classifier | None:
    """Fits to the marks. None while the index holds no image that is marked right."""
    right, wrong = (marked_vectors(index, marks, relevant=verdict) for verdict in (True, False))
    return Classifier.fit(right, wrong, index.sample(BACKGROUND_SIZE)[1], model.axes) if len(right) else None
