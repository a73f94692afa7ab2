"""Answers a storefront's searches."""

import secrets
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace

from likewise.app.common.errors import NotFound
from likewise.app.search.queries import ImageQuery
from likewise.app.search.search import Hit, Ranking, Search, SearchRequest
from likewise.app.shop.tickets import LIFETIME_SECONDS, Signer, Ticket
from likewise.app.shop.traffic import Searcher, Traffic
from likewise.learning.ranking.interleaving import team_draft
from likewise.storage.db.base import Database
from likewise.storage.records import products, traffic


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
