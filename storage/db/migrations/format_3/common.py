"""What the steps share: names as `tables.py` gives them, the trash, and the queue of jobs."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TRASH = sa.table("trash", *map(sa.column, ("id", "sha256", "merged_into")), sa.column("image", sa.JSON))
TRASHED_ROWS = sa.table(
    "trashed_rows", *map(sa.column, ("id", "trash_id", "table_name", "row_id")), sa.column("content", sa.JSON)
)
_jobs = sa.table(
    "jobs",
    *map(sa.column, ("kind", "lens_id", "state", "progress", "attempts")),
    *(sa.column(name, sa.DateTime) for name in ("created_at", "due_at")),
)


def owner(table: str, column: str, parent: str, nullable: bool = False) -> sa.Column[int]:
    """Makes a reference to the row that this one is deleted with."""
    key = sa.ForeignKey(f"{parent}.id", name=op.f(f"fk_{table}_{column}"), ondelete="CASCADE")
    return sa.Column(column, ID, key, nullable=nullable)


def index(table: str, *columns: str) -> None:
    op.create_index(op.f("_".join(["ix", table, *columns])), table, list(columns))


def add_in_the_trash(tx: sa.Connection, table: str, *columns: str) -> None:
    """Gives new columns, as null, to the rows of `table` that wait in the trash."""
    held = TRASHED_ROWS.c
    for row_id, content in tx.execute(sa.select(held.id, held.content).where(held.table_name == table)).all():
        wider = content | dict.fromkeys(columns)
        tx.execute(TRASHED_ROWS.update().where(held.id == row_id).values(content=wider))


def queue(tx: sa.Connection, kind: str, lens_id: int) -> None:
    """Leaves work to the running service."""
    now = datetime.now(UTC).replace(tzinfo=None)
    job = {"kind": kind, "lens_id": lens_id, "state": "queued", "progress": 0, "attempts": 0}
    tx.execute(_jobs.insert().values(**job, created_at=now, due_at=now))
