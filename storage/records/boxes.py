"""Keeps the boxes that users have drawn in an image true to it when its picture changes."""

from collections.abc import Callable

import sqlalchemy as sa

from likewise.storage.db.tables import collection_marks, examples, marks
from likewise.storage.records.queries import Edges


def move(tx: sa.Connection, image_id: int, moved: Callable[[Edges], Edges]) -> None:
    """Passes each box in an image, of a mark or of a thing that is looked for, through a function."""
    for table in (marks, collection_marks, examples):
        select = sa.select(table).where(table.c.image_id == image_id, table.c.box.is_not(None))
        for row in tx.execute(select).mappings().all():
            this = table.update().where(*(column == row[column.name] for column in table.primary_key))
            tx.execute(this.values(box=moved(tuple(row["box"]))))


def forget_marked(tx: sa.Connection, image_id: int) -> None:
    """Takes the boxes off an image's marks. Each is then on the region that matches best."""
    for table in (marks, collection_marks):
        tx.execute(table.update().where(table.c.image_id == image_id).values(box=None))
