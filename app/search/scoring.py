"""Turns a search's query and marks into a measure over embedded vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from likewise.app.core.lookups import require_images, stored_query
from likewise.app.core.model import WORDS_MODEL_ID, knows_words
from likewise.app.core.snapshots.base import Snapshot
from likewise.app.errors import Conflict
from likewise.app.images.backfill import Backfill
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


@dataclass(frozen=True)
class Scorer:
    snapshot: Snapshot[Index]
    measure: Measure
    best_distance: float  # that of a perfect result, which need not be 0
    own_ids: Sequence[int] = ()  # the library images that the query consists of


def scorer_for(view: View, query: Query, marks: Verdicts, backfill: Backfill, *, remembering: bool) -> Scorer:
    """Makes the scorer. With `remembering`, the lens's earlier marks on the same words count too."""
    if marks:
        _require_images(view, marks)
    if isinstance(query, ImageQuery):
        return _by_examples(view, [query.image_id], None, marks)
    with view.database.statements() as connection:
        stored = stored_query(connection, query.public_id, view.model.fingerprints.values())
        if stored.text is not None and remembering:
            marks = feedback.verdicts_on_text(connection, view.lens.id, stored.text) | marks
    if stored.text is not None:
        return _by_words(view, stored.text, marks)
    outside = [example.id for example in stored.examples if not example.image_id]
    embedded = view.model.embed_rows(stored.vectors, outside) if outside else None
    if embedded is not None and len(embedded) < len(outside):
        embedded = _described(view, outside, backfill)
    return _by_examples(view, stored.image_ids, embedded, marks)


def _described(view: View, examples: list[int], backfill: Backfill) -> Vectors:
    """Embeds pictures from outside that were sent to a lens with other descriptors."""
    backfill.complete_examples(examples, list(view.model.fingerprints))
    with view.database.statements() as connection:
        embedded = view.model.embed(connection, EXAMPLE_VECTORS, examples)[1]
    if len(embedded) < len(examples):
        raise Conflict("The query's picture can no longer be read. Send it again.")
    return embedded


def _by_examples(view: View, inside: list[int], outside: Vectors | None, marks: Verdicts) -> Scorer:
    snapshot = view.snapshot()
    examples = _vectors(snapshot, inside)
    if outside is not None:
        examples = np.concatenate([examples, outside])
    if not len(examples):
        _require_images(view, inside)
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
    with view.database.statements() as connection:
        model = view.snapshots.model(connection, WORDS_MODEL_ID)
    snapshot = view.snapshots.of(WORDS_MODEL_ID, model, view.library.revision)
    words, (relevant, irrelevant) = TEXT_TOWER.get()(text), _marked(snapshot, marks)
    distances = refine_words(words, relevant, irrelevant, snapshot.background)
    return Scorer(snapshot, Measure(distances, np.vstack([words, relevant]), is_plain=not marks), BEST_FIT)


def _require_images(view: View, ids: Iterable[int]) -> None:
    with view.database.statements() as connection:
        require_images(connection, ids)


def _marked(snapshot: Snapshot[Index], marks: Verdicts) -> tuple[Vectors, Vectors]:
    relevant, irrelevant = (sorted(i for i in marks if marks[i] == verdict) for verdict in (True, False))
    return _vectors(snapshot, relevant), _vectors(snapshot, irrelevant)


def _vectors(snapshot: Snapshot[Index], ids: Sequence[int]) -> Vectors:
    return snapshot.index.lookup(np.array(ids, np.int64))[1] if ids else snapshot.background[:0]
