"""What a search can ask with, and the making of queries that are not one library image."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.core.lookups import lens_named, require_images, stored_query
from likewise.app.core.scheduling import needed_by
from likewise.app.errors import InvalidRequest, NotFound
from likewise.app.images.files import ImageFiles
from likewise.app.ingest.uploads import Upload
from likewise.app.text import counted, plain_words
from likewise.app.workers.analysis import Analyser
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.features.regions import Region
from likewise.storage.db.base import Database
from likewise.storage.records import queries
from likewise.storage.records.vectors import EXAMPLE_VECTORS


@dataclass(frozen=True)
class ImageQuery:
    """A query by one library image."""

    image_id: int


@dataclass(frozen=True)
class StoredQuery:
    """A query by words, an outside picture or several examples, which the library keeps for a while."""

    public_id: str


Query = ImageQuery | StoredQuery


@dataclass(frozen=True)
class Queries:
    database: Database
    analyser: Analyser
    files: ImageFiles

    def of_text(self, text: str, lens_name: str) -> StoredQuery:
        if not any(character.isalnum() for character in text):
            raise InvalidRequest("The text has no words to search for.")
        if len(words := plain_words(text)) > queries.LONGEST_TEXT:
            raise InvalidRequest(f"The text has more than {queries.LONGEST_TEXT} characters.")
        with self.database.writing() as tx:
            lens_named(tx, lens_name)
            return StoredQuery(queries.create(tx, words)[1])

    def of_upload(self, upload: Upload, lens_name: str, region: Region | None = None) -> StoredQuery:
        with self.analyser.holding(upload.size()):
            return self.of_picture(upload.content(), lens_name, region)

    def of_picture(self, content: bytes, lens_name: str, region: Region | None = None) -> StoredQuery:
        """Stores a query by a picture that does not join the library.

        It is described for this lens. Another one describes the small copy that is kept, when it must.
        """
        with self.database.reading() as tx:
            descriptors = {*DEFAULT_DESCRIPTORS, *needed_by(tx, lens_named(tx, lens_name))}
        analysis = self.analyser.analyse(content, descriptors, region=region)
        with self.database.writing() as tx:
            query_id, public_id = queries.create(tx)
            EXAMPLE_VECTORS.put(tx, {queries.add_example(tx, query_id, analysis.thumbnail): analysis.vectors})
        return StoredQuery(public_id)

    def of_region(self, query: Query, lens_name: str, region: Region) -> StoredQuery:
        """Stores a query by a part of a library image, or of another query's only example."""
        if isinstance(query, ImageQuery):
            return self.of_picture(self.files.best_available(query.image_id), lens_name, region)
        with self.database.reading() as tx:
            first, *others = _examples_of(tx, query.public_id)
            picture = queries.picture(tx, first.id)
        if others:
            raise InvalidRequest(f"A crop needs a query of one example, and this one has {len(others) + 1}.")
        return self.of_picture(picture or self.files.best_available(first.image_id or 0), lens_name, region)

    def of_examples(self, parts: Sequence[Query]) -> StoredQuery:
        """Stores a query by library images and other queries' examples. It outlives those queries."""
        with self.database.writing() as tx:
            query_id, public_id = queries.create(tx)
            require_images(tx, (part.image_id for part in parts if isinstance(part, ImageQuery)))
            copied_from: dict[int | bytes, int | None] = {}
            for part in parts:
                if isinstance(part, ImageQuery):
                    copied_from[part.image_id] = None
                    continue
                for example in _examples_of(tx, part.public_id):
                    copied_from[example.image_id or queries.picture(tx, example.id) or b""] = example.id
            if len(copied_from) > queries.MOST_EXAMPLES:
                raise InvalidRequest(
                    f"A query holds at most {queries.MOST_EXAMPLES} examples, not {len(copied_from)}."
                )
            for source, original in copied_from.items():
                example_id = queries.add_example(tx, query_id, source)
                if original:
                    EXAMPLE_VECTORS.copy(tx, original, example_id)
        return StoredQuery(public_id)

    def get(self, public_id: str) -> queries.Query:
        with self.database.reading() as tx:
            return stored_query(tx, public_id)

    def thumbnail(self, public_id: str, position: int) -> bytes:
        with self.database.reading() as tx:
            examples = stored_query(tx, public_id).examples
            if position >= len(examples):
                raise NotFound(f"The query has {counted(len(examples), 'example')}, counted from 0.")
            picture = queries.picture(tx, examples[position].id)
        return picture or self.files.thumbnail(examples[position].image_id or 0)[1]


def _examples_of(tx: sa.Connection, public_id: str) -> tuple[queries.Example, ...]:
    if (query := stored_query(tx, public_id)).text:
        raise InvalidRequest("A query by words can be neither cropped nor joined with examples.")
    return query.examples
