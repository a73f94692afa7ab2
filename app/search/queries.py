"""What a search can ask with, and the making of queries that are not one library image."""

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from PIL import Image, ImageDraw

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common.descriptors import computed_among, descriptors_named, supplied_among
from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import lens_named, require_images, stored_query
from likewise.app.common.schemas import Box, Jpeg
from likewise.app.common.text import counted, listed, plain_words
from likewise.app.common.vector_files import Matrix
from likewise.app.images.selection import ids_of
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.aspects import require_aspects
from likewise.app.lenses.scheduling import needed_by
from likewise.app.search import schemas
from likewise.app.search.estimates import ESTIMABLE
from likewise.features.box import Box as Crop
from likewise.features.decoding.decode import SIDE, encode_jpeg
from likewise.features.descriptors.base import Scaling
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS, aspects_among
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import Database
from likewise.storage.records import queries
from likewise.storage.records.queries import NO_WORDS, Words
from likewise.storage.records.vectors import EXAMPLE_VECTORS, as_stored

Query = int | str
"""The id of one library image, or the public id of a stored query: words, a colour or examples."""

Given = Mapping[str, Sequence[float]]
"""Raw vectors by the name of their descriptor."""


@dataclass(frozen=True)
class Queries:
    database: Database
    analyser: Analyser
    files: ImageFiles

    def of(self, body: schemas.SearchBody, *, keep_pixels: bool = True) -> Query:
        """Finds the image that a search asks with, or stores its words, picture, vectors, examples or crop.

        Without `keep_pixels`, only the vectors of a picture are stored.
        """
        words = checked_words(Words(body.text, body.but, body.without))
        if words.text:
            return self.of_text(words, body.lens)
        if body.colour:
            return self._of_colour(body.colour, body.lens)
        if body.examples:
            return self.of_examples(list(map(self.named, body.examples)), words)
        if isinstance(body, schemas.PictureSearch):
            upload = Upload.of_a_query(body.picture)
            with self.analyser.holding(upload.size()):
                query = self._of_picture(upload.content(), body, keep_pixels=keep_pixels)
        else:
            query = self._of_vectors(body.vectors, body.lens) if body.vectors else self.named(body)
            query = self._cropped(query, body) if body.crop else query
        return self.of_examples([query], words) if any(words) else query

    def named(self, given: schemas.OneQuery) -> Query:
        """Finds the one image or earlier query that a request names."""
        if given.external_id:
            with self.database.statements() as connection:
                return ids_of(connection, [given.external_id])[0]
        return given.query_id or given.image_id or 0

    def of_text(self, words: Words, lens_name: str) -> str:
        with self.database.writing() as tx:
            lens_named(tx, lens_name)
            return queries.create(tx, words)[1]

    def of_examples(self, parts: Sequence[Query], words: Words = NO_WORDS) -> str:
        """Stores a query by library images and other queries' examples, with its own `words` alone.

        It outlives those queries.
        """
        with self.database.writing() as tx:
            query_id, public_id = queries.create(tx, words)
            require_images(tx, (part for part in parts if isinstance(part, int)))
            copied_from: dict[int | bytes, queries.Example | None] = {}
            boxes: set[tuple[int | bytes, queries.Edges | None]] = set()
            for part in parts:
                if isinstance(part, int):
                    copied_from[part] = None
                    boxes.add((part, None))
                    continue
                for example in examples_of(tx, part):
                    source = example.image_id or queries.picture(tx, example.id) or b""
                    copied_from[source] = example
                    boxes.add((source, example.box))
            if len(copied_from) > schemas.MOST_EXAMPLES:
                raise InvalidRequest(
                    f"A query holds at most {schemas.MOST_EXAMPLES} examples, not {len(copied_from)}."
                )
            are_things = [box is not None for _, box in boxes]
            if any(are_things) and (any(words) or not all(are_things)):
                raise InvalidRequest("A thing inside pictures cannot be joined with words or whole pictures.")
            if len(boxes) > len(copied_from):
                raise InvalidRequest("A query takes one thing of each picture. Draw one box around both.")
            for source, original in copied_from.items():
                example_id = queries.add_example(tx, query_id, source, original and original.box)
                if original:
                    EXAMPLE_VECTORS.copy(tx, original.id, example_id)
        return public_id

    def get(self, public_id: str) -> schemas.QueryParts:
        with self.database.reading() as tx:
            query = stored_query(tx, public_id)
        examples = [schemas.QueryExample(image_id=i, box=box and Box.of(box)) for _, i, box in query.examples]
        return schemas.QueryParts(
            query_id=public_id, examples=examples, colour=query.colour, **query.words._asdict()
        )

    def thumbnail(self, public_id: str, position: int) -> Jpeg:
        content = self._picture(public_id, position) or _placeholder()
        return Jpeg(content, content_hash(content))

    def first_picture(self, public_id: str) -> bytes:
        if picture := self._picture(public_id, 0):
            return picture
        raise InvalidRequest("A query by vectors, or by a shopper's photo, has no picture. Send the file.")

    def _picture(self, public_id: str, position: int) -> bytes | None:
        with self.database.reading() as tx:
            examples = stored_query(tx, public_id).examples
            if position >= len(examples):
                raise NotFound(f"The query has {counted(len(examples), 'example')}, counted from 0.")
            picture = queries.picture(tx, examples[position].id)
        if picture and picture.startswith(queries.NO_PICTURE):
            return None
        return picture or self.files.thumbnail(examples[position].image_id or 0)[1]

    def _of_picture(
        self, content: bytes, body: schemas.SearchBody, turn: int = 1, *, keep_pixels: bool = True
    ) -> Query:
        """Stores a query by a picture that does not join the library, or by the body's crop of it.

        It is described for this lens. Another one describes the small copy that is kept, when it must.
        """
        crop = Crop(**dict(body.crop)) if body.crop else None
        with self.database.reading() as tx:
            needed = needed_by(tx, lens := lens_named(tx, body.lens))
            vectors = checked_vectors(tx, body.vectors or {}, lens.descriptors, has_picture=True)
            descriptors = computed_among(tx, {*DEFAULT_DESCRIPTORS, *needed})
        analysis = self.analyser.analyse(content, descriptors, crop=crop, turn=turn)
        return self._stored(analysis.vectors | vectors, analysis.thumbnail if keep_pixels else None)

    def _of_colour(self, colour: str, lens_name: str) -> Query:
        """Stores a swatch as the query's example, so that marks and exports take it as they take any."""
        with self.database.reading() as tx:
            require_aspects(lens := lens_named(tx, lens_name), ["colour"])
        descriptors = {*DEFAULT_DESCRIPTORS, aspects_among(lens.descriptors)["colour"]}
        Image.new("RGB", (SIDE, SIDE), colour).save(swatch := io.BytesIO(), "PNG", compress_level=1)
        analysis = self.analyser.analyse(swatch.getvalue(), descriptors)
        return self._stored(analysis.vectors, analysis.thumbnail, colour)

    def _of_vectors(self, given: Given, lens_name: str) -> Query:
        with self.database.reading() as tx:
            vectors = checked_vectors(tx, given, lens_named(tx, lens_name).descriptors, has_picture=False)
        return self._stored(vectors)

    def _stored(
        self, vectors: dict[str, Vectors], picture: bytes | None = None, colour: str | None = None
    ) -> Query:
        picture = picture or marker_of(vectors)
        with self.database.writing() as tx:
            query_id, public_id = queries.create(tx, colour=colour)
            EXAMPLE_VECTORS.put(tx, {queries.add_example(tx, query_id, picture): vectors})
        return public_id

    def _cropped(self, query: Query, body: schemas.SearchBody) -> Query:
        """Stores a query by a part of a library image, or of another query's only example."""
        if isinstance(source := self.source_of(query), bytes):
            return self._of_picture(source, body)
        return self._of_picture(self.files.best_available(source), body, self.files.turn_of(source))

    def source_of(self, query: Query) -> int | bytes:
        """Gives the one picture that a query can be cropped from: a library image's id, or the copy kept."""
        if isinstance(query, int):
            return query
        with self.database.reading() as tx:
            first, *others = examples_of(tx, query)
            picture = queries.picture(tx, first.id)
        if picture and picture.startswith(queries.NO_PICTURE):
            raise InvalidRequest("A query by vectors, or by a shopper's photo, has no picture to crop.")
        if others:
            raise InvalidRequest(f"A crop needs a query of one example, and this has {len(others) + 1}.")
        return picture or first.image_id or 0


def marker_of(vectors: dict[str, Vectors]) -> bytes:
    """Makes what takes the place of the picture of an example that has only these vectors."""
    digest = content_hash(b"".join(key.encode() + vectors[key].tobytes() for key in sorted(vectors)))
    return queries.NO_PICTURE + digest.encode()


def without_pixels(tx: sa.Connection, query: queries.Query) -> int:
    """Gives the id of the query, or if that holds pixels, of a copy that has only their vectors."""
    pictures = {example: queries.picture(tx, example.id) for example in query.examples}
    if query.colour or all(
        picture is None or picture.startswith(queries.NO_PICTURE) for picture in pictures.values()
    ):
        return query.id
    query_id, _ = queries.create(tx, query.words)
    for example in query.examples:
        source = example.image_id or queries.in_place_of_picture(tx, example.id)
        EXAMPLE_VECTORS.copy(tx, example.id, queries.add_example(tx, query_id, source))
    return query_id


def _placeholder() -> bytes:
    """Draws what is shown for an example of which only vectors are kept."""
    picture = Image.new("RGB", (256, 256), "#e4e4e4")
    words = "No picture\nis kept"
    ImageDraw.Draw(picture).text((128, 128), words, "#444", anchor="mm", align="center", font_size=44)
    return encode_jpeg(np.asarray(picture))


def checked_words(given: Words) -> Words:
    """Puts a request's words into the plain form that is stored. Refuses those that say nothing."""
    for name, text in zip(("The text", "`but`", "`without`"), given, strict=True):
        if text is not None and not any(character.isalnum() for character in text):
            raise InvalidRequest(f"{name} has no words to search for.")
        if text is not None and len(plain_words(text)) > schemas.LONGEST_TEXT:
            raise InvalidRequest(f"{name} has more than {schemas.LONGEST_TEXT} characters.")
    return Words(*(text and plain_words(text) for text in given))


def checked_vectors(
    tx: sa.Connection, given: Given, needed: Collection[str], *, has_picture: bool
) -> dict[str, Vectors]:
    """Returns them by fingerprint. They must cover what is `needed` and cannot be described or estimated."""
    if others := [name for name in needed if name not in ESTIMABLE]:
        needed = others
    if lacking := [
        name for name in (supplied_among(tx, needed) if has_picture else needed) if name not in given
    ]:
        cause = "You supply this lens's" if has_picture else "The lens also needs"
        raise InvalidRequest(f"{cause} vectors of {listed(lacking, 20)}. Give the query's in `vectors`.")
    vectors = {}
    for name, descriptor in descriptors_named(tx, given).items():
        if len(row := np.array(given[name], np.float64)) != descriptor.size:
            raise InvalidRequest(
                f"The query's vector has {counted(len(row), 'number')}, and {name} has {descriptor.size:,}."
            )
        for _, fault in Matrix.of_array(row[None]).faults():
            raise InvalidRequest(f"The query's vector of {name} {fault}.")
        if name in DESCRIPTORS and abs(row).max() > np.finfo(np.float16).max:
            raise InvalidRequest(f"The query's vector has a larger number than {name} ever has.")
        if descriptor.scaling is Scaling.SQUARE_ROOT and row.min() < 0:
            raise InvalidRequest(f"The query's vector has a negative number, which {name} never has.")
        vector = row.astype(np.float32)
        vectors[descriptor.fingerprint] = as_stored(vector) if name in DESCRIPTORS else vector
    return vectors


def examples_of(tx: sa.Connection, public_id: str) -> tuple[queries.Example, ...]:
    if (query := stored_query(tx, public_id)).words.text or query.colour:
        kind = "colour" if query.colour else "words"
        raise InvalidRequest(
            f"A query by {kind} has no examples to crop, or to join with others or with more words."
        )
    return query.examples
