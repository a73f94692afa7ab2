"""Stores the sketches that copies are found by, the verdicts on their pixels, and dismissals."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from likewise.storage.arrays import Ids
from likewise.storage.db.base import chunks, execute_among, fetch_ids, replace_rows
from likewise.storage.db.tables import comparisons, dismissals, images, locations, sketches, trashed_rows


class Sketched(NamedTuple):
    id: int
    revision: int
    sha256: str
    format: str
    width: int
    height: int
    byte_size: int
    taken_at: datetime | None
    turn: int
    miniature: bytes


class Comparison(NamedTuple):
    a: int  # the lower id
    b: int
    basis: str
    same: bool


def put_sketches(tx: sa.Connection, by_image: Mapping[int, tuple[int, bytes]]) -> None:
    """Stores a hash and a miniature for each image, in place of any that it had."""
    rows = [{"image_id": i, "hash": bits, "miniature": small} for i, (bits, small) in by_image.items()]
    replace_rows(tx, sketches.c.image_id, by_image, rows)


def hashes(tx: sa.Connection) -> tuple[Ids, Ids]:
    """Returns every plain picture's id, and its hash. A shot or a page is no file that could be spared."""
    rows = tx.execute(sa.select(sketches.c.image_id, sketches.c.hash).order_by(sketches.c.hash)).all()
    ids, bits = (np.array([row[column] for row in rows], np.int64) for column in (0, 1))
    is_plain = ~np.isin(ids, fetch_ids(tx, sa.select(images.c.id).where(images.c.source_id.is_not(None))))
    return ids[is_plain], bits[is_plain]


def sketched(tx: sa.Connection, ids: Sequence[int]) -> Iterator[Sketched]:
    """Yields images with their miniatures, in the order of `ids`, which ascend."""
    select = sa.select(*(images.c[name] for name in Sketched._fields[:-1]), sketches.c.miniature)
    for some in chunks(ids):
        rows = tx.execute(select.join(sketches).where(images.c.id.in_(some)).order_by(images.c.id))
        yield from map(Sketched._make, rows.all())


def comparisons_among(tx: sa.Connection, ids: Sequence[int]) -> list[Comparison]:
    """Reads the comparisons whose lower id is one of `ids`."""
    return list(map(Comparison._make, execute_among(tx, sa.select(comparisons), comparisons.c.a, ids)))


def put_comparisons(tx: sa.Connection, made: Collection[Comparison]) -> None:
    if rows := [comparison._asdict() for comparison in made]:
        pair = (comparisons.c.a == sa.bindparam("low")) & (comparisons.c.b == sa.bindparam("high"))
        tx.execute(comparisons.delete().where(pair), [{"low": each.a, "high": each.b} for each in made])
        tx.execute(comparisons.insert(), rows)


def at_several_paths(tx: sa.Connection, before: int | None, limit: int) -> tuple[list[int], int]:
    """Returns the ids of images with several files, descending from `before`, and their total."""
    image_id = locations.c.image_id
    present = sa.select(image_id).join(images).where(~images.c.missing)
    select = present.group_by(image_id).having(sa.func.count() > 1)
    total = tx.scalar(sa.select(sa.func.count()).select_from(select.subquery())) or 0
    rest = select if before is None else select.where(image_id < before)
    return list(tx.scalars(rest.order_by(image_id.desc()).limit(limit))), total


def dismiss(tx: sa.Connection, ids: Collection[int]) -> None:
    """Records that no two of these images are duplicates."""
    # The numbers of images in the trash stay taken, or a restore would join two dismissals.
    in_trash = sa.select(sa.func.max(trashed_rows.c.content["number"].as_integer())).where(
        trashed_rows.c.table_name == dismissals.name
    )
    number = 1 + max(tx.scalar(sa.select(sa.func.max(dismissals.c.number))) or 0, tx.scalar(in_trash) or 0)
    tx.execute(dismissals.insert(), [{"number": number, "image_id": image_id} for image_id in set(ids)])


def undismiss(tx: sa.Connection, ids: Collection[int]) -> bool:
    """Withdraws every dismissal that speaks of none but these images, and tells whether there was one."""
    by_image = dismissals_by_image(tx)
    numbers = set[int]().union(*(by_image.pop(image_id, ()) for image_id in ids))
    numbers.difference_update(*by_image.values())
    execute_among(tx, dismissals.delete(), dismissals.c.number, numbers)
    return bool(numbers)


def pass_on_dismissals(tx: sa.Connection, keep: int, copies: Collection[int]) -> None:
    """Records that `keep` is no duplicate of what its copies were dismissed with."""
    numbers = {row[0] for row in execute_among(tx, sa.select(dismissals), dismissals.c.image_id, copies)}
    members = defaultdict[int, set[int]](set)
    for number, image_id in execute_among(tx, sa.select(dismissals), dismissals.c.number, numbers):
        members[number].add(image_id)
    # Under new numbers, or a copy that is restored would count as dismissed with `keep`.
    for ids in members.values():
        if keep not in ids and (others := ids.difference(copies)):
            dismiss(tx, {keep, *others})


def dismissed_groups(tx: sa.Connection) -> dict[int, list[int]]:
    """Returns the images of each dismissal by its number, except of those that another one covers."""
    by_image, members = dismissals_by_image(tx), defaultdict[int, list[int]](list)
    for image_id, numbers in by_image.items():
        for number in numbers:
            members[number].append(image_id)

    def widest(ids: list[int]) -> int:
        return max(set.intersection(*(by_image[i] for i in ids)), key=lambda n: (len(members[n]), n))

    return {number: ids for number, ids in members.items() if len(ids) > 1 and widest(ids) == number}


def dismissals_by_image(tx: sa.Connection) -> defaultdict[int, set[int]]:
    """Returns each image's dismissals. Two images that share one are no duplicates."""
    found = defaultdict(set)
    for number, image_id in tx.execute(sa.select(dismissals)):
        found[image_id].add(number)
    return found
