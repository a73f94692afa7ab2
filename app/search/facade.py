# mypy: ignore-errors
"""Methods that are on their way into the services."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import to_json

from likewise.app.common.schemas import Jpeg, thumbnail_path
from likewise.app.images.schemas import Filter
from likewise.app.ingest.folders.sync import Counting
from likewise.app.ingest.uploads import Upload
from likewise.app.search import schemas
from likewise.app.search.export import VectorSummary
from likewise.app.search.queries import ImageQuery, Query, StoredQuery, checked_words
from likewise.app.search.raw_vectors import Given
from likewise.app.search.search import Hit, Ranking, SearchRequest
from likewise.features.regions import Region
from likewise.learning.learners.base import Progress
from likewise.storage.blobs.base import content_hash
from likewise.storage.records.images import Brief, Image


class SearchFacade:
    def search_json(self, body: schemas.SearchBody) -> bytes:
        """Searches, and writes `Results` as JSON. A model for each of 1,000 hits would cost more."""
        return to_json(self.search_plain(body))

    def search_plain(self, body: schemas.SearchBody) -> dict[str, Any]:
        """Searches, and gives the fields of `Results` as plain values."""
        request = self._request(body)
        return _results(request.query, self.search.rank(request))

    def search_files(self, body: schemas.SearchBody) -> list[tuple[schemas.Hit, str | None]]:
        """Searches once the lens is built or paused, and gives imported hits their paths, unlike a route."""
        request = self._request(body)
        if not self.jobs.is_paused():
            self._make_searchable(body.lens)
        results = schemas.Results.model_validate(_results(request.query, self.search.rank(request)))
        return [(hit, self.files.path_of(hit.id)) for hit in results.items]

    def _request(self, body: schemas.SearchBody, keep_pixels: bool = True) -> SearchRequest:
        wanted = self._filter(body.filter)  # first, so that a refused search stores no query
        return SearchRequest(
            self._query(body, keep_pixels),
            body.lens,
            body.k,
            self.browser.ids_of(body.exclude, if_known=True),
            self.browser.ids_of(body.relevant),
            self.browser.ids_of(body.irrelevant),
            body.metric_version,
            wanted,
            body.one_per_group,
            body.exact,
            body.min_closeness,
        )

    def _query(self, body: schemas.SearchBody, keep_pixels: bool) -> Query:
        """Finds the image that a search asks with, or stores its words, picture, examples or crop."""
        queries, words = self.queries, checked_words(body.words)
        if words.text:
            return queries.of_text(words, body.lens)
        if body.examples:
            return queries.of_examples(list(map(self._named, body.examples)), words)
        example = self._example(body, keep_pixels)
        return queries.of_examples([example], words) if any(words) else example

    def _example(self, body: schemas.SearchBody, keep_pixels: bool) -> Query:
        """Finds the one image or earlier query that a search names, or stores its picture or crop."""
        queries = self.queries
        region = Region(**body.crop.model_dump()) if body.crop else None
        if isinstance(body, schemas.PictureSearch):
            upload = Upload("", body.picture)
            return queries.of_upload(upload, body.lens, region, body.vectors, keep_pixels=keep_pixels)
        if body.vectors:
            query = queries.of_vectors(body.vectors, body.lens)
            return queries.of_region(query, body.lens, region) if region else query
        return queries.of_region(self._named(body), body.lens, region) if region else self._named(body)

    def _named(self, given: schemas.OneQuery) -> Query:
        if given.query_id:
            return StoredQuery(given.query_id)
        return ImageQuery(*self.browser.ids_of([given.external_id or given.image_id or 0]))

    def _make_searchable(self, lens: str | None, progress: Progress = lambda _: None) -> None:
        """Finishes the pending builds, and syncs the index of one lens, or of all."""
        self.jobs.finish("build")
        self.views.catch_up(lens)

    def read_query(self, query_id: str) -> schemas.QueryParts:
        query = self.queries.get(query_id)
        examples = list(map(schemas.QueryExample.model_validate, query.examples))
        return schemas.QueryParts(query_id=query_id, examples=examples, **query.words._asdict())

    def read_example_thumbnail(self, query_id: str, position: int) -> Jpeg:
        content = self.queries.thumbnail(query_id, position)
        return Jpeg(content, content_hash(content))

    def export_neighbours(
        self, lens: str, k: int, one_per_group: bool, progress: Counting, among: Filter | None = None
    ) -> Iterator[tuple[Image, list[Hit]]]:
        """Waits for the lens's build, and then yields every image that passes with its nearest that do."""
        wanted = self._filter(among)
        self.lenses.get(lens)
        self._make_searchable(lens)
        return self.neighbours.of_all(lens, k, one_per_group, wanted, progress)

    def export_vectors(
        self, file: Path, lens: str, raw: str | None, progress: Progress, among: Filter | None = None
    ) -> VectorSummary:
        """Writes each passing image's vector: that of the descriptor `raw`, or else that under the lens."""
        wanted = self._filter(among)
        if raw:
            return self.vector_export.raw(raw, wanted, file, progress)
        self._make_searchable(lens)
        return self.vector_export.under_lens(lens, wanted, file, progress)

    def suggest_queries(self, lens: str, request: schemas.SuggestionRequest) -> schemas.SuggestionList:
        offered = self.suggestions.offer(lens, request.k, request.exclude, request.results, request.image_id)

        def shown(image: Brief) -> dict[str, object]:
            return image._asdict() | {"thumbnail": thumbnail_path(image.id, image.version)}

        items = [shown(query) | {"results": list(map(shown, results))} for query, results in offered]
        return schemas.SuggestionList.model_validate({"items": items})

    def read_map(self, lens: str, request: schemas.MapRequest) -> schemas.Map:
        drawn = self.maps.draw(lens, request.metric_version, request.limit)
        items = [
            schemas.Place(id=i.id, name=i.name, thumbnail=thumbnail_path(i.id, i.version), before=a, after=b)
            for i, a, b in drawn.items
        ]
        return schemas.Map(metric_version=drawn.metric_version, items=items)

    def export_onnx(self, lens: str, request: schemas.EmbeddingRequest) -> tuple[int, bytes]:
        return self.embedding.onnx(request.form(lens))

    def read_vectors(self, lens: str, request: schemas.EmbeddingRequest) -> tuple[int, BinaryIO]:
        return self.embedding.of_library(request.form(lens))

    def embed_picture(
        self, lens: str, request: schemas.EmbeddingRequest, file: BinaryIO, given: Given | None
    ) -> schemas.Embedded:
        version, vector = self.embedding.of_picture(request.form(lens), Upload("", file), given or {})
        return schemas.Embedded(lens=lens, metric_version=version, vector=vector.tolist())


def _results(query: Query, ranking: Ranking) -> dict[str, Any]:
    items = [
        {
            "id": image_id,
            "distance": distance,
            "closeness": closeness,
            "name": image.name,
            "width": image.width,
            "height": image.height,
            "thumbnail": thumbnail_path(image_id, image.version),
            "external_id": image.external_id,
            "group": image.group,
            "metadata": image.metadata,
            "missing": bool(image.missing),
        }
        for image_id, distance, closeness, image in ranking.items
    ]
    return {
        "lens": ranking.lens,
        "metric_version": ranking.metric_version,
        "query_id": query.public_id if isinstance(query, StoredQuery) else None,
        "stand_in": ranking.stand_in,
        "waiting": ranking.waiting,
        "search_id": None,
        "items": items,
    }
