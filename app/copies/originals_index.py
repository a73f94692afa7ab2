"""Builds the index of originals, keeps this process's copy in sync, and searches it. It needs OpenCV."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.app.common.schemas import Box, thumbnail_path
from likewise.app.copies.schemas import Match
from likewise.app.images.sources import source_of
from likewise.app.jobs.task import Postponed, Run
from likewise.features.box import Box as Crop
from likewise.features.decoding.decode import SIDE, Picture
from likewise.features.duplicates.candidates import look_alike, sketch
from likewise.features.errors import UndecodableImage
from likewise.features.originals import alignment
from likewise.features.originals.finding import FOR_A_QUERY, FOR_EVERY_IMAGE, Finder, changes_of
from likewise.features.originals.points import QUERY_SIDE, Grey, Points, of_query, of_thumbnail
from likewise.features.originals.vocabulary import POINT, Coded, Vocabulary
from likewise.features.originals.voting import Entry, InvertedFile
from likewise.storage.arrays import pack, unpack
from likewise.storage.db.base import chunks
from likewise.storage.index.base import sampled
from likewise.storage.records import duplicates, images, originals, revisions, settings, sources
from likewise.storage.records.originals import Edit
from likewise.storage.records.queries import Edges

_BATCH = 32
_FOR_THE_VOCABULARY = 150
_MOST_EDITS = 3  # noted for one image, so that a long series does not list every pair
_LEAST_CONFIDENCE = 0.93  # Nobody asked about these pictures, so it takes more than in a search.
_DOUBT = 8  # as a power of the confidence: a tenth less of that weighs as half of the shared area
_BLANK = np.zeros((1, 1), np.uint8)
_ROWS_AT_ONCE = 4_096
_SPARE_ENTRIES = 1_000

_MOST_BITS = 10
_MOST_SKETCHES = 2_000  # All plain pictures share a hash.
_MOST_COMPARED = 4
_BY_SKETCH_ALONE = 0.6


class OriginalsIndex:
    def __init__(self, files: ImageFiles) -> None:
        self._files, self._database = files, files.stores.database
        self._finder: Finder | None = None
        self._vocabulary_id = self._last_row = 0
        self._lock = threading.Lock()

    def current(self) -> tuple[int, Finder] | None:
        """Returns the vocabulary's id, and a finder with all that is indexed. None until indexing begins."""
        with self._lock, self._database.reading() as tx:
            if (number := originals.vocabulary_id(tx)) is None:
                return None
            # Images that have gone stay in memory, until they are half of it.
            most = 2 * revisions.state(tx).image_count + _SPARE_ENTRIES
            if self._finder is None or self._vocabulary_id != number or len(self._finder.index) > most:
                vocabulary = Vocabulary(**unpack(originals.vocabulary(tx))[1])
                self._finder = Finder(vocabulary, InvertedFile(), self._points, self._picture)
                self._vocabulary_id, self._last_row = number, 0
            while rows := originals.points_after(tx, self._last_row, _ROWS_AT_ONCE):
                entries = [Entry(i, bits, np.frombuffer(data, POINT)) for _, i, bits, data in rows]
                self._finder = replace(self._finder, index=self._finder.index.with_entries(entries))
                self._last_row = rows[-1][0]
            return number, self._finder

    def matches(self, content: bytes) -> list[Match]:
        """Lists the images that a picture from outside is a copy of, the surest first."""
        analyser = self._files.analyser
        with analyser.holding(len(content)):
            picture = analyser.decoders.decode(content, side=QUERY_SIDE)
        if (current := self.current()) is None:
            return []
        finder, query = current[1], np.asarray(cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        found = finder.find(query, of_query(query), FOR_A_QUERY) or self._by_sketch(finder, picture, query)
        with self._database.statements() as connection:
            briefs = images.briefs(connection, list(found))
        shown = [image for image in briefs.values() if not (image.is_clip and image.partner_id in briefs)]
        return [_match(image, found[image.id]) for image in _best_first(shown, found)]

    def showing(self, thumbnail: bytes, box: Edges) -> dict[int, Edges]:
        """Finds the images that surely show what is printed in a box of a thumbnail, and its box in each."""
        if (current := self.current()) is None or (picture := _grey(thumbnail)) is None:
            return {}
        left, top, right, bottom = Crop(*box).in_pixels(picture.shape[1], picture.shape[0], None)
        places = current[1].places_of(picture[top:bottom, left:right])
        with self._database.statements() as connection:
            briefs = images.briefs(connection, list(places))
        sizes = {i: np.array([image.width, image.height]) for i, image in briefs.items()}
        corners = {i: (places[i] * size.max() / (SIDE * size)).clip(0, 1) for i, size in sizes.items()}
        return {i: Box.of([*own.min(axis=0), *own.max(axis=0)]).edges for i, own in corners.items()}

    def _by_sketch(self, finder: Finder, picture: Picture, query: Grey) -> dict[int, alignment.Overlap]:
        """Finds whole copies, mirrored or turned by quarters too, of a picture with too few points."""
        found = {}
        for mirrored, quarters in product((False, True), range(4)):
            pixels = np.ascontiguousarray(np.rot90(picture.pixels[:, :: -1 if mirrored else 1], quarters))
            own = sketch(pixels)
            with self._database.reading() as tx:
                near = finder.index.with_hash_near(own.hash, _MOST_BITS, _MOST_SKETCHES)
                rows = list(duplicates.sketched(tx, sorted(near)))
            packed = (own.miniature, *(row.miniature for row in rows))
            miniatures = np.array([np.frombuffer(miniature, np.uint8) for miniature in packed])
            sizes = np.array([pixels.shape[1::-1], *((row.width, row.height) for row in rows)], np.int64)
            others = np.arange(1, len(sizes))
            is_alike = look_alike(0 * others, others, miniatures, sizes)
            gaps = np.abs(miniatures[1:].astype(np.int16) - miniatures[0]).sum(axis=1)
            for row in np.lexsort((gaps, ~is_alike))[:_MOST_COMPARED]:
                if (image := self._picture(rows[row].id)) is None:
                    continue
                pose = alignment.whole_on_whole(query, image, mirrored, quarters)
                if alignment.is_flat(image):
                    overlap = is_alike[row] and alignment.outlined(query, image, pose, _BY_SKETCH_ALONE)
                else:
                    overlap = alignment.overlap_of(query, image, pose)
                if overlap:
                    found[rows[row].id] = overlap
            if found:
                break
        return found

    def _points(self, ids: Sequence[int]) -> dict[int, Coded]:
        with self._database.statements() as connection:
            return {i: np.frombuffer(data, POINT) for i, data in originals.points_of(connection, ids).items()}

    def _picture(self, image_id: int) -> Grey | None:
        """Reads an image's thumbnail. None if that is lost or damaged."""
        try:
            return _grey(self._files.thumbnail(image_id)[1])
        except (NotFound, UndecodableImage):
            return None

    def build(self, run: Run) -> None:
        """Commits batch by batch, so it resumes. It gives way whenever images arrive."""
        with self._database.reading() as tx:
            if settings.get(tx, "originals") is None:
                return
            ids, revision = originals.unindexed(tx), revisions.state(tx).revision
        for number, batch in enumerate(chunks(ids, _BATCH)):
            run.progress(number * _BATCH / len(ids))
            run.give_way()
            if (current := self.current() or self._begin(ids)) is None:
                return
            if self._add(*current, batch) != revision:
                raise Postponed

    def _begin(self, ids: Sequence[int]) -> tuple[int, Finder] | None:
        pictures = map(self._picture, sampled(np.array(ids, np.int64), _FOR_THE_VOCABULARY).tolist())
        vocabulary = Vocabulary.fit(of_thumbnail(picture) for picture in pictures if picture is not None)
        with self._database.writing() as tx:
            if settings.get(tx, "originals") and originals.vocabulary_id(tx) is None:
                originals.put_vocabulary(tx, pack({}, vars(vocabulary)))
        return self.current()

    def _add(self, vocabulary_id: int, finder: Finder, ids: Sequence[int]) -> int | None:
        """Indexes a batch, and returns the library's revision. None if the index was dropped meanwhile."""
        with self._database.reading() as tx:
            before, hashes = images.by_ids(tx, ids), originals.sketch_hashes(tx, ids)
        pictures = {i: _BLANK if (found := self._picture(i)) is None else found for i in sorted(before)}
        points = {image_id: of_thumbnail(picture) for image_id, picture in pictures.items()}
        coded = {image_id: finder.vocabulary.code(own)[0] for image_id, own in points.items()}
        entries = [Entry(image_id, 0, own) for image_id, own in coded.items()]
        index = finder.index.beside(entries)
        widened = replace(finder, index=index, points_of=lambda some: self._points(some) | coded)
        plain = (i for i in pictures if not before[i].source_id)
        edits = [edit for i in plain for edit in self._edits_of(widened, i, pictures[i], points[i], ids)]
        with self._database.writing() as tx:
            if originals.vocabulary_id(tx) != vocabulary_id:
                return None
            now = images.by_ids(tx, originals.unindexed(tx, ids))
            new = [i for i in coded if i in now and now[i].sha256 == before[i].sha256]
            originals.put_points(tx, {i: (hashes.get(i, 0), coded[i].tobytes()) for i in new})
            void = {*coded.keys() - set(new), *images.unknown(tx, (i for edit in edits for i in edit[:2]))}
            originals.put_edits(tx, [edit for edit in edits if void.isdisjoint(edit[:2])])
            return revisions.state(tx).revision

    def _edits_of(
        self, finder: Finder, image_id: int, picture: Grey, points: Points, batch: Sequence[int]
    ) -> Iterator[Edit]:
        """Finds the plain pictures that one is an edit of, or the reverse."""
        # A pair within the batch is left to its later image.
        found = finder.find(
            picture, points, FOR_EVERY_IMAGE, but={other for other in batch if other >= image_id}
        )
        with self._database.statements() as connection:
            parts = sources.firsts_of(connection, found)
        found = {i: overlap for i, overlap in found.items() if i not in parts}
        for other_id, overlap in sorted(found.items(), key=lambda item: -item[1].confidence)[:_MOST_EDITS]:
            if overlap.confidence < _LEAST_CONFIDENCE or (other := finder.picture_of(other_id)) is None:
                continue
            is_edit, changes = changes_of(picture, other, overlap)
            if is_edit is None:
                is_edit = image_id > other_id
            if changes:
                yield Edit(*((other_id, image_id) if is_edit else (image_id, other_id)), changes)


def _grey(content: bytes) -> Grey | None:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE) if content else None
    return None if pixels is None else np.asarray(pixels, np.uint8)


def _best_first(
    found: Collection[images.Brief], overlaps: dict[int, alignment.Overlap]
) -> list[images.Brief]:
    """Sorts by confidence. The shots or pages of one file stand together, by how much they share."""
    surest = defaultdict[int, float](float)
    for image in found:
        file_id = image.source_id or image.id
        surest[file_id] = max(surest[file_id], overlaps[image.id].confidence)

    def rank(image: images.Brief) -> tuple[float, int, float, int]:
        overlap, file_id = overlaps[image.id], image.source_id or image.id
        shared = cv2.contourArea(overlap.in_query) * cv2.contourArea(overlap.in_image)
        return -surest[file_id], file_id, -shared * overlap.confidence**_DOUBT, image.id

    return sorted(found, key=rank)


def _match(image: images.Brief, overlap: alignment.Overlap) -> Match:
    facts = image._asdict() | vars(overlap)
    for whose, outline in (("query", overlap.in_query), ("image", overlap.in_image)):
        corners = outline.astype(float).round(4)
        box = Box.of([*corners.min(axis=0), *corners.max(axis=0)])
        facts |= {f"{whose}_box": box, f"{whose}_outline": corners.tolist()}
    return Match(
        **facts,
        metadata=image.metadata,
        source=source_of(image),
        thumbnail=thumbnail_path(image.id, image.version),
    )
