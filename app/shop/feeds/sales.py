"""Begins and ends sales between two syncs."""

from likewise.app.shop.feeds.dates import with_prices
from likewise.storage.db.base import Database, now
from likewise.storage.records import catalogue, price_changes, variants

_AT_ONCE = 500


def change_due_prices(database: Database) -> None:
    """Makes the changes whose time has come, in short transactions."""
    while True:
        with database.reading() as tx:
            if not price_changes.any_due(tx, now()):
                return
        with database.writing() as tx:
            due = price_changes.take_due(tx, now(), _AT_ONCE)
            described, stored = catalogue.fields_of(tx, due), variants.of_images(tx, due)
            for image_id, image in described.items():
                own = stored.get(image_id, ())
                whole = variants.whole(image["group"], image["external_id"], image["metadata"], own)
                each = [one.metadata | {"group": one.group, "external_id": one.external_id} for one in whole]
                for _, number, prices in due[image_id]:
                    each[number] = with_prices(each[number], prices)
                by_hand = {key: value for key, value in image["metadata"].items() if key in variants.IDS}
                metadata, stored[image_id] = variants.split(each)
                image["metadata"] = metadata | by_hand
            variants.put(tx, stored)
            catalogue.put_many(tx, described)
