"""Turns a search's query and marks into a measure over embedded vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likewise.app.core.lookups import require_images, stored_query
from likewise.app.core.model import WORDS_MODEL_ID, knows_words
from likewise.app.core.snapshots.base import Snapshot
from likewise.app.errors import Conflict
from likewise.app.search.queries import ImageQuery, Query
from likewise.app.search.view import View
from likewise.features.descriptors.neural.siglip import TEXT_TOWER
from likewise.learning.ranking.refinement import Relevance, refine, roughly
from likewise.learning.ranking.text import BEST_FIT, refine_words
from likewise.storage.arrays import Vectors
from likewise.storage.index.base import Index, Measure
from likewise.storage.records import feedback
from likewise.storage.records.vectors import EXAMPLE_VECTORS

Verdicts = dict[int, bool]
"""Whether each marked image is relevant."""


class Undescribed(Conflict):
    """Pictures from outside lack the descriptors of the metric version."""

    def __init__(self, examples: list[int], descriptors: list[str]) -> None:
        super().__init__("The query's picture can no longer be read. Send it again.")
        self.examples, self.descriptors = examples, descriptors


@dataclass(frozen=True)
class Scorer:
    snapshot: Snapshot[Index]
    measure: Measure
    best_distance: float  # that of a perfect result, which need not be 0
    own_ids: Sequence[int] = ()  # the library images that the query consists of


def scorer_for(view: View, query: Query, marks: Verdicts, *, remembering: bool) -> Scorer | None:
    """None if the snapshot is ahead of the view in a way that matters.

    With `remembering`, the lens's earlier marks on the same words count too.
    """
    require_images(view.tx, marks)
    if isinstance(query, ImageQuery):
        return _by_examples(view, [query.image_id], [], marks)
    stored = stored_query(view.tx, query.public_id)
    if stored.text is None:
        outside = [part.id for part in stored.examples if not part.image_id]
        return _by_examples(view, stored.image_ids, outside, marks)
    earlier = feedback.verdicts_on_text(view.tx, view.lens.id, stored.text) if remembering else {}
    return _by_words(view, stored.text, earlier | marks)


def _by_examples(view: View, inside: list[int], outside: list[int], marks: Verdicts) -> Scorer | None:
    snapshot = view.snapshot
    examples = _vectors(snapshot, inside)
    if outside:
        found, embedded = snapshot.model.embed(view.tx, EXAMPLE_VECTORS, outside)
        if len(found) < len(outside):
            raise Undescribed(outside, list(snapshot.model.fingerprints))
        examples = np.concatenate([examples, embedded])
    if not len(examples):
        require_images(view.tx, inside)
        if view.is_behind():
            return None
        raise Conflict(
            f"The lens {view.lens.name!r} has not described this query yet. Try again when it is ready."
        )
    relevant, irrelevant = _marked(snapshot, marks)
    distances = refine(snapshot.model.metric, examples, relevant, irrelevant, snapshot.background)
    if isinstance(distances, Relevance):
        measure = Measure(
            distances, np.concatenate([examples, relevant]), is_plain=False, rough=roughly(distances)
        )
    else:
        measure = Measure(distances, examples, is_euclidean=snapshot.model.metric.is_euclidean)
    return Scorer(snapshot, measure, float(distances(examples).min()), inside)


def _by_words(view: View, text: str, marks: Verdicts) -> Scorer:
    if not knows_words(view.version):
        name, wanted = view.lens.name, ",".join([*view.lens.descriptors, "siglip"])
        advice = f"Give it one: likewise lens set {name} --descriptors {wanted}"
        if "siglip" in view.lens.descriptors:
            advice = "It has one once it is built, unless an earlier version is pinned or asked for"
        raise Conflict(f"Words need the descriptor siglip, which the lens {name!r} lacks. {advice}")
    snapshot = view.snapshots.of(view.tx, WORDS_MODEL_ID, view.library.revision)
    words, (relevant, irrelevant) = TEXT_TOWER.get()(text), _marked(snapshot, marks)
    distances = refine_words(words, relevant, irrelevant, snapshot.background)
    return Scorer(snapshot, Measure(distances, np.vstack([words, relevant]), is_plain=not marks), BEST_FIT)


def _marked(snapshot: Snapshot[Index], marks: Verdicts) -> tuple[Vectors, Vectors]:
    relevant, irrelevant = (sorted(i for i in marks if marks[i] == verdict) for verdict in (True, False))
    return _vectors(snapshot, relevant), _vectors(snapshot, irrelevant)


def _vectors(snapshot: Snapshot[Index], ids: Sequence[int]) -> Vectors:
    return snapshot.index.lookup(np.array(ids, np.int64))[1] if ids else snapshot.background[:0]
