"""Stores when each mark was last set or taken back, so that an import can tell which word is the later."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.tables import decisions


class Decision(NamedTuple):
    verdict: bool | None  # None where it was withdrawn
    at: datetime | None  # None where it came from a file without times


Decisions = dict[int, Decision]
"""By image."""


def put(tx: sa.Connection, lens_id: int, subject: str, new: Mapping[int, Decision]) -> None:
    own = decisions.delete().where(decisions.c.lens_id == lens_id, decisions.c.subject == subject)
    for some in chunks(list(new)):
        tx.execute(own.where(decisions.c.image_id.in_(some)))
        rows = [{"image_id": i, "verdict": new[i].verdict, "decided_at": new[i].at} for i in some]
        tx.execute(decisions.insert().values(lens_id=lens_id, subject=subject), rows)


def of_lens(tx: sa.Connection, lens_id: int, subject: str | None = None) -> defaultdict[str, Decisions]:
    """Reads a lens's decisions by their subjects: all, or those on one `subject`."""
    found = defaultdict[str, Decisions](dict)
    select = sa.select(decisions).where(decisions.c.lens_id == lens_id).order_by(*decisions.primary_key)
    for row in tx.execute(select.where(decisions.c.subject == subject) if subject else select):
        found[row.subject][row.image_id] = Decision(row.verdict, row.decided_at)
    return found
