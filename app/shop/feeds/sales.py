"""Reads the dates of sales, and begins and ends each on time, also between two syncs."""

# Moments are in UTC without a zone, as the database has them.
# ruff: noqa: DTZ001, DTZ007, DTZ901

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

from likewise.app.images.catalogue import with_changes
from likewise.storage.db.base import Database, now
from likewise.storage.records import catalogue, feeds, variants

_AT_ONCE = 500
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")


class Period(NamedTuple):
    """When a sale price holds, as the feed has it. An empty date leaves that side open."""

    start: str
    end: str
    zone: tzinfo | None  # of dates that name none. None is this machine's.


Prices = dict[str, str | None]
"""A variant's `price` and `sale_price`. None removes the key."""


def read_moment(text: str, zone: tzinfo | None, *, is_end: bool = False) -> datetime:
    """Gives the moment in UTC. An end without a time includes its day. Raises `ValueError` with the cause."""
    day, *clock = re.split(r"[T\s]+", text.strip(), maxsplit=1)
    readings = set()
    for spelling in _DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(day, spelling))
    with suppress(ValueError):
        [moment] = readings
        moment = min(max(moment, datetime(1971, 1, 1)), datetime(2999, 1, 1))  # which every platform converts
        if clock:
            digits = re.sub(r"^(?=[0-9]:)", "0", clock[0].replace(" ", ""))
            moment = datetime.combine(moment, time.fromisoformat(digits))
        elif is_end:
            moment += timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).replace(tzinfo=None)
    raise ValueError(f"{text[:50]!r} is no date like 2024-12-31 23:59")


def prices_from(moment: datetime, fields: dict[str, Any], sale: Period) -> list[tuple[datetime, Prices]]:
    """Lists the prices at that moment, and then each later change. Raises `ValueError` for a bad date."""
    regular, reduced = fields.get("regular_price"), fields["sale_price"]
    on: Prices = {"price": reduced, "sale_price": reduced}
    off: Prices = {"price": regular, "sale_price": None}
    start = read_moment(sale.start, sale.zone) if sale.start else datetime.min
    end = read_moment(sale.end, sale.zone, is_end=True) if sale.end else datetime.max
    if end <= max(start, moment) or (regular and float(reduced) >= float(regular)):
        return [(moment, off)]
    prices = [(moment, off), (start, on)] if moment < start else [(moment, on)]
    return [*prices, (end, off)] if sale.end else prices


def change_due_prices(database: Database) -> bool:
    """Makes some of the changes whose time has come, in one short transaction. False if there are none."""
    with database.writing() as tx:
        due = feeds.take_price_changes(tx, now(), _AT_ONCE)
        described, stored = catalogue.fields_of(tx, due), variants.of_images(tx, due)
        for image_id, image in described.items():
            whole = variants.whole(image["group"], image["external_id"], image["metadata"], stored[image_id])
            each = [one.metadata | {"group": one.group, "external_id": one.external_id} for one in whole]
            for number, prices in due[image_id]:
                each[number] = with_changes(each[number], prices)
            by_hand = {key: value for key, value in image["metadata"].items() if key in variants.IDS}
            metadata, stored[image_id] = variants.split(each)
            image["metadata"] = metadata | by_hand
        variants.put(tx, stored)
        catalogue.put_many(tx, described)
    return bool(due)
