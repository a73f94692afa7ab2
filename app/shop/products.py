"""Keeps a shop's visitors to its products. In a library with a feed, no other image exists for them."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise.app.common.errors import NotFound
from likewise.app.common.lookups import ids_by_own_id, stored_query
from likewise.app.common.text import listed
from likewise.storage.db.base import Database
from likewise.storage.records import images, products
from likewise.storage.records.images import Brief


@dataclass(frozen=True)
class Products:
    database: Database

    def require_queries(self, named: Sequence[int | str], query_ids: Sequence[str]) -> None:
        """Refuses a query that is no product, in the words for one that does not exist."""
        with self.database.statements() as connection:
            found = ids_by_own_id(connection, {name for name in named if isinstance(name, str)})
            held = [i for query_id in query_ids for i in stored_query(connection, query_id).image_ids]
            id_of = {name: found.get(name, 0) if isinstance(name, str) else name for name in (*named, *held)}
            hidden = products.outside_feeds(connection, id_of.values())
        if unknown := [name for name, image_id in id_of.items() if image_id in hidden]:
            raise _no_product(unknown)

    def require_on_show(self, image_id: int) -> None:
        """Refuses an image that a search would not show."""
        with self.database.statements() as connection:
            image = images.briefs(connection, [image_id]).get(image_id)
            if not image or image.dropped or products.outside_feeds(connection, [image_id]):
                raise _no_product([image_id])

    def skus(self, tiles: Sequence[Brief]) -> list[list[str]]:
        """Lists the SKUs of each tile's product, also of variants with other pictures."""
        with self.database.statements() as connection:
            found = products.skus_by_product(connection, ((tile.id, tile.group) for tile in tiles))
        return [sorted(found[products.product(t.id, t.group, t.external_id)] - {t.group}) for t in tiles]


def _no_product(named: Sequence[int | str]) -> NotFound:
    return NotFound(f"There is no product with the id {listed(map(repr, named))}.")
