"""Turns a search's query and marks into a measure over embedded vectors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from likewise.app.common.descriptors import supplied_among
from likewise.app.common.errors import Conflict, NotYet
from likewise.app.common.lookups import require_images, stored_query
from likewise.app.common.text import listed
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.model import WORDS_MODEL_IDS, Model, words_descriptor, words_model, words_reader
from likewise.app.lenses.scheduling import SMALL_LIBRARY
from likewise.app.lenses.snapshots import Snapshot
from likewise.app.lenses.views import View
from likewise.app.search.aspects import model_for, named_mix, outside_vectors
from likewise.app.search.blending import BlendedIndex
from likewise.app.search.estimates import estimated
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import MODELS
from likewise.learning.metric.aspects import Mix
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.composition import BEST_FIT, Composition, refine_composition
from likewise.learning.ranking.marked_mix import FIRST_PAGE, Marked, mix_of_marks
from likewise.learning.ranking.refinement import Relevance, refine, roughly
from likewise.storage.arrays import Vectors
from likewise.storage.errors import Unavailable
from likewise.storage.index.base import Index, Measure
from likewise.storage.records import feedback, queries

Verdicts = dict[int, bool]
"""Whether each marked image is relevant."""


class LacksVector(Conflict):
    """The query has no vector of a descriptor that the user supplies."""


@dataclass(frozen=True)
class Scorer:
    snapshot: Snapshot[Index]
    measure: Measure
    best_distance: float  # that of a perfect result, which need not be 0
    own_ids: Sequence[int] = ()  # the library images that the query consists of
    stored: queries.Query | None = None  # unless the query is one library image
    mix: Mix | None = None  # if it ranks by aspects, wholly or for the most part


def scorer_for(
    view: View,
    query: int | queries.Query,
    marks: Verdicts,
    aspects: Mix | None,
    backfill: Backfill,
    *,
    remembering: bool,
) -> Scorer:
    """Makes the scorer. With `remembering`, the lens's marks on the same query with words count too."""
    if isinstance(query, int):
        inside, stored = [query], None
    else:
        inside, stored = query.image_ids, query
        if any(stored.words) and remembering:
            marks = feedback.verdicts(judgements_of(view, stored)) | marks
    if mix := named_mix(aspects, stored):
        return _by_aspects(view, inside, stored, marks, mix, backfill)
    if stored and any(stored.words):
        return _with_words(view, stored, marks, backfill)
    snapshot = view.snapshot()
    outside = _outside(view, snapshot, stored, backfill) if stored else None
    marked = _marked(snapshot, _examples(view, snapshot, inside, outside), marks)
    by_lens = Scorer(snapshot, *_measure(snapshot.model.metric, marked), inside, stored)
    has_marks = len(marked.relevant) or len(marked.irrelevant)
    return _with_their_mix(view, by_lens, marked, marks) if has_marks else by_lens


def judgements_of(view: View, query: queries.Query) -> list[feedback.Feedback]:
    """Reads the lens's judgements of all queries that ask the same as this one."""
    with view.database.statements() as connection:
        judged = queries.judged_with(connection, queries.content_of(connection, query))
        return feedback.of_queries(connection, view.lens.id, None, judged)


def aspects_at_hand(view: View) -> Snapshot[Index] | None:
    """Returns the index of the aspects, unless it lacks some of the lens's images or would take a wait."""
    if not (aspects := view.aspects):
        return None
    sees_more = not aspects.model.fingerprints.items() <= view.model.fingerprints.items()
    if sees_more and view.waiting(aspects.model):
        return None
    find = view.snapshots.of if view.library.image_count <= SMALL_LIBRARY else view.snapshots.if_current
    with suppress(Unavailable):
        return find(aspects.model_id, aspects.model, view.library.revision)
    return None


def _with_their_mix(view: View, by_lens: Scorer, in_lens: Marked, marks: Verdicts) -> Scorer:
    """Blends the lens's ranking with that by the mix of aspects that the marks go by, if they show one."""
    if not (view.aspects and (snapshot := aspects_at_hand(view))):
        return by_lens
    blocks, (outside, lacking) = view.aspects.blocks, outside_vectors(view.aspects, by_lens.stored)
    in_aspects = _marked(snapshot, np.concatenate([_vectors(snapshot, by_lens.own_ids), outside]), marks)
    if lacking or [*map(len, in_lens[:3])] != [*map(len, in_aspects[:3])]:
        return by_lens
    indexes, size = (by_lens.snapshot.index, snapshot.index), view.library.image_count

    def unmarked() -> tuple[Vectors, Vectors]:
        plain = _measure(view.model.metric, _marked(by_lens.snapshot, in_lens.examples, {}))[0]
        page = indexes[0].search(plain, FIRST_PAGE, exclude=np.array(by_lens.own_ids, np.int64))[0]
        ids, seen = indexes[1].lookup(np.setdiff1d(page, list(marks)))
        kept, own = indexes[0].lookup(ids)  # An image may have been deleted between the reads.
        return own, seen[np.isin(ids, kept)]

    if not (found := mix_of_marks(view.model.metric, in_lens, blocks, in_aspects, unmarked)):
        return by_lens
    by_mix = replace(_measure(blocks.metric(found.mix), in_aspects)[0], shares=blocks.shares(found.mix))
    index = BlendedIndex(indexes, (by_lens.measure, by_mix), found.blend, size, size <= SMALL_LIBRARY)
    measure, examples = index.measure, np.hstack([in_lens.examples, in_aspects.examples])
    return replace(
        by_lens,
        snapshot=replace(by_lens.snapshot, index=index),
        measure=measure,
        best_distance=float(measure.distances(examples).min()),
        mix=found.mix if found.leads else None,
    )


def _by_aspects(
    view: View, inside: list[int], stored: queries.Query | None, marks: Verdicts, mix: Mix, backfill: Backfill
) -> Scorer:
    """Ranks by a mix of aspects, which owes nothing to what the lens has learned."""
    aspects = model_for(view, mix)
    outside, lacking = outside_vectors(aspects, stored)
    if stored and lacking.intersection(mix):
        stored = _described(view, aspects.model, stored, backfill)
        outside, lacking = outside_vectors(aspects, stored)
    if lacking := lacking.intersection(mix):
        raise Conflict(f"The query has no vector of its {listed(sorted(lacking))}. Send its picture.")
    snapshot = view.snapshots.of(aspects.model_id, aspects.model, view.library.revision)
    marked = _marked(snapshot, _examples(view, snapshot, inside, outside), marks)
    measure, best = _measure(aspects.blocks.metric(mix), marked)
    measure = replace(measure, shares=aspects.blocks.shares(mix))
    if len(aspects.blocks.sizes) == 1:  # There is nothing to weigh.
        measure = replace(measure, is_euclidean=measure.is_plain)
    return Scorer(snapshot, measure, best, inside, stored, mix)


def _outside(
    view: View, snapshot: Snapshot[Index], query: queries.Query, backfill: Backfill
) -> Vectors | None:
    """Embeds the query's pictures from outside, if it has any."""
    if not (examples := query.outside_ids):
        return None
    model = snapshot.model
    rows = [row for row in query.vectors if row[1] in model.fingerprints.values()]
    if len(embedded := model.embed_rows(rows, examples)) == len(examples):
        return embedded
    raw, parts = model.partial_raw(_described(view, model, query, backfill).vectors, examples), []
    for n in range(len(examples)):
        own = {key: matrix[n, None] for key, matrix in raw.items()}
        is_whole = not any(np.isnan(row).any() for row in own.values())
        if not (whole := own if is_whole else estimated(view.database, snapshot, own)):
            raise not_described(view, [])
        parts.append(model.embed_raw(whole))
    return np.concatenate(parts)


def _described(view: View, model: Model, query: queries.Query, backfill: Backfill) -> queries.Query:
    """Describes the pictures of a query that was sent to a lens with other descriptors, and rereads it."""
    backfill.complete_examples(query.outside_ids, list(model.fingerprints))
    with view.database.statements() as connection:
        return stored_query(connection, query.public_id, {*view.fingerprints, *model.fingerprints.values()})


def _examples(view: View, snapshot: Snapshot[Index], inside: list[int], outside: Vectors | None) -> Vectors:
    examples = _vectors(snapshot, inside)
    if outside is not None:
        examples = np.concatenate([examples, outside])
    if not len(examples):
        raise not_described(view, inside)
    return examples


def _measure(metric: Metric, marked: Marked) -> tuple[Measure, float]:
    """Returns what ranks by examples and marks under a metric, and the distance of a perfect result."""
    distances, examples = refine(metric, *marked), marked.examples
    if isinstance(distances, Relevance):
        measure = Measure(
            distances, np.concatenate([examples, marked.relevant]), is_plain=False, rough=roughly(distances)
        )
    else:
        measure = Measure(distances, examples, is_euclidean=metric.is_euclidean)
    return measure, float(distances(examples).min())


def _with_words(view: View, query: queries.Query, marks: Verdicts, backfill: Backfill) -> Scorer:
    """Ranks the raw vectors of the lens's descriptor for words: by a text, or by examples and words."""
    reader = _require_words(view)
    model = words_model(reader)
    snapshot = view.snapshots.of(WORDS_MODEL_IDS[reader], model, view.library.revision)
    text, but, without = (TEXT_TOWERS[reader].get()(words) if words else None for words in query.words)
    examples = _vectors(snapshot, [])
    if query.examples:
        examples = _examples(view, snapshot, query.image_ids, _outside(view, snapshot, query, backfill))
    wish = Composition.of(examples, but if text is None else text, without, snapshot.background)
    _, relevant, irrelevant, background = _marked(snapshot, examples, marks)
    distances = refine_composition(wish, relevant, irrelevant, background)
    is_plain = text is not None and without is None and not marks
    measure = Measure(distances, np.vstack([wish.seeds, relevant]), is_plain)
    return Scorer(snapshot, measure, BEST_FIT, query.image_ids, query)


def _require_words(view: View) -> str:
    """Returns the descriptor with which the view's version reads words, or says how it gets one."""
    if reader := words_reader(view.lens, view.version):
        return reader
    name, wanted = view.lens.name, ",".join([*view.lens.descriptors, "siglip"])
    advice = f"Give it one: likewise lens set {name} --descriptors {wanted}"
    if words_descriptor(view.lens.descriptors):
        advice = "It has one once it is built, unless an earlier version is pinned or asked for"
    raise Conflict(f"Words need the descriptor siglip or siglip2, which the lens {name!r} lacks. {advice}")


def not_described(view: View, ids: Sequence[int]) -> Conflict:
    """Words why the lens has no vector of these library images, or without any, of a picture from outside."""
    lens, subject = view.lens, f"Image {listed(ids)}" if ids else "This query"
    with view.database.reading() as tx:
        require_images(tx, ids)
        supplied = supplied_among(tx, view.version.fingerprints)
    if supplied:
        return LacksVector(
            f"{subject} lacks a vector of {listed(supplied)}, so the lens {lens.name!r} cannot "
            "search with it. Supply that first."
        )
    if not ids:
        return Conflict(
            "The query lacks a descriptor of this lens, and its picture cannot be read. Send it again."
        )
    models = [name for name in lens.descriptors if name in MODELS]
    awaited, advice = listed(models or view.version.fingerprints), view.when_built()
    return NotYet(
        f"The lens {lens.name!r} has not described this query yet. {subject} waits for {awaited}. {advice}"
    )


def _marked(snapshot: Snapshot[Index], examples: Vectors, marks: Verdicts) -> Marked:
    relevant, irrelevant = (sorted(i for i in marks if marks[i] == verdict) for verdict in (True, False))
    return Marked(examples, _vectors(snapshot, relevant), _vectors(snapshot, irrelevant), snapshot.background)


def _vectors(snapshot: Snapshot[Index], ids: Sequence[int]) -> Vectors:
    return snapshot.index.lookup(np.array(ids, np.int64))[1] if ids else snapshot.background[:0]
