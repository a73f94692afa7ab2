"""Answers a storefront's searches, and takes the events on them."""

import secrets
import time
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import require_images, stored_query
from likewise.app.common.text import listed
from likewise.app.search.queries import ImageQuery, without_pixels
from likewise.app.search.search import Hit, Ranking, Search, SearchRequest
from likewise.app.shop import experiments, visitors
from likewise.app.shop.tickets import LIFETIME_SECONDS, Signer, Ticket
from likewise.app.shop.traffic import Searcher, Traffic
from likewise.learning.ranking.interleaving import BOTH, outcome, team_draft
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, feedback, lenses, products, queries, traffic
from likewise.storage.records.clicks import Clicks
from likewise.storage.records.traffic import Visit


@dataclass(frozen=True)
class Visits:
    database: Database
    search: Search
    signer: Signer
    traffic: Traffic

    def rank(self, request: SearchRequest, address: str) -> tuple[Ranking, str]:
        """Searches, under both versions if an experiment runs. Returns the `search_id` too."""
        with self.database.statements() as connection:
            served = traffic.served(connection, request.lens)
        if served is None:
            raise NotFound(f"There is no lens named {request.lens!r}.")
        ranking, sides = self.search.rank(replace(request, metric_version=served.challenger)), []
        if served.experiment_id:
            other = self.search.rank(replace(request, metric_version=served.baseline))

            def identity(hit: Hit) -> Hashable:
                tile = products.product(hit.id, hit.image.group, hit.image.external_id)
                return tile if request.one_per_group else (hit.id, tile)

            drafted = team_draft(
                ranking.items, other.items, request.k, lambda: not secrets.randbits(1), identity
            )
            ranking, sides = (
                replace(ranking, items=[hit for hit, _ in drafted]),
                [side for _, side in drafted],
            )
        visitor = self.signer.visitor(address) if served.experiment_id else 0
        self.traffic.count_search(Searcher(served.lens_id, served.experiment_id, visitor))
        ticket = Ticket(
            secrets.token_hex(8),
            int(time.time()) + LIFETIME_SECONDS,
            served.lens_id,
            request.query.image_id if isinstance(request.query, ImageQuery) else request.query.public_id,
            [hit.id for hit in ranking.items],
            served.experiment_id,
            sides,
        )
        return ranking, self.signer.write(ticket)

    def record(
        self, search_id: str, clicked: Collection[int], chosen: Collection[int], address: str | None
    ) -> None:
        """Adds clicks to a search, each once. They are the owner's, and unbounded, without an `address`."""
        ticket, clicked = self.signer.read(search_id), {*clicked, *chosen}
        if unseen := clicked.difference(ticket.shown):
            raise InvalidRequest(f"Image {listed(sorted(unseen))} was no result of this search.")
        if not ticket.shown:
            return
        reporter = None if address is None else self.signer.visitor(address)
        with self.database.writing() as tx:
            before = traffic.visit(tx, ticket.key) or Visit(reporter, [])
            # A search stays its first reporter's, so that it is no new vote from another address.
            visitor = None if reporter is None and clicked else before.visitor
            after = Visit(visitor, sorted(clicked.union(before.clicked)))
            if before.clicked and after == before and not chosen:
                return
            had_click = _teach(tx, ticket, clicked, set(chosen), reporter)
            if after.clicked and after != before:
                traffic.put_visit(tx, ticket.key, ticket.expires, after)
                _credit(tx, ticket, before, after)
        if clicked and not (had_click or before.clicked):
            self.traffic.count_click(ticket.lens_id)

    def expire(self) -> None:
        """Deletes what was kept of the searches that take no more events."""
        with self.database.writing() as tx:
            traffic.delete_visits(tx, int(time.time()))
            queries.delete_expired(tx)


def _teach(
    tx: sa.Connection, ticket: Ticket, clicked: set[int], chosen: set[int], reporter: int | None
) -> bool:
    """Adds to the search's one click record. Returns whether that had a click before."""
    lens_id, key = ticket.lens_id, f"storefront-{ticket.key}"
    record = clicks.as_stored(tx, lens_id, key)
    had = Clicks.of(ticket.shown, record.clicked if record else [], record.chosen if record else [])
    if reporter is None:
        said, visitor = Clicks.of(ticket.shown, clicked.union(had.clicked), chosen.union(had.chosen)), None
    else:
        said = visitors.within_bounds(had, clicked, chosen)
        visitor = record.visitor if record and had.clicked else reporter
    if record and (not clicked or (said, visitor) == (had, record.visitor)):
        return bool(had.clicked)
    if (revision := lenses.advance_clicks(tx, lens_id, int(bool(said.clicked and not had.clicked)))) is None:
        raise NotFound("The lens of this search was deleted.")
    if record:
        # The revision is that of the oldest click.
        clicks.extend(tx, record_id := record.id, said, record.revision if had.clicked else revision, visitor)
    else:
        record_id = feedback.new_id(tx, lens_id)
        clicks.add(tx, record_id, lens_id, key, *_query_of(tx, ticket), said, revision, visitor)
    # What only takes the place of the visitor's own clicks brings no adaptation nearer.
    if visitor is not None and (replaced := visitors.make_room(tx, lens_id, visitor, record_id)):
        lenses.advance_clicks(tx, lens_id, -replaced)
    return bool(had.clicked)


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
        was, now = (outcome(side_of[image_id] for image_id in visit.clicked) for visit in (before, after))
        if before.visitor != after.visitor:
            experiments.vote(tx, ticket.lens_id, ticket.experiment_id, before.visitor, was, BOTH)
            was = BOTH
        experiments.vote(tx, ticket.lens_id, ticket.experiment_id, after.visitor, was, now)
