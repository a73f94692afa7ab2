# mypy: ignore-errors
"""Methods that are on their way into the services."""

from typing import Any

from likewise.app.search.schemas import SearchBody


class ShopFacade:
    def search_for_storefront(self, body: SearchBody, address: str) -> dict[str, Any]:
        """Finds a shop's tiles, counts that as traffic, and adds the `search_id`. It keeps no pixels."""
        products, asked = self.products, body.examples or [body]
        named = [name for one in asked for name in (one.external_id, one.image_id) if name is not None]
        products.require_queries(named, [one.query_id for one in asked if one.query_id])
        names = {name for name in (*named, *body.exclude) if isinstance(name, str)}
        ranking, search_id = self.visits.rank(body, names, address)
        results, skus = ranking.plain(), products.skus([hit.image for hit in ranking.items])
        items = [item | {"skus": own} for item, own in zip(results["items"], skus, strict=True)]
        return results | {"search_id": search_id, "items": items}

    def require_on_show(self, image_id: int) -> None:
        """Refuses an image that a shop's visitors may not see."""
        self.products.require_on_show(image_id)
