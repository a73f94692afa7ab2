"""Gathers a lens's feedback and the vectors that it speaks of, in the form that learners take."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from likewise.app.core.model import load_raw
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.features.projection import Projection
from likewise.learning.evidence import Block, Evidence, GradedPair, Judgement
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import chunks
from likewise.storage.index.base import NO_IDS, sampled
from likewise.storage.records import feedback, images, pairs, queries, revisions
from likewise.storage.records.vectors import EXAMPLE_VECTORS, IMAGE_VECTORS, VectorTable

_SAMPLE_SIZE = 4_000


def library_sample(tx: sa.Connection) -> list[int]:
    kept = NO_IDS
    for ids in images.ids_in_pieces(tx, 500_000):
        kept = sampled(np.concatenate([kept, ids]), _SAMPLE_SIZE)
    sample: list[int] = kept.tolist()
    return sample


def fit_projection(tx: sa.Connection, sample: list[int], fingerprints: Mapping[str, str]) -> Projection:
    return Projection.fit(load_raw(tx, IMAGE_VECTORS, sample, fingerprints)[1])


def blocks_of(projection: Projection) -> tuple[Block, ...]:
    return tuple(
        Block(name, size, DESCRIPTORS[name].weight, DESCRIPTORS[name].joint_components)
        for name, size in projection.sizes.items()
    )


def gather(
    tx: sa.Connection,
    sample: Sequence[int],
    fingerprints: Mapping[str, str],
    projection: Projection,
    lens_id: int | None,
    recipe_in_use: str,
) -> Evidence:
    """Gathers what a learner learns from. Without a `lens_id`, that is the sample alone."""
    judged = feedback.newest_first(tx, lens_id)[::-1] if lens_id else []
    graded = pairs.of_lens(tx, lens_id) if lens_id else []
    asked = queries.by_ids(tx, (entry.query_id for entry in judged if entry.query_id))
    examples = [example for query in asked.values() for example in query.examples]

    image_ids = {*sample, *(end for pair in graded for end in (pair.a, pair.b))}
    image_ids.update(example.image_id for example in examples if example.image_id)
    for entry in judged:
        image_ids.update(entry.marks.relevant, entry.marks.irrelevant, _shown(entry))
        image_ids.update([entry.image_id] if entry.image_id else [])

    points = [np.empty((0, sum(projection.sizes.values())), np.float32)]

    def place(table: VectorTable, owners: Iterable[int]) -> dict[int, int]:
        """Adds the owners' points, and returns their rows."""
        rows: dict[int, int] = {}
        for some in chunks(sorted(owners)):
            found, raw = load_raw(tx, table, list(some), fingerprints)
            rows |= {owner: row for row, owner in enumerate(found.tolist(), sum(map(len, points)))}
            points.append(projection.transform(raw))
        return rows

    image_row = place(IMAGE_VECTORS, image_ids)
    outside_row = place(EXAMPLE_VECTORS, (example.id for example in examples if not example.image_id))

    def rows(ids: Iterable[int | None]) -> tuple[int, ...]:
        return tuple(image_row[image_id] for image_id in ids if image_id in image_row)

    def query_rows(entry: feedback.Feedback) -> tuple[int, ...]:
        if entry.query_id not in asked:
            return rows([entry.image_id])
        parts = asked[entry.query_id].examples
        outside = tuple(outside_row[part.id] for part in parts if part.id in outside_row)
        return rows(part.image_id for part in parts) + outside

    def judgement(entry: feedback.Feedback) -> Judgement | None:
        query, relevant, shown = query_rows(entry), rows(entry.marks.relevant), rows(_shown(entry))
        if entry.query_id in asked and asked[entry.query_id].text:
            # Words have no place among the images, so the first image that fits them stands in.
            query, relevant = relevant[:1], relevant[1:]
            shown = tuple(row for row in shown if row not in query)
        # The examples of one query belong together, so the first leads and the others are relevant to it.
        return (
            Judgement(query[0], query[1:] + relevant, rows(entry.marks.irrelevant), shown) if query else None
        )

    judgements = tuple(filter(None, map(judgement, judged)))
    matrix: Vectors = np.concatenate(points)
    return Evidence(
        points=matrix,
        blocks=blocks_of(projection),
        in_library=np.arange(len(matrix)) < len(image_row),
        library_size=revisions.state(tx).image_count,
        judgements=judgements,
        pairs=tuple(GradedPair(e[0], e[1], p.similarity) for p in graded if len(e := rows([p.a, p.b])) == 2),
        recipe_in_use=recipe_in_use,
    )


def _shown(entry: feedback.Feedback) -> Sequence[int]:
    return entry.marks.shown or entry.marks.guessed_shown
