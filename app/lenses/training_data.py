"""Gathers a lens's feedback and the vectors that it speaks of, in the form that learners take."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from itertools import islice

import numpy as np
import sqlalchemy as sa

from likewise.app.common.descriptors import supplied_among
from likewise.app.lenses.aspects import starting_shares
from likewise.app.lenses.model import Model, load_raw
from likewise.app.lenses.scheduling import fingerprints_of
from likewise.features.descriptors.own import OwnDescriptor
from likewise.features.descriptors.registry import NEURAL, treatment_of
from likewise.features.projection import Projection, principal_axes
from likewise.learning.evidence import Block, Clicks, Evidence, GradedPair, Judgement
from likewise.learning.metric.aspects import Mix
from likewise.learning.metric.metric import Metric
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import chunks
from likewise.storage.index.base import NO_IDS, sampled
from likewise.storage.records import clicks, feedback, images, pairs, queries, revisions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import EXAMPLE_VECTORS, IMAGE_VECTORS, VectorTable

_SAMPLE_SIZE = 4_000
_MOST_AXES = 256
_MOST_WITH_A_CLICK = 3_000
_MOST_WITHOUT_A_CLICK = 1_000
_PLACES = 40  # Few look further, so of later results only the clicked ones say anything.
_MOST_PLACES = 200_000  # in all; only pages that are clicked from end to end reach it


@dataclass(frozen=True)
class LensFeedback:
    """The feedback that one adaptation learns from, oldest first, with the stored queries that it names."""

    judged: Sequence[feedback.Feedback] = ()
    graded: Sequence[pairs.Pair] = ()
    clicked: Sequence[clicks.ClickRecord] = ()
    asked: Mapping[int, queries.Query] = field(default_factory=dict)

    def examples(self) -> list[queries.Example]:
        return [example for query in self.asked.values() for example in query.examples]

    def results_by_example(self) -> dict[int, Sequence[int]]:
        """Gives each picture from outside the results of a search with it."""
        pages: dict[int | None, Sequence[int]] = {
            one.query_id: _shown(one) or [*one.marks.relevant, *one.marks.irrelevant] for one in self.judged
        }
        pages |= {one.query_id: one.clicks.shown for one in self.clicked}
        return {e.id: pages[n] for n, query in self.asked.items() for e in query.examples if not e.image_id}

    def image_ids(self) -> set[int]:
        ids = {example.image_id for example in self.examples()}
        ids.update(end for pair in self.graded for end in pair.ends)
        for entry in self.judged:
            ids.update(entry.marks.relevant, entry.marks.irrelevant, _shown(entry), [entry.image_id])
        for record in self.clicked:
            ids.update(record.clicks.shown, [record.image_id])
        return set(filter(None, ids))


def sample_for(tx: sa.Connection, lens: Lens) -> tuple[list[int], int]:
    """Samples the images that the lens has all supplied vectors of, and counts them."""
    if supplied := supplied_among(tx, lens.descriptors):
        having = IMAGE_VECTORS.having(tx, supplied.values())
        # A count of 0 would mark a version that a build is about to replace.
        return sampled(having, _SAMPLE_SIZE).tolist(), max(len(having), 1)
    kept = NO_IDS
    for ids in images.ids_in_pieces(tx, 500_000):
        kept = sampled(np.concatenate([kept, ids]), _SAMPLE_SIZE)
    return kept.tolist(), revisions.state(tx).image_count


def fit_projection(tx: sa.Connection, sample: list[int], fingerprints: Mapping[str, str]) -> Projection:
    return Projection.fit(load_raw(tx, IMAGE_VECTORS, sample, fingerprints)[1])


def own_model(tx: sa.Connection, sample: list[int], fingerprints: dict[str, str]) -> Model:
    """Fits version 0 of a lens of the user's own vectors, which ranks by their Euclidean distance."""
    raw = load_raw(tx, IMAGE_VECTORS, sample, fingerprints)[1]
    points = (projection := Projection.keeping_distances(raw)).transform(raw)
    centred = points - points.sum(axis=0) / max(len(points), 1)
    axes = principal_axes(centred, min(points.shape[1], _MOST_AXES))
    return Model(fingerprints, projection, Metric(()), axes.astype(np.float32))


def blocks_of(projection: Projection, aspects: Mix | None = None) -> tuple[Block, ...]:
    """Describes the blocks. Given `aspects`, only the best descriptor of each has any weight."""
    shares = starting_shares(projection.blocks, aspects)

    def block(name: str) -> Block:
        descriptor = treatment_of(name, projection.raw_sizes[name])
        is_neural = descriptor.is_embedding if isinstance(descriptor, OwnDescriptor) else name in NEURAL
        size, is_own = projection.sizes[name], isinstance(descriptor, OwnDescriptor)
        weight = shares.get(name, 0) ** 0.5 if shares else descriptor.weight
        return Block(name, size, weight, descriptor.joint_components, is_neural, is_own, descriptor.aspect)

    return tuple(map(block, projection.blocks))


def read_feedback(tx: sa.Connection, lens_id: int) -> LensFeedback:
    """Reads all of a lens's marks on whole pictures, its pairs, and a bounded part of its clicks."""
    judged = [one for one in reversed(feedback.newest_first(tx, lens_id)) if not one.inside]
    clicked = _newest_clicks(tx, lens_id)
    query_ids = {entry.query_id for entry in judged} | {entry.query_id for entry in clicked}
    asked = queries.by_ids(tx, filter(None, query_ids))
    return LensFeedback(judged, pairs.of_lens(tx, lens_id), clicked, asked)


def basis_of(tx: sa.Connection, lens: Lens, said: LensFeedback) -> str:
    """Digests all that an adaptation depends on, but for the images that the feedback does not name."""
    settings = [version("likewise"), lens.learner, lens.parameters, fingerprints_of(tx, lens), lens.aspects]
    content = [
        [(one.image_id, one.query_id, vars(one.marks)) for one in said.judged],
        [(one.image_id, one.query_id, vars(one.clicks)) for one in said.clicked],
        sorted(pair[:3] for pair in said.graded),
        sorted(example.id for example in said.examples()),
        images.latest_revision(tx, said.image_ids()),
    ]
    return content_hash(json.dumps([settings, content], sort_keys=True).encode())


def gather(
    tx: sa.Connection,
    sample: Sequence[int],
    fingerprints: Mapping[str, str],
    projection: Projection,
    said: LensFeedback,
    aspects: Mix | None = None,
) -> Evidence:
    """Gathers what a learner learns from."""
    points = [np.empty((0, sum(projection.sizes.values())), np.float32)]

    def place(table: VectorTable, owners: Iterable[int]) -> dict[int, int]:
        """Adds the owners' points, and returns their rows."""
        rows: dict[int, int] = {}
        for some in chunks(sorted(owners)):
            found, raw = load_raw(tx, table, list(some), fingerprints)
            rows |= {owner: row for row, owner in enumerate(found.tolist(), sum(map(len, points)))}
            points.append(projection.transform(raw))
        return rows

    image_row = place(IMAGE_VECTORS, said.image_ids().union(sample))
    outside_row = place(EXAMPLE_VECTORS, (example.id for example in said.examples() if not example.image_id))

    def rows(ids: Iterable[int | None]) -> tuple[int, ...]:
        return tuple(image_row[image_id] for image_id in ids if image_id in image_row)

    lacking = {e: rows(ids) for e, ids in said.results_by_example().items() if e not in outside_row}
    points = [np.concatenate(points)]
    for example_id, point in _completed(tx, lacking, points[0], fingerprints, projection):
        outside_row[example_id] = len(image_row) + len(outside_row)
        points.append(point[None])

    def query_rows(entry: feedback.Feedback | clicks.ClickRecord) -> tuple[int, ...]:
        if entry.query_id is None or entry.query_id not in said.asked:
            return rows([entry.image_id])
        parts = said.asked[entry.query_id].examples
        outside = tuple(outside_row[part.id] for part in parts if part.id in outside_row)
        return rows(part.image_id for part in parts) + outside

    def judgement(entry: feedback.Feedback) -> Judgement | None:
        query, relevant, shown = query_rows(entry), rows(entry.marks.relevant), rows(_shown(entry))
        if entry.but or entry.without:
            # The user asked for a difference from the examples, and may have refused a result for the words
            # alone. All that holds beyond this search is that the right results resemble each other.
            return Judgement(relevant[0], relevant[1:], (), ()) if len(relevant) > 1 else None
        if entry.text:
            # Words have no place among the images, so the first image that fits them stands in.
            query, relevant = relevant[:1], relevant[1:]
            shown = tuple(row for row in shown if row not in query)
        # The examples of one query belong together, so the first leads and the others are relevant to it.
        return (
            Judgement(query[0], query[1:] + relevant, rows(entry.marks.irrelevant), shown) if query else None
        )

    def clicks_of(record: clicks.ClickRecord) -> Clicks | None:
        if record.but or record.without:
            return None  # What was passed over may have failed the words alone.
        page = record.clicks
        query = rows(page.chosen or page.clicked)[:1] if record.text else query_rows(record)
        shown, clicked, chosen = (
            tuple(row for row in rows(ids) if row not in query)
            for ids in (page.shown, page.clicked, page.chosen)
        )
        return Clicks(query[0], shown, clicked, chosen) if query and shown else None

    return Evidence(
        points=np.concatenate(points),
        blocks=blocks_of(projection, aspects),
        in_library=np.arange(sum(map(len, points))) < len(image_row),
        library_size=revisions.state(tx).image_count,
        judgements=tuple(filter(None, map(judgement, said.judged))),
        pairs=tuple(
            GradedPair(e[0], e[1], p.similarity) for p in said.graded if len(e := rows([p.a, p.b])) == 2
        ),
        clicks=tuple(filter(None, map(clicks_of, said.clicked))),
        is_mix_named=bool(starting_shares(projection.blocks, aspects)),
    )


def _completed(
    tx: sa.Connection,
    results: Mapping[int, Sequence[int]],
    points: Vectors,
    fingerprints: Mapping[str, str],
    projection: Projection,
) -> Iterator[tuple[int, Vectors]]:
    """Yields the point of each outside picture that has only some of the descriptors, so that it teaches.

    `results` has, by example, the rows of `points` that its search showed. Their mean fills the blocks that
    the example lacks: that favours no result, where the clicked ones would make those blocks look right.
    """
    for some in chunks(sorted(example for example, rows in results.items() if rows)):
        filled = np.stack([points[list(results[example])].mean(axis=0) for example in some])
        has_any, end = np.zeros(len(some), np.bool_), 0
        for name, size in projection.sizes.items():
            found, raw = load_raw(tx, EXAMPLE_VECTORS, list(some), {name: fingerprints[name]})
            has_it = np.isin(some, found)
            filled[has_it, end : (end := end + size)] = projection.blocks[name].transform(raw[name])
            has_any |= has_it
        yield from ((some[n], filled[n]) for n in np.flatnonzero(has_any).tolist())


def _newest_clicks(tx: sa.Connection, lens_id: int) -> list[clicks.ClickRecord]:
    found, places = [], 0
    for has_click, most in ((True, _MOST_WITH_A_CLICK), (False, _MOST_WITHOUT_A_CLICK)):
        for record in islice(clicks.newest_first(tx, lens_id, has_click=has_click), most):
            page = record.clicks
            shown = tuple(dict.fromkeys(page.shown[:_PLACES] + page.clicked))
            if (places := places + len(shown)) > _MOST_PLACES:
                break
            found.append(replace(record, clicks=replace(page, shown=shown)))
    return sorted(found, key=lambda record: record.id)


def _shown(entry: feedback.Feedback) -> Sequence[int]:
    return entry.marks.shown or entry.marks.guessed_shown
