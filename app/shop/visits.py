"""Answers a storefront's searches."""

import secrets
import time
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

from likewise.app.common.errors import NotFound
from likewise.app.search.queries import ImageQuery
from likewise.app.search.schemas import SearchBody
from likewise.app.search.search import Hit, Nearest, Ranking, Search
from likewise.app.shop.tickets import LIFETIME_SECONDS, Signer, Ticket
from likewise.app.shop.tiles import Tiles
from likewise.app.shop.traffic import Searcher, Traffic
from likewise.learning.ranking.interleaving import team_draft
from likewise.storage.db.base import Database
from likewise.storage.records import products, traffic
from likewise.storage.records.images import Brief
from likewise.storage.records.listing import ImageFilter


@dataclass(frozen=True)
class Visits:
    database: Database
    search: Search
    signer: Signer
    traffic: Traffic

    def rank(self, request: SearchBody, named: Collection[str], address: str) -> tuple[Ranking, str]:
        """Searches, under both versions if an experiment runs. Returns the `search_id` too."""
        with self.database.statements() as connection:
            served = traffic.served(connection, request.lens)
        if served is None:
            raise NotFound(f"There is no lens named {request.lens!r}.")
        query = self.search.queries.of(request, keep_pixels=False)

        def tiles(nearest: Nearest, wanted: ImageFilter, excluded: list[int]) -> dict[Brief, float]:
            return Tiles(self.database, nearest, wanted).choose(
                request.k, excluded, named, request.one_per_group
            )

        def under(version: int | None) -> Ranking:
            return self.search.run(request.model_copy(update={"metric_version": version}), tiles, query)

        ranking, sides = under(served.challenger), []
        if served.experiment_id:
            other = under(served.baseline)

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
            query.image_id if isinstance(query, ImageQuery) else query.public_id,
            [hit.id for hit in ranking.items],
            served.experiment_id,
            sides,
        )
        return ranking, self.signer.write(ticket)
