"""Reads a lens's marks and graded pairs as one signed graph."""

import sqlalchemy as sa

from likewise.storage.db.tables import examples, feedback, marks, pairs


def newest_edges(tx: sa.Connection, lens_id: int, limit: int) -> list[tuple[int, int, float]]:
    """Returns up to `limit` edges of each kind: two ends, and a weight from −1 (apart) to 1 (together).

    An end is an image's id, or the negated id of a stored query, which belongs with its library images.
    """
    ours, is_marked = feedback.c.lens_id == lens_id, marks.c.relevant.is_not(None)
    query = sa.func.coalesce(feedback.c.image_id, -feedback.c.query_id)
    marked = (
        sa.select(query, marks.c.image_id, sa.case((marks.c.relevant, 1), else_=-1))
        .join_from(feedback, marks)
        .where(ours, is_marked)
        .order_by(feedback.c.id.desc(), marks.c.image_id)
    )
    has_marks = sa.exists().where(marks.c.feedback_id == feedback.c.id, is_marked)
    parts = (
        sa.select(query, examples.c.image_id, sa.literal(1))
        .join_from(feedback, examples, feedback.c.query_id == examples.c.query_id)
        .where(ours, has_marks, examples.c.image_id.is_not(None))
        .order_by(feedback.c.id.desc(), examples.c.id)
    )
    graded = (
        sa.select(pairs.c.a, pairs.c.b, 2 * pairs.c.similarity - 1)
        .where(pairs.c.lens_id == lens_id)
        .order_by(pairs.c.id.desc())
    )
    rows = (row for select in (marked, parts, graded) for row in tx.execute(select.limit(limit)))
    return [(a, b, float(weight)) for a, b, weight in rows if a != b]
