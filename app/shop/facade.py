# mypy: ignore-errors
"""Methods that are on their way into the services."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from likewise.app.ingest.folders.sync import Counting
from likewise.app.search.facade import _results
from likewise.app.search.schemas import SearchBody
from likewise.app.shop import schemas
from likewise.app.shop.feeds.sync import SyncOptions, SyncSummary
from likewise.learning.learners.base import Progress


class ShopFacade:
    def search_for_storefront(self, body: SearchBody, address: str) -> dict[str, Any]:
        """Finds a shop's tiles, counts that as traffic, and adds the `search_id`. It keeps no pixels."""
        products, asked = self.products, body.examples or [body]
        named = [name for one in asked for name in (one.external_id, one.image_id) if name is not None]
        products.require_queries(named, [one.query_id for one in asked if one.query_id])
        names = {name for name in (*named, *body.exclude) if isinstance(name, str)}
        request = replace(self._request(body, keep_pixels=False), as_tiles=True, named=names)
        ranking, search_id = self.visits.rank(request, address)
        results, skus = _results(request.query, ranking), products.skus([hit.image for hit in ranking.items])
        items = [item | {"skus": own} for item, own in zip(results["items"], skus, strict=True)]
        return results | {"search_id": search_id, "items": items}

    def require_on_show(self, image_id: int) -> None:
        """Refuses an image that a shop's visitors may not see."""
        self.products.require_on_show(image_id)

    def import_catalogue(
        self,
        table: BinaryIO,
        encoding: str | None = None,
        columns: Sequence[str] = (),
        decimal: str | None = None,
    ) -> schemas.TableAnswer:
        summary = self.tables.import_table(table, encoding, columns, decimal)
        return schemas.TableAnswer.model_validate(summary)

    def sync_feed(
        self, feed: str, options: SyncOptions, fetching: Counting, indexing: Progress
    ) -> SyncSummary:
        """Makes the library match a feed, and returns when it is searchable. No route may: it fetches."""
        summary = self.feed_sync.run(feed, options, fetching)
        if summary.added or summary.replaced:
            self._make_searchable(None, indexing)
        if not options.is_dry_run:
            self.sorting.catch_up()
        return summary

    def report_event(self, event: schemas.Event, address: str | None = None) -> None:
        """`address` is that of a visitor who reports with the public key."""
        shown = self.visits.signer.read(event.search_id).shown
        clicked, chosen = (self.products.among(shown, ids) for ids in (event.clicked, event.chosen))
        self.visits.record(event.search_id, clicked, chosen, address)

    def read_traffic(self, lens: str) -> schemas.Traffic:
        return schemas.Traffic.model_validate(self.traffic.of_lens(lens))

    def start_experiment(self, lens: str, body: schemas.NewExperiment) -> schemas.Traffic:
        self.experiments.start(lens, body.challenger, body.baseline, body.roll_back)
        return self.read_traffic(lens)

    def stop_experiment(self, lens: str) -> schemas.Traffic:
        self.experiments.stop(lens)
        return self.read_traffic(lens)
