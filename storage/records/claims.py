"""Stores what was said of the images of a merge, for as long as the merge can be undone."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.db.base import chunks, execute_among, replace_rows
from likewise.storage.db.tables import claims, library, trash

_ENDS = (claims.c.image_id, claims.c.other_id)


class Move(NamedTuple):
    revision: int  # the library's, which orders the merges
    copy: int
    keep: int


class Slot(NamedTuple):
    """A question that has one answer, such as an image's mark in one search."""

    kind: str
    key: str
    image_id: int
    other_id: int  # a pair's second image, and otherwise the same


@dataclass(frozen=True)
class Claim:
    """A row as it was before any merge, with the merges that carried it to its slot."""

    slot: Slot
    row: dict[str, Any]
    moves: tuple[Move, ...] = ()
    overruled_at: int | None = None  # a revision by which the user had answered the slot anew
    id: int | None = None


def key_of(*values: object) -> str:
    return json.dumps(values)


def about(tx: sa.Connection, image_ids: Collection[int], kinds: Collection[str]) -> list[Claim]:
    """Reads the claims on these images' slots, the oldest first."""
    select = sa.select(claims).where(claims.c.kind.in_(kinds))
    rows = {row.id: row for end in _ENDS for row in execute_among(tx, select, end, image_ids)}
    return [_claim(rows[claim_id]) for claim_id in sorted(rows)]


def replace(tx: sa.Connection, old: Iterable[Claim], new: Iterable[Claim]) -> None:
    """Writes the difference."""
    gone, rows = {claim.id: claim for claim in old}, list[dict[str, Any]]()
    for claim in new:
        if gone.get(claim.id) == claim:
            del gone[claim.id]
        else:
            said = {"content": claim.row, "moves": claim.moves, "overruled_at": claim.overruled_at}
            rows.append(claim.slot._asdict() | said)
    replace_rows(tx, claims.c.id, gone, rows)


def overrule(tx: sa.Connection, kind: str, image_ids: Sequence[int], keys: Collection[str]) -> None:
    """Notes that the user has answered these slots, so that undoing an earlier merge leaves them alone.

    A changed answer is noticed without this. One that repeats what the merge gave is not.
    """
    standing = claims.update().where(claims.c.kind == kind, claims.c.overruled_at.is_(None))
    overruled = standing.values(overruled_at=sa.select(library.c.revision).scalar_subquery())
    for some, names in product(chunks(image_ids), chunks(list(keys))):
        tx.execute(overruled.where(claims.c.image_id.in_(some), claims.c.key.in_(names)))


def forget_marks(tx: sa.Connection, feedback_id: int) -> None:
    tx.execute(claims.delete().where(claims.c.kind == tables.marks.name, claims.c.key == key_of(feedback_id)))


def forget_pairs(tx: sa.Connection, lens_id: int, source: str | None) -> None:
    """Drops the claims on a lens's pairs: all, or those made from a `source`."""
    of_lens = (claims.c.kind == tables.pairs.name) & (claims.c.key == key_of(lens_id))
    found = tx.execute(sa.select(claims.c.id, claims.c.content).where(of_lens))
    doomed = [row.id for row in found if source in (None, row.content["source"])]
    execute_among(tx, claims.delete(), claims.c.id, doomed)


def prune(tx: sa.Connection, image_ids: Collection[int]) -> None:
    """Drops the claims about these images that no merge in the trash needs."""
    is_needed = sa.or_(*(sa.exists().where(trash.c.merged_into == end) for end in _ENDS))
    for end in _ENDS:
        execute_among(tx, claims.delete().where(~is_needed), end, image_ids)


def _claim(row: sa.Row[Any]) -> Claim:
    slot = Slot(row.kind, row.key, row.image_id, row.other_id)
    return Claim(slot, row.content, tuple(map(Move._make, row.moves)), row.overruled_at, row.id)
