"""Adds the times of marks, mends the marks and pairs that were stored wrongly, and sorts collections anew."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, TRASHED_ROWS, owner, queue

_MARK = ("feedback_id", "image_id", "relevant", "position", "guessed_position", "revision")
_marks = sa.table("marks", *(sa.column(name, sa.Boolean if name == "relevant" else None) for name in _MARK))
_JUDGEMENTS = """SELECT f.id, f.lens_id, f.image_id, f.query_id, q.text, q.but, q.without,
    COALESCE(f.key, '') LIKE 'import-%' AS is_imported, MIN(m.revision) AS revision
    FROM feedback f JOIN marks m ON m.feedback_id = f.id LEFT JOIN queries q ON q.id = f.query_id
    WHERE f.lens_id IN (SELECT lens_id FROM feedback WHERE key LIKE 'import-%')
    GROUP BY f.id, q.id HAVING COUNT(m.relevant) > 0 ORDER BY f.id"""
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|eval|dev)(set|data)?(?![a-z])")
_RELEARN = """UPDATE lenses SET feedback_revision = feedback_revision + 1,
    withdrawn_revision = feedback_revision + 1 WHERE id = :id RETURNING adapt_after, adapted_version"""


def upgrade() -> None:
    op.create_table(
        "decisions",
        owner("decisions", "lens_id", "lenses"),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("image_id", ID, autoincrement=False, nullable=False),
        sa.Column("verdict", sa.Boolean),
        sa.Column("decided_at", sa.DateTime),
        sa.PrimaryKeyConstraint("lens_id", "subject", "image_id", name=op.f("pk_decisions")),
    )
    for name in ("may_gain", "may_lose"):
        op.add_column("collections", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.true()))
    # In format 2, a first wrong mark let more wrong images in.
    op.execute("UPDATE collections SET revision = revision + 1")
    _fold_doubled_searches(op.get_bind())
    _regrade_splits(op.get_bind())


def _fold_doubled_searches(tx: sa.Connection) -> None:
    """Folds each search that an import doubled into the one that was there."""
    searches, mended = defaultdict[Hashable, list[Any]](list), set()
    for row in tx.execute(sa.text(_JUDGEMENTS)).all():
        searches[row.lens_id, row.text, row.but, row.without, _examples(tx, row)].append(row)
    for rows in searches.values():
        # What one import brought side by side were separate searches where it came from.
        first = rows[0]
        originals = [
            r for r in rows if not r.is_imported or (first.is_imported and r.revision == first.revision)
        ]
        if doubles := [row for row in rows if row not in originals and row.id > first.id]:
            _fold(tx, originals, doubles)
            mended.add(first.lens_id)
    for lens_id in sorted(mended):
        adapt_after, learned = tx.execute(sa.text(_RELEARN), {"id": lens_id}).one()
        if adapt_after is not None and learned:
            queue(tx, "adapt", lens_id)


def _examples(tx: sa.Connection, judgement: Any) -> frozenset[object]:
    if judgement.query_id is None:
        return frozenset([judgement.image_id])
    select = sa.text("SELECT image_id, picture FROM examples WHERE query_id = :id")
    return frozenset(
        i or sha256(picture).digest() for i, picture in tx.execute(select, {"id": judgement.query_id})
    )


def _fold(tx: sa.Connection, originals: Sequence[Any], doubles: Sequence[Any]) -> None:
    """Moves the doubles' marks to the last original. A user's own holds, else the latest import's."""
    judgements, kept = {row.id: row for row in (*originals, *doubles)}, originals[-1].id
    select = sa.select(_marks).where(_marks.c.feedback_id.in_(judgements))
    marks = tx.execute(select.order_by(_marks.c.feedback_id, _marks.c.position)).all()

    def authority(mark: Any) -> tuple[bool, int]:
        its = judgements[mark.feedback_id]
        return not its.is_imported or mark.revision > its.revision, mark.revision

    winners = {mark.image_id: mark for mark in sorted(marks, key=authority) if mark.relevant is not None}
    doomed = {row.id for row in doubles}
    rows = {(m.feedback_id, m.image_id): m._asdict() for m in marks if m.feedback_id not in doomed}
    places = [
        row["position"] for (its, _), row in rows.items() if its == kept and row["position"] is not None
    ]
    place = max(places, default=-1)
    for mark in (mark for mark in marks if mark.feedback_id in doomed):
        blank = dict.fromkeys(_MARK) | {
            "feedback_id": kept,
            "image_id": mark.image_id,
            "revision": mark.revision,
        }
        row = rows.setdefault((kept, mark.image_id), blank)
        if row["position"] is None and mark.position is not None:
            row["position"] = place = place + 1
        if mark.relevant is not None:
            for its in (row, *(rows[key] for one in originals if (key := (one.id, mark.image_id)) in rows)):
                if its is row or its["relevant"] is not None:
                    its["relevant"] = winners[mark.image_id].relevant
    tx.execute(_marks.delete().where(_marks.c.feedback_id.in_(judgements)))
    tx.execute(_marks.insert(), list(rows.values()))
    for double in sorted(doomed, reverse=True):
        _move_trashed_marks(tx, double, kept)
        tx.execute(sa.text("DELETE FROM feedback WHERE id = :id"), {"id": double})


def _move_trashed_marks(tx: sa.Connection, double: int, kept: int) -> None:
    """Gives the kept judgement the double's marks on images in the trash, unless it has its own."""
    t = TRASHED_ROWS.c
    has_own = t.trash_id.in_(
        sa.select(t.trash_id).where(t.table_name == "marks", t.row_id == kept).correlate(None)
    )
    select = sa.select(t.id, t.content).where(t.table_name == "marks", t.row_id == double, ~has_own)
    for row_id, content in tx.execute(select).all():
        moved = content | {"feedback_id": kept, "position": None}
        tx.execute(TRASHED_ROWS.update().where(t.id == row_id).values(row_id=kept, content=moved))


def _regrade_splits(tx: sa.Connection) -> None:
    """Corrects the pairs from folders which said that a class differs from itself."""
    changed_lenses = set()
    unlike = """SELECT pairs.id, pairs.lens_id, one.folder, other.folder FROM pairs
        JOIN images one ON one.id = pairs.a JOIN images other ON other.id = pairs.b
        WHERE pairs.source = 'folders' AND pairs.similarity = 0"""
    for pair_id, lens_id, *folders in tx.execute(sa.text(unlike)).all():
        one, other = (folder.casefold().split("/") for folder in folders)
        if _differ_only_in_splits(one, other):
            tx.execute(sa.text("UPDATE pairs SET similarity = 1 WHERE id = :id"), {"id": pair_id})
            changed_lenses.add(lens_id)
    for lens_id in changed_lenses:
        tx.execute(sa.text(_RELEARN), {"id": lens_id}).one()
        # Even a build that finds nothing to do ends by queueing the adaptation that is due.
        queue(tx, "build", lens_id)


def _differ_only_in_splits(one: list[str], other: list[str]) -> bool:
    """Whether they are like `train/cat` and `test/cat`, or like `set/cat/train` and `set/cat/test`."""
    different = [names for names in zip(one, other, strict=False) if names[0] != names[1]]
    are_splits = all(_SPLIT.search(name) for names in different for name in names)
    return (
        len(one) == len(other) > 1
        and bool(different)
        and are_splits
        and (one[-1] == other[-1] or len(one) > 2)
    )
