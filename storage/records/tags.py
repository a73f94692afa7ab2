"""Stores the users' tags on images."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.tables import tags
from likewise.storage.records import revisions


def of_images(tx: sa.Connection, ids: Sequence[int]) -> defaultdict[int, list[str]]:
    found = defaultdict(list)
    for some in chunks(ids):
        for image_id, tag in tx.execute(sa.select(tags).where(tags.c.image_id.in_(some)).order_by("tag")):
            found[image_id].append(tag)
    return found


def every(tx: sa.Connection) -> dict[int, list[str]]:
    found = defaultdict(list)
    for image_id, tag in tx.execute(sa.select(tags)):
        found[image_id].append(tag)
    return found


def counts(tx: sa.Connection) -> dict[str, int]:
    select = sa.select(tags.c.tag, sa.func.count()).group_by(tags.c.tag)
    return {row[0]: row[1] for row in tx.execute(select)}


def change(tx: sa.Connection, ids: Collection[int], add: Collection[str], remove: Collection[str]) -> None:
    revisions.relabel(tx)
    for some in chunks(list(set(ids))):
        tx.execute(tags.delete().where(tags.c.image_id.in_(some), tags.c.tag.in_([*add, *remove])))
        if add:
            tx.execute(tags.insert(), [{"image_id": i, "tag": tag} for i in some for tag in set(add)])
