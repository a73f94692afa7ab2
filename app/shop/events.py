"""Takes a storefront's clicks: they teach its lens, within each visitor's bounds, and decide experiments."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import ids_by_own_id, require_images, stored_query
from likewise.app.common.text import listed
from likewise.app.search.queries import without_pixels
from likewise.app.shop.schemas import Event
from likewise.app.shop.tickets import Signer, Ticket
from likewise.app.shop.traffic import Counted, Traffic, vote
from likewise.learning.ranking.interleaving import BOTH, outcome
from likewise.storage.db.base import Database, now
from likewise.storage.records import clicks, feedback, lenses, products, queries, traffic
from likewise.storage.records.clicks import AsStored, Clicks
from likewise.storage.records.traffic import Visit

MOST_RECORDS = 10  # of one visitor in one lens: so many with a click, and so many without
MOST_CLICKS = 5  # in one record


@dataclass(frozen=True)
class Events:
    database: Database
    signer: Signer
    traffic: Traffic

    def report(self, event: Event, address: str | None = None) -> None:
        """Adds clicks to a search, each once. Without an `address` they are the owner's, and unbounded."""
        ticket = self.signer.read(event.search_id)
        with self.database.statements() as connection:
            id_of = _results_named(connection, ticket.shown, [*event.clicked, *event.chosen])
        if not ticket.shown:
            return
        clicked, chosen = set(id_of.values()), {id_of[name] for name in event.chosen}
        reporter = None if address is None else self.signer.visitor(address)
        with self.database.writing() as tx:
            before = traffic.visit(tx, ticket.key) or Visit(reporter, [])
            # A search stays its first reporter's, so that it is no new vote from another address.
            visitor = None if reporter is None and clicked else before.visitor
            after = Visit(visitor, sorted(clicked.union(before.clicked)))
            if before.clicked and after == before and not chosen:
                return
            _teach(tx, ticket, clicked, chosen, reporter)
            if after.clicked and after != before:
                traffic.put_visit(tx, ticket.key, ticket.expires, after)
                _credit(tx, ticket, before, after)
        if clicked and not before.clicked:
            self.traffic.count(Counted(ticket.lens_id, is_click=True))


def _results_named(tx: sa.Connection, shown: list[int], named: Sequence[int | str]) -> dict[int | str, int]:
    """Finds the results that an event names. Any SKU of a product names the picture that showed it."""
    id_of: dict[int | str, int] = {name: name for name in named if isinstance(name, int)}
    if skus := {name for name in named if isinstance(name, str)}:
        found = ids_by_own_id(tx, skus)
        pictures = products.pictures(tx, [*found.values(), *shown])
        page = [pictures[image_id] for image_id in shown if image_id in pictures]
        for sku in skus:
            if (own := pictures.get(found.get(sku, 0))) is None:
                raise NotFound(f"There is no product with the id {sku!r}.")
            meant = own.products_named([sku]) or own.products
            alike = (one for one in page if meant & one.products)
            id_of[sku] = (own if own.image.id in shown else next(alike, own)).image.id
    if unseen := set(id_of.values()) - products.among(tx, set(id_of.values()).intersection(shown)):
        raise InvalidRequest(f"Image {listed(sorted(unseen))} was no result of this search.")
    return id_of


def _teach(
    tx: sa.Connection, ticket: Ticket, clicked: set[int], chosen: set[int], sender: int | None
) -> None:
    """Adds to the search's one click record. A search inside pictures has none: it teaches no lens."""
    if (
        isinstance(ticket.query, str)
        and (query := queries.by_public_id(tx, ticket.query))
        and query.is_inside
    ):
        return
    lens_id, key = ticket.lens_id, f"storefront-{ticket.key}"
    record = next(iter(clicks.as_stored(tx, lens_id, "key", key)), None)
    had = Clicks.of(ticket.shown, record.clicked if record else [], record.chosen if record else [])
    if sender is None:
        said, visitor = Clicks.of(ticket.shown, clicked.union(had.clicked), chosen.union(had.chosen)), None
    else:
        said = _within_bounds(had, clicked, chosen)
        visitor = record.visitor if record and had.clicked else sender
    if record and (not clicked or (said, visitor) == (had, record.visitor)):
        return
    if (revision := lenses.advance_clicks(tx, lens_id, int(bool(said.clicked and not had.clicked)))) is None:
        raise NotFound("The lens of this search was deleted.")
    if record:
        record_id, revision = record.id, record.revision if had.clicked else revision  # of the oldest click
        more = {"clicked": said.clicked, "chosen": said.chosen, "has_click": True, "updated_at": now()}
        clicks.update(tx, record_id, **more, revision=revision, visitor=visitor)
    else:
        record_id = feedback.new_id(tx, lens_id)
        clicks.add(tx, record_id, lens_id, key, _query_of(tx, ticket), said, revision, visitor)
    # What only takes the place of the visitor's own clicks brings no adaptation nearer.
    if visitor is not None and (replaced := _make_room(tx, lens_id, visitor, record_id)):
        lenses.advance_clicks(tx, lens_id, -replaced)


def _query_of(tx: sa.Connection, ticket: Ticket) -> tuple[int | None, int | None]:
    if isinstance(ticket.query, str):
        return None, without_pixels(tx, stored_query(tx, ticket.query))
    require_images(tx, [ticket.query])
    return ticket.query, None


def _credit(tx: sa.Connection, ticket: Ticket, before: Visit, after: Visit) -> None:
    """Gives the search to the version whose results have more clicks."""
    if ticket.experiment_id:
        # A picture that products share counts for the side of its first tile.
        side_of = dict(zip(ticket.shown[::-1], ticket.sides[::-1], strict=True))
        old, new = (outcome(side_of[image_id] for image_id in visit.clicked) for visit in (before, after))
        if before.visitor != after.visitor:
            vote(tx, ticket.experiment_id, before.visitor, old, BOTH)
            old = BOTH
        vote(tx, ticket.experiment_id, after.visitor, old, new)


def _within_bounds(had: Clicks, clicked: Collection[int], chosen: Collection[int]) -> Clicks:
    """Adds a visitor's clicks to a record as far as it has room, the chosen results first."""
    new = [image_id for ids in (chosen, clicked) for image_id in had.shown if image_id in ids]
    kept = list(dict.fromkeys([*had.clicked, *new]))[: max(MOST_CLICKS, len(had.clicked))]
    return Clicks.of(had.shown, kept, {*had.chosen, *chosen}.intersection(kept))


def _make_room(tx: sa.Connection, lens_id: int, visitor: int, record_id: int) -> int:
    """Deletes the visitor's records that this one repeats, and their oldest beyond `MOST_RECORDS`.

    Returns how many of those had a click that no adaptation has seen.
    """
    held = clicks.as_stored(tx, lens_id, "visitor", visitor)
    new = next(one for one in held if one.id == record_id)
    others = [one for one in held if one is not new and bool(one.clicked) == bool(new.clicked)]
    repeated = list(_repeated(tx, new, others))
    if not (gone := repeated + [one for one in others if one not in repeated][MOST_RECORDS - 1 :]):
        return 0
    if bought := {image_id for one in repeated for image_id in one.chosen}.intersection(new.clicked):
        clicks.update(tx, record_id, chosen=[i for i in new.clicked if i in bought or i in new.chosen])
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
