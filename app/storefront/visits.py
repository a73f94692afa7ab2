"""Answers a storefront's searches, and takes the events on them."""

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

import sqlalchemy as sa

from likewise.app.core.lookups import require_images, stored_query
from likewise.app.errors import InvalidRequest, NotFound
from likewise.app.search.queries import ImageQuery
from likewise.app.search.search import Hit, Ranking, Search, SearchRequest
from likewise.app.storefront import experiments
from likewise.app.storefront.tickets import LIFETIME_SECONDS, Signer, Ticket
from likewise.app.storefront.traffic import Traffic
from likewise.app.text import listed
from likewise.learning.ranking.interleaving import FIRST, SECOND, outcome, team_draft
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, feedback, lenses, traffic
from likewise.storage.records.clicks import Clicks


@dataclass(frozen=True)
class Visits:
    database: Database
    search: Search
    signer: Signer
    traffic: Traffic

    def rank(self, request: SearchRequest) -> tuple[Ranking, str]:
        """Searches, under both versions if an experiment runs. Returns the `search_id` too."""
        with self.database.statements() as connection:
            served = traffic.served(connection, request.lens)
        if served is None:
            raise NotFound(f"There is no lens named {request.lens!r}.")
        ranking, sides = self.search.rank(replace(request, metric_version=served.challenger)), []
        if served.experiment_id:
            other = self.search.rank(replace(request, metric_version=served.baseline))

            def identity(hit: Hit) -> int | str:
                return (request.one_per_group and hit.image.group) or hit.id

            drafted = team_draft(
                ranking.items, other.items, request.k, lambda: not secrets.randbits(1), identity
            )
            ranking, sides = (
                replace(ranking, items=[hit for hit, _ in drafted]),
                [side for _, side in drafted],
            )
        self.traffic.count_search(served.lens_id, served.experiment_id)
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

    def record(self, search_id: str, clicked: Collection[int], chosen: Collection[int]) -> None:
        """Adds to the search's one click record. What it holds already counts no second time."""
        ticket = self.signer.read(search_id)
        if unseen := {*clicked, *chosen}.difference(ticket.shown):
            raise InvalidRequest(f"Image {listed(sorted(unseen))} was no result of this search.")
        if not ticket.shown:
            return
        key = f"storefront-{ticket.key}"
        with self.database.writing() as tx:
            record_id, had, had_chosen = clicks.as_stored(tx, ticket.lens_id, key) or (None, [], [])
            said = Clicks.of(ticket.shown, [*had, *clicked], [*had_chosen, *chosen])
            if record_id and said == Clicks.of(ticket.shown, had, had_chosen):
                return
            is_first_click = bool(said.clicked and not had)
            if (revision := lenses.advance_clicks(tx, ticket.lens_id, int(is_first_click))) is None:
                raise NotFound("The lens of this search was deleted.")
            if record_id:
                clicks.extend(tx, record_id, said)
            else:
                record_id = feedback.new_id(tx, ticket.lens_id)
                clicks.add(tx, record_id, ticket.lens_id, key, *_query_of(tx, ticket), said, revision)
            _credit(tx, ticket, had, said.clicked)
        if is_first_click:
            self.traffic.count_click(ticket.lens_id)


def _query_of(tx: sa.Connection, ticket: Ticket) -> tuple[int | None, int | None]:
    if isinstance(ticket.query, str):
        return None, stored_query(tx, ticket.query).id
    require_images(tx, [ticket.query])
    return ticket.query, None


def _credit(tx: sa.Connection, ticket: Ticket, had: Collection[int], has: Collection[int]) -> None:
    """Gives the search to the version whose results now have more clicks."""
    if ticket.experiment_id:
        side_of = dict(zip(ticket.shown, ticket.sides, strict=True))
        before, after = (outcome(side_of[image_id] for image_id in clicked) for clicked in (had, has))
        if before != after:
            wins, losses = ((after == side) - (before == side) for side in (FIRST, SECOND))
            experiments.count(tx, ticket.lens_id, ticket.experiment_id, wins=wins, losses=losses)
