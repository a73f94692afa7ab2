"""Stores the tags on images: the users' own, and those that a photo's keywords gave it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from likewise.storage.db.base import chunks, execute_among
from likewise.storage.db.tables import tags
from likewise.storage.records import claims, revisions


def of_images(tx: sa.Connection, ids: Sequence[int] | None = None) -> defaultdict[int, list[str]]:
    """Reads the tags of some images, or of all."""
    found, select = defaultdict(list), sa.select(tags.c.image_id, tags.c.tag).order_by("tag")
    rows = tx.execute(select) if ids is None else execute_among(tx, select, tags.c.image_id, ids)
    for image_id, tag in rows:
        found[image_id].append(tag)
    return found


def with_origins(tx: sa.Connection, ids: Sequence[int]) -> defaultdict[int, dict[str, bool]]:
    """Tells of each image's tags whether a keyword gave them. One that a user adds again is theirs."""
    found = defaultdict[int, dict[str, bool]](dict)
    for row in execute_among(tx, sa.select(tags), tags.c.image_id, ids):
        found[row.image_id][row.tag] = row.is_keyword
    return found


def change_keywords(
    tx: sa.Connection, given: Sequence[tuple[int, str]], withdrawn: Sequence[tuple[int, str]]
) -> None:
    """Adds and removes pairs of an image and a keyword."""
    if given:
        tx.execute(tags.insert(), [{"image_id": i, "tag": tag, "is_keyword": True} for i, tag in given])
    if withdrawn:
        this = (tags.c.image_id == sa.bindparam("image")) & (tags.c.tag == sa.bindparam("word"))
        tx.execute(tags.delete().where(this), [{"image": i, "word": tag} for i, tag in withdrawn])
    if given or withdrawn:
        revisions.relabel(tx)


def adopt_keywords(tx: sa.Connection, image_id: int) -> None:
    """Makes all of an image's tags the user's own, so that they outlast the file that gave them."""
    tx.execute(tags.update().where(tags.c.image_id == image_id).values(is_keyword=False))


def counts(tx: sa.Connection) -> dict[str, int]:
    select = sa.select(tags.c.tag, sa.func.count()).group_by(tags.c.tag)
    return {row[0]: row[1] for row in tx.execute(select)}


def change(tx: sa.Connection, ids: Collection[int], add: Collection[str], remove: Collection[str]) -> None:
    revisions.relabel(tx)
    for some in chunks(list(set(ids))):
        tx.execute(tags.delete().where(tags.c.image_id.in_(some), tags.c.tag.in_([*add, *remove])))
        claims.overrule(tx, tags.name, some, [claims.key_of(tag) for tag in (*add, *remove)])
        if add:
            tx.execute(tags.insert(), [{"image_id": i, "tag": tag} for i in some for tag in set(add)])
