"""The things that searches look for: what a picture offers, and the stored query for one of them."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.lookups import image_with_id, require_images, stored_query
from likewise.app.common.schemas import Box, Items, around_a_thing
from likewise.app.common.text import sentence
from likewise.app.copies.originals import Originals
from likewise.app.ingest.uploads import Upload
from likewise.app.regions.index import RegionsIndex, regions_in, require_on
from likewise.app.regions.matcher import Matcher
from likewise.app.regions.schemas import Region
from likewise.app.search.queries import Queries, Query, marker_of
from likewise.app.search.schemas import PictureSearch, SearchBody
from likewise.features.decoding.decode import Picture, encode_jpeg
from likewise.features.regions.boxes import is_made_of, overlap, things_in
from likewise.features.regions.codes import CELLS, FINGERPRINT, SIZE, Regions
from likewise.features.regions.query import LOOKS, subject_of, thing_among, thing_in
from likewise.storage.arrays import Vectors
from likewise.storage.records import originals, queries
from likewise.storage.records.feedback import Marks
from likewise.storage.records.queries import Edges, Example
from likewise.storage.records.queries import Query as StoredQuery
from likewise.storage.records.vectors import EXAMPLE_VECTORS, as_stored

_SIDE, _LARGEST_SIDE = 512, 2_048
_PIXELS_ON_A_THING = 160  # along the longer side of its box, if the file has them
_FEWEST_PIXELS = 8
_WHOLE = (0.0, 0.0, 1.0, 1.0)
_SAME_BOX = 0.8  # the overlap from which a box is one that the user has drawn before


@dataclass(frozen=True)
class Things:
    queries: Queries
    index: RegionsIndex
    originals: Originals
    _verified: RevisionCache = field(default_factory=RevisionCache)

    def of_image(self, image_id: int) -> Items[Region]:
        return _offered(self._regions_of(image_id))

    def of_query(self, public_id: str) -> Items[Region]:
        if isinstance(source := self.queries.source_of(public_id), int):
            return self.of_image(source)
        with self.queries.database.statements() as connection:
            require_on(connection)
        return _offered(regions_in(source))

    def query_of(self, body: SearchBody, *, keep_pixels: bool) -> Query:
        """Stores the body's crop, or else its subject, as a thing to look for."""
        for name in ("text", "colour", "vectors", "but", "without", "aspects"):
            if getattr(body, name) is not None:
                raise InvalidRequest(
                    f"A search inside pictures asks with pictures alone, and takes no `{name}`."
                )
        try:
            box = around_a_thing(body.crop).edges if body.crop else None
        except ValueError as error:
            raise InvalidRequest(sentence(error)) from None
        with self.queries.database.statements() as connection:
            require_on(connection)
        if isinstance(body, PictureSearch):
            upload = Upload.of_a_query(body.picture)
            with self.queries.analyser.holding(upload.size()):
                return self._of_file(upload.content(), box, keep_pixels=keep_pixels)
        parts = [self._of_earlier(self.queries.named(one), box) for one in body.examples or [body]]
        return self.queries.of_examples(parts) if len(parts) > 1 else parts[0]

    def matcher(self, query: StoredQuery | None, marks: Marks) -> Matcher:
        """Ranks by a query's things and by marks. A collection may have only the marks."""
        held, examples = self.index.current(), query.examples if query else ()
        verified = {i: box for one in examples for i, box in self._showing(one).items()}
        return Matcher(held, self._vectors(examples).reshape(-1, LOOKS, SIZE), marks, verified)

    def _regions_of(self, image_id: int) -> Regions:
        regions = self.index.of_image(image_id)
        return self.index.divide(image_id) if regions is None else regions

    def _of_earlier(self, query: Query, box: Edges | None) -> Query:
        if isinstance(query, str) and not box:
            with self.queries.database.statements() as connection:
                if stored_query(connection, query).is_inside:
                    return query
        source = self.queries.source_of(query)
        box = box and self._as_marked(source, box)
        if box and isinstance(source, int) and self._regions_making(source, box) is not None:
            return queries.name_of_thing(source, box)
        return self._stored(source, *self._seen(self._decoded(source, box), source, box))

    def _of_file(self, content: bytes, box: Edges | None, *, keep_pixels: bool) -> Query:
        copy = encode_jpeg(self.queries.analyser.decoders.decode(content).pixels)
        kept = copy if keep_pixels else None
        box = box and self._as_marked(kept, box)
        box, vector = self._seen(self._decoded(content, box), kept, box)
        public_id = self._stored(kept or marker_of({FINGERPRINT: vector}), box, vector)
        if not kept:  # Only now is there a picture to verify with.
            with self.queries.database.statements() as connection:
                [example] = stored_query(connection, public_id).examples
            self._showing(example, copy)
        return public_id

    def _as_marked(self, source: int | bytes | None, box: Edges) -> Edges:
        """Nobody draws the same box twice, and the marks of the first must not be lost for that."""
        with self.queries.database.statements() as connection:
            earlier = queries.marked_boxes(connection, source) if source else []
        nearest = max(earlier, key=lambda one: float(overlap(one, box)), default=box)
        return nearest if overlap(nearest, box) >= _SAME_BOX else box

    def _regions_making(self, source: int | bytes, box: Edges) -> Regions | None:
        """Gives a library image's regions if the box is made of them, which spares its thing the network."""
        regions = self.index.of_image(source) if isinstance(source, int) else None
        return regions if regions is not None and box != _WHOLE and is_made_of(regions, box) else None

    def _decoded(self, source: int | bytes, box: Edges | None) -> Picture:
        """Reads a library image or a file, as large as the box calls for."""
        share = max(box[2] - box[0], box[3] - box[1]) if box else 1
        side, analyser = int(np.clip(_PIXELS_ON_A_THING / share, _SIDE, _LARGEST_SIDE)), self.queries.analyser
        if isinstance(source, bytes):
            return analyser.decoders.decode(source, side=side)
        with self.queries.database.reading() as tx:
            image = image_with_id(tx, source)
        with analyser.holding(image.picture_bytes):
            return analyser.decoders.decode(
                self.queries.files.best_available(source), side=side, turn=image.turn
            )

    def _seen(self, picture: Picture, source: int | bytes | None, box: Edges | None) -> tuple[Edges, Vectors]:
        """Describes what is in the box, or else the picture's subject, and gives the box of that."""
        if box is None:
            subject = subject_of(picture.pixels)
            return self._as_marked(source, _widened(subject)), as_stored(thing_in(picture.pixels, subject))
        # Any box that we give is a cell wide, and is taken back however small its picture is.
        sides, pixels = np.subtract(box[2:], box[:2]).round(4), (picture.width, picture.height)
        if ((sides * pixels < _FEWEST_PIXELS) & (sides < 1 / CELLS)).any():
            raise InvalidRequest(f"The box is too small: it needs {_FEWEST_PIXELS} pixels each way.")
        return box, as_stored(thing_in(picture.pixels, box))

    def _stored(self, source: int | bytes, box: Edges, vector: Vectors) -> str:
        with self.queries.database.writing() as tx:
            require_images(tx, [source] if isinstance(source, int) else [])
            query_id, public_id = queries.create(tx)
            EXAMPLE_VECTORS.put(
                tx, {queries.add_example(tx, query_id, source, box): {FINGERPRINT: vector.ravel()}}
            )
        return public_id

    def _vectors(self, examples: tuple[Example, ...]) -> Vectors:
        """Reads the examples' vectors. Those of an imported query are computed on first use."""
        if examples and examples[0].id == queries.UNSTORED:
            [(_, image_id, box)] = examples
            return as_stored(thing_among(self._regions_of(image_id or 0), box or _WHOLE))[None]
        load = partial(
            EXAMPLE_VECTORS.load, owners=[one.id for one in examples], sizes={FINGERPRINT: LOOKS * SIZE}
        )
        with self.queries.database.statements() as connection:
            found, vectors = load(connection)
        if not (lacking := [one for one in examples if one.id not in found]):
            return vectors[FINGERPRINT]
        made = np.array([self._described(self._source(one), one.box or _WHOLE).ravel() for one in lacking])
        with self.queries.database.writing() as tx:
            EXAMPLE_VECTORS.replace(tx, FINGERPRINT, [one.id for one in lacking], made)
            return load(tx)[1][FINGERPRINT]

    def _described(self, source: int | bytes, box: Edges) -> Vectors:
        if (regions := self._regions_making(source, box)) is not None:
            return as_stored(thing_among(regions, box))
        return as_stored(thing_in(self._decoded(source, box).pixels, box))

    def _source(self, example: Example) -> int | bytes:
        with self.queries.database.statements() as connection:
            source = example.image_id or queries.picture(connection, example.id)
        if not source or (isinstance(source, bytes) and source.startswith(queries.NO_PICTURE)):
            raise Conflict("No picture is kept of this query. Send it again.")
        return source

    def _showing(self, example: Example, picture: bytes | None = None) -> dict[int, Edges]:
        """Asks the index of originals, if that is on, which images surely show an example's thing."""
        with self.queries.database.statements() as connection:
            last_row = originals.last_row(connection)

        def find() -> dict[int, Edges]:
            with suppress(Conflict, NotFound):  # It has no picture, or this machine has no OpenCV.
                source = picture or self._source(example)
                copy = self.queries.files.thumbnail(source)[1] if isinstance(source, int) else source
                found = self.originals.index().showing(copy, example.box or _WHOLE)
                return {image_id: _widened(box) for image_id, box in found.items()}
            return {}

        return self._verified.get_or_compute(last_row, example, find) if last_row else {}


def _widened(box: Edges) -> Edges:
    """Widens a box that we have found to a cell of the regions' grid, so that a request can name it."""
    starts, ends = np.reshape(box, (2, 2))
    sides = np.maximum(ends - starts, 1.01 / CELLS)
    starts = ((starts + ends - sides) / 2).clip(0, 1 - sides)
    return Box.of([*starts, *(starts + sides)]).edges


def _offered(regions: Regions) -> Items[Region]:
    return Items(items=[Region(box=Box.of(box)) for box in things_in(regions)])
