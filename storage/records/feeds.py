"""Stores what a sync must remember: where pictures came from, its images, and the sales to come."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among, fetch, now, replace_rows
from likewise.storage.db.tables import feed_images, feed_pictures, feeds, images, price_changes
from likewise.storage.records import collections, revisions


class Source(NamedTuple):
    """The image that an address gave, and its validators at that time."""

    image_id: int
    etag: str | None
    modified: str | None

    @property
    def has_validator(self) -> bool:
        return bool(self.etag or self.modified)


class Member(NamedTuple):
    """An image that a feed has described."""

    product: str
    digest: str
    dropped: bool | int  # SQLite's driver gives 0 or 1


class Memory(NamedTuple):
    """What one sync of a feed leaves for the next."""

    keys: list[str]
    ending: dict[str, Any] | None
    placeholders: dict[str, Any] | None


def sources(tx: sa.Connection) -> dict[str, Source]:
    """Reads them by address. Those that were checked longest ago come first."""
    select = "SELECT address, image_id, etag, modified FROM feed_pictures ORDER BY checked_at, image_id"
    return {row[0]: Source._make(row[1:]) for row in fetch(tx, select)}


def put_sources(tx: sa.Connection, by_address: Mapping[str, Source]) -> None:
    rows = [{"address": address, "checked_at": now()} | one._asdict() for address, one in by_address.items()]
    replace_rows(tx, feed_pictures.c.address, by_address, rows)


def forget_sources_of(tx: sa.Connection, image_id: int) -> None:
    tx.execute(feed_pictures.delete().where(feed_pictures.c.image_id == image_id))


def members(tx: sa.Connection, feed: str) -> dict[int, Member]:
    select = (
        "SELECT id, product, digest, dropped FROM feed_images JOIN images ON id = image_id WHERE feed = ?"
    )
    return {row[0]: Member._make(row[1:]) for row in fetch(tx, select, feed)}


def of_other_feeds(tx: sa.Connection, feed: str) -> dict[int, tuple[str, str]]:
    """Gives the feed and the product of each image by which another feed's product is found."""
    select = """SELECT id, feed, product FROM feed_images JOIN images ON id = image_id
        WHERE feed != ? AND NOT dropped AND external_id IS NOT NULL"""
    return {row[0]: (row[1], row[2]) for row in fetch(tx, select, feed)}


def put_members(tx: sa.Connection, feed: str, by_image: Mapping[int, Member]) -> None:
    """Gives the images to this feed, and puts them back among the results."""
    rows = [
        {"image_id": i, "feed": feed, "product": m.product, "digest": m.digest} for i, m in by_image.items()
    ]
    replace_rows(tx, feed_images.c.image_id, by_image, rows)
    returned = images.update().where(images.c.dropped).values(dropped=False).returning(images.c.id)
    if execute_among(tx, returned, images.c.id, by_image):
        collections.outdate_estimates(tx)


def drop(tx: sa.Connection, ids: Sequence[int]) -> None:
    if ids:
        revisions.relabel(tx)
        execute_among(tx, images.update().values(dropped=True), images.c.id, ids)
        collections.outdate_estimates(tx)


def memory_of(tx: sa.Connection, feed: str) -> Memory:
    select = sa.select(*feeds.c[Memory._fields]).where(feeds.c.name == feed)
    return Memory._make(tx.execute(select).first() or ([], None, None))


def put_memory(tx: sa.Connection, feed: str, memory: Memory) -> None:
    replace_rows(tx, feeds.c.name, [feed], [{"name": feed} | memory._asdict()])


def put_price_changes(tx: sa.Connection, by_image: Mapping[int, Sequence[tuple[str, int, Any]]]) -> None:
    """Replaces the images' changes, each of which is a moment, the number of a variant and its prices."""
    rows = [
        {"image_id": image_id, "due_at": datetime.fromisoformat(moment), "number": number, "prices": prices}
        for image_id, changes in by_image.items()
        for moment, number, prices in changes
    ]
    replace_rows(tx, price_changes.c.image_id, by_image, rows)


def has_price_change(tx: sa.Connection, until: datetime) -> bool:
    return bool(tx.scalar(sa.select(sa.exists().where(price_changes.c.due_at <= until))))


def take_price_changes(tx: sa.Connection, until: datetime, most: int) -> dict[int, list[tuple[int, Any]]]:
    """Removes the due changes of at most that many images. Returns their numbers and prices, in order."""
    is_due = price_changes.c.due_at <= until
    ids = set(tx.scalars(sa.select(price_changes.c.image_id).where(is_due).limit(most)))
    taken, due = is_due & price_changes.c.image_id.in_(ids), defaultdict(list)
    for row in tx.execute(sa.select(price_changes).where(taken).order_by(price_changes.c.due_at)):
        due[row.image_id].append((row.number, row.prices))
    tx.execute(price_changes.delete().where(taken))
    return due
