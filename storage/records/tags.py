"""Stores the tags on images: the users' own, and those that a photo's keywords gave it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from likewise.storage.db.base import chunks, execute_among, replace_rows
from likewise.storage.db.tables import hierarchies, images, tags
from likewise.storage.records import claims, revisions, spellings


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


def put_hierarchies(tx: sa.Connection, paths: Mapping[int, set[str]]) -> None:
    """Gives each image these paths of keywords in place of those that it has."""
    stored = defaultdict[int, set[str]](set)
    for image_id, path in execute_among(tx, sa.select(hierarchies), hierarchies.c.image_id, paths):
        stored[image_id].add(path)
    if changed := [image_id for image_id in paths if paths[image_id] != stored[image_id]]:
        rows = [{"image_id": image_id, "path": path} for image_id in changed for path in paths[image_id]]
        replace_rows(tx, hierarchies.c.image_id, changed, rows)
        revisions.relabel(tx)


def hierarchy_counts(tx: sa.Connection) -> dict[str, int]:
    """Counts the images of each path that still have the tag in which it ends."""
    path, length = hierarchies.c.path, sa.func.length
    is_its_end = sa.func.substr(path, length(path) - length(tags.c.tag)) == "|" + tags.c.tag
    return spellings.counts(
        tx, path, sa.exists().where(tags.c.image_id == hierarchies.c.image_id, is_its_end)
    )


def adopt_keywords(tx: sa.Connection, image_id: int) -> None:
    """Makes all of an image's tags the user's own, so that they outlast the file that gave them."""
    tx.execute(tags.update().where(tags.c.image_id == image_id).values(is_keyword=False))


def counts(tx: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[str, int]:
    """Counts the images of each tag: all, or those that meet the conditions."""
    among = [tags.c.image_id.in_(sa.select(images.c.id).where(*conditions))] if conditions else []
    return spellings.counts(tx, tags.c.tag, *among)


def change(
    tx: sa.Connection, ids: Collection[int], add: Collection[str], remove: Collection[str]
) -> tuple[int, set[str]]:
    """Removes tags, whatever their case, and then adds others. An image keeps a spelling that it has.

    Returns how many images have other tags than before, and those to remove that none had.
    """
    named = list({*add, *remove, *spellings.stored(tx, tags.c.tag, [*add, *remove])})
    changed, found, removed = 0, set[str](), {tag.casefold() for tag in remove}

    def after(own: set[str]) -> set[str]:
        kept = {tag for tag in own if tag.casefold() not in removed}
        present = {tag.casefold() for tag in kept}
        return kept | {tag for tag in add if tag.casefold() not in present}

    for some in chunks(list(set(ids))):
        before = defaultdict[int, set[str]](set)
        taken = tags.delete().where(tags.c.image_id.in_(some)).returning(tags.c.image_id, tags.c.tag)
        for image_id, tag in execute_among(tx, taken, tags.c.tag, named):
            before[image_id].add(tag)
        claims.overrule(tx, tags.name, some, [claims.key_of(tag) for tag in named])
        now = {image_id: after(before[image_id]) for image_id in some}
        if add:
            tx.execute(tags.insert(), [{"image_id": i, "tag": tag} for i in some for tag in now[i]])
        changed += sum(before[image_id] != now[image_id] for image_id in some)
        found.update(*before.values())
    if changed:
        revisions.relabel(tx)
    folded = {tag.casefold() for tag in found}
    return changed, {tag for tag in remove if tag.casefold() not in folded}
