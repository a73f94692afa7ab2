"""Answers searches with the public key: what they may ask, and what their answers may show."""

import secrets
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.errors import Forbidden, NotFound
from likewise.app.common.lookups import ids_by_own_id, stored_query
from likewise.app.common.text import listed
from likewise.app.images.filters import parse_filter
from likewise.app.search.schemas import PictureSearch, SearchBody
from likewise.app.search.search import Hit, Ranking, Search
from likewise.app.shop.public_key import PublicKey
from likewise.app.shop.tickets import LIFETIME_SECONDS, Signer, Ticket
from likewise.app.shop.tiles import Tiles
from likewise.app.shop.traffic import Counted, Traffic
from likewise.learning.ranking.interleaving import team_draft
from likewise.storage.db.base import Database
from likewise.storage.records import images, products, traffic
from likewise.storage.records.expressions import METADATA, fields_in
from likewise.storage.records.traffic import Served

# What is added to a search or to a hit later stays closed to the public until it is named here.
_OPTIONS = {"image_id", "external_id", "query_id", "examples", "picture", "text", "but", "without"}
_OPTIONS |= {"colour", "inside"}
_OPTIONS |= {"lens", "k", "min_closeness", "one_per_group", "exclude", "filter", "aspects"}
_IDS = ("id", "external_id", "group")
_SHOWN = (*_IDS, "distance", "closeness", "aspects", "width", "height", "missing", "box")


@dataclass(frozen=True)
class Storefront:
    """Keeps a shop's visitors to its products. In a library with a feed, no other image exists for them."""

    database: Database
    searching: Search
    signer: Signer
    traffic: Traffic

    def search(self, body: SearchBody, key: PublicKey, address: str) -> dict[str, Any]:
        """Gives the fields of `Results`, with tiles as hits. It counts as traffic, and keeps no pixels."""
        _check(key, body)
        with self.database.statements() as connection:
            _require_products(connection, body)
            served = traffic.served(connection, body.lens)
            earlier = [
                stored_query(connection, one.query_id) for one in body.examples or [body] if one.query_id
            ]
        if served is None:
            raise NotFound(f"There is no lens named {body.lens!r}.")
        # No version ranks these, so their clicks must favour none.
        if body.aspects or body.colour or body.inside or any(one.colour or one.is_inside for one in earlier):
            served = served._replace(experiment_id=None)
        tiles = Tiles(self.database, body)
        ranking, sides = self._rank(body, tiles, served)
        visitor = self.signer.visitor(address) if served.experiment_id else 0
        self.traffic.count(Counted(served.lens_id, served.experiment_id, visitor))
        asked, shown = ranking.query, [hit.id for hit in ranking.items]
        name, expires = secrets.token_hex(8), int(time.time()) + LIFETIME_SECONDS
        ticket = Ticket(name, expires, served.lens_id, asked, shown, served.experiment_id, sides)
        results, skus = ranking.plain(), tiles.skus([hit.image for hit in ranking.items])
        items = [self._public(hit, own, key) for hit, own in zip(results["items"], skus, strict=True)]
        return results | {"search_id": self.signer.write(ticket), "items": items}

    def require_on_show(self, image_id: int) -> None:
        """Refuses an image that a search would not show."""
        with self.database.statements() as connection:
            image = images.briefs(connection, [image_id]).get(image_id)
            if not image or image.dropped or not products.among(connection, [image_id]):
                raise NotFound(f"There is no product with the id {image_id}.")

    def _rank(self, body: SearchBody, tiles: Tiles, served: Served) -> tuple[Ranking, list[int]]:
        """Searches. In an experiment it interleaves two versions, and also tells which picked each hit."""
        query = self.searching.query_of(body, keep_pixels=False)
        if not served.experiment_id:
            return self.searching.run(body, tiles.choose, query), []
        first, second = (
            self.searching.run(body.model_copy(update={"metric_version": version}), tiles.choose, query)
            for version in (served.challenger, served.baseline)
        )

        def identity(hit: Hit) -> Hashable:
            tile = products.product(hit.id, hit.image.group, hit.image.external_id)
            return tile if body.one_per_group else (hit.id, tile)

        drafted = team_draft(first.items, second.items, body.k, lambda: not secrets.randbits(1), identity)
        return replace(first, items=[hit for hit, _ in drafted]), [side for _, side in drafted]

    def _public(self, hit: dict[str, Any], skus: list[str], key: PublicKey) -> dict[str, Any]:
        return {name: hit[name] for name in _SHOWN} | {
            "name": "",
            "thumbnail": f"{hit['thumbnail']}&s={self.signer.for_thumbnail(key.key, hit['id'])}",
            "metadata": {name: value for name, value in hit["metadata"].items() if name in key.fields},
            "skus": skus,
        }


def _check(key: PublicKey, body: SearchBody) -> None:
    # A part of a library image would be cut from its original, which the key cannot see.
    options = _OPTIONS | {"crop"} if isinstance(body, PictureSearch) else _OPTIONS
    for name in sorted(body.model_fields_set - options):
        if getattr(body, name) != type(body).model_fields[name].default:
            raise Forbidden(f"The public key cannot use `{name}`.")
    # A product's subject would take the network, at a tenth of a photo's price.
    if body.inside and not (isinstance(body, PictureSearch) or body.query_id):
        raise Forbidden("The public key can use `inside` only with a photo.")
    if body.lens not in key.lenses:
        raise Forbidden(f"The public key cannot use the lens {body.lens!r}. See --public-lens.")
    if body.k > limits.PUBLIC_RESULTS:
        raise Forbidden(f"The public key gets at most {limits.PUBLIC_RESULTS} results.")
    parts = parse_filter(body.filter).parts if body.filter else []
    used = {name for part in parts for name in fields_in(part)}
    if hidden := used.difference(_IDS, (f"{METADATA}{name}" for name in key.fields)):
        raise Forbidden(f"The public key cannot filter by {listed(sorted(hidden))}. See --public-field.")


def _require_products(tx: sa.Connection, body: SearchBody) -> None:
    """Refuses a query that is no product, in the words for one that does not exist."""
    asked = body.examples or [body]
    names = [one.external_id for one in asked if one.external_id]
    ids = [one.image_id for one in asked if one.image_id is not None]
    ids += (i for one in asked if one.query_id for i in stored_query(tx, one.query_id).image_ids)
    found = ids_by_own_id(tx, names)
    known = products.among(tx, [*found.values(), *ids])
    if unknown := [name for name in names if found.get(name) not in known] + sorted(set(ids) - known):
        raise NotFound(f"There is no product with the id {listed(map(repr, unknown))}.")
