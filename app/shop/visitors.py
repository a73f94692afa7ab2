"""Tells a storefront's visitors apart, and bounds what one of them teaches a lens."""

import ipaddress
import re
from collections.abc import Collection, Iterator

import sqlalchemy as sa

from likewise.storage.records import clicks, lenses, queries
from likewise.storage.records.clicks import AsStored, Clicks

MOST_RECORDS = 10  # of one visitor in one lens: so many with a click, and so many without
MOST_CLICKS = 5  # in one record

_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


def network_of(address: str) -> str:
    """Names what one customer of a provider has: an IPv4 address or an IPv6 /64. All else is one name."""
    if found := _WITH_PORT.fullmatch(address):
        address = found[1] or found[2] or ""
    try:
        ip = ipaddress.ip_address(address)
    except ValueError:
        return ""
    if isinstance(ip, ipaddress.IPv4Address):
        return str(ip)
    return str(ip.ipv4_mapped or ip.sixtofour or ipaddress.IPv6Network((int(ip), 64), strict=False))


def within_bounds(had: Clicks, clicked: Collection[int], chosen: Collection[int]) -> Clicks:
    """Adds a visitor's clicks to a record as far as it has room, the chosen results first."""
    new = [image_id for ids in (chosen, clicked) for image_id in had.shown if image_id in ids]
    kept = list(dict.fromkeys([*had.clicked, *new]))[: max(MOST_CLICKS, len(had.clicked))]
    return Clicks.of(had.shown, kept, {*had.chosen, *chosen}.intersection(kept))


def make_room(tx: sa.Connection, lens_id: int, visitor: int, record_id: int) -> int:
    """Deletes the visitor's records that this one repeats, and their oldest beyond `MOST_RECORDS`.

    Returns how many of those had a click that no adaptation has seen.
    """
    held = clicks.of_visitor(tx, lens_id, visitor)
    new = next(one for one in held if one.id == record_id)
    others = [one for one in held if one is not new and bool(one.clicked) == bool(new.clicked)]
    repeated = list(_repeated(tx, new, others))
    if not (gone := repeated + [one for one in others if one not in repeated][MOST_RECORDS - 1 :]):
        return 0
    if bought := {image_id for one in repeated for image_id in one.chosen}.intersection(new.clicked):
        clicks.choose(tx, record_id, [i for i in new.clicked if i in bought or i in new.chosen])
    clicks.delete(tx, [one.id for one in gone])
    lens = lenses.by_id(tx, lens_id)
    assert lens
    return sum(bool(one.clicked) and one.revision > lens.adapted_revision for one in gone)


def _repeated(tx: sa.Connection, new: AsStored, others: Collection[AsStored]) -> Iterator[AsStored]:
    """Yields the records that ask the same and share a click. Learners take a repeat for a second opinion."""

    def asked(record: AsStored) -> queries.Content:
        stored = queries.by_ids(tx, [record.query_id]).get(record.query_id) if record.query_id else None
        if stored:
            return queries.content_of(tx, stored)
        return queries.Content(queries.NO_WORDS, frozenset([record.image_id or 0]))

    return (one for one in others if set(one.clicked) & set(new.clicked) and asked(one) == asked(new))
