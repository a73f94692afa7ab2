"""Indexes the images that the index of originals lacks, and notes which are edits of each other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from likewise.app.copies.originals.index import OriginalsIndex
from likewise.app.jobs.task import Postponed, Run
from likewise.features.originals.finding import FOR_EVERY_IMAGE, Finder, changes_of
from likewise.features.originals.points import Grey, Points, of_thumbnail
from likewise.features.originals.vocabulary import Vocabulary
from likewise.features.originals.voting import Entry
from likewise.storage.arrays import pack
from likewise.storage.db.base import chunks
from likewise.storage.index.base import sampled
from likewise.storage.records import images, originals, revisions, settings
from likewise.storage.records.originals import Edit

_BATCH = 32
_FOR_THE_VOCABULARY = 150
_MOST_EDITS = 3  # noted for one image, so that a long series does not list every pair
_LEAST_CONFIDENCE = 0.93  # Nobody asked about these pictures, so it takes more than in a search.
_BLANK = np.zeros((1, 1), np.uint8)


def build(index: OriginalsIndex, run: Run) -> None:
    """Commits batch by batch, so it resumes. It gives way whenever images arrive."""
    with index.database.reading() as tx:
        if settings.get(tx, "originals") is None:
            return
        ids, revision = originals.unindexed(tx), revisions.state(tx).revision
    for number, batch in enumerate(chunks(ids, _BATCH)):
        run.progress(number * _BATCH / len(ids))
        run.give_way()
        if (current := index.current() or _begin(index, ids)) is None:
            return
        if _add(index, *current, batch) != revision:
            raise Postponed


def _begin(index: OriginalsIndex, ids: Sequence[int]) -> tuple[int, Finder] | None:
    pictures = map(index.picture, sampled(np.array(ids, np.int64), _FOR_THE_VOCABULARY).tolist())
    vocabulary = Vocabulary.fit(of_thumbnail(picture) for picture in pictures if picture is not None)
    with index.database.writing() as tx:
        if settings.get(tx, "originals") and originals.vocabulary_id(tx) is None:
            originals.put_vocabulary(tx, pack({}, vars(vocabulary)))
    return index.current()


def _add(index: OriginalsIndex, vocabulary_id: int, finder: Finder, ids: Sequence[int]) -> int | None:
    """Indexes a batch, and returns the library's revision. None if the index was dropped meanwhile."""
    with index.database.reading() as tx:
        before, hashes = images.by_ids(tx, ids), originals.sketch_hashes(tx, ids)
    pictures = {i: _BLANK if (found := index.picture(i)) is None else found for i in sorted(before)}
    points = {image_id: of_thumbnail(picture) for image_id, picture in pictures.items()}
    coded = {image_id: finder.vocabulary.code(own)[0] for image_id, own in points.items()}
    entries = [Entry(image_id, 0, own) for image_id, own in coded.items()]
    widened = replace(finder, index=finder.index.beside(entries), points_of=lambda i: index.points(i) | coded)
    edits = [edit for i in pictures for edit in _edits_of(widened, i, pictures[i], points[i], ids)]
    with index.database.writing() as tx:
        if originals.vocabulary_id(tx) != vocabulary_id:
            return None
        now = images.by_ids(tx, originals.unindexed(tx, ids))
        new = [i for i in coded if i in now and now[i].sha256 == before[i].sha256]
        originals.put_points(tx, {i: (hashes.get(i, 0), coded[i].tobytes()) for i in new})
        void = {*coded.keys() - set(new), *images.unknown(tx, (end for edit in edits for end in edit[:2]))}
        originals.put_edits(tx, [edit for edit in edits if void.isdisjoint(edit[:2])])
        return revisions.state(tx).revision


def _edits_of(
    finder: Finder, image_id: int, picture: Grey, points: Points, batch: Sequence[int]
) -> Iterator[Edit]:
    # A pair within the batch is left to its later image.
    found = finder.find(picture, points, FOR_EVERY_IMAGE, but={other for other in batch if other >= image_id})
    for other_id, overlap in sorted(found.items(), key=lambda item: -item[1].confidence)[:_MOST_EDITS]:
        if overlap.confidence < _LEAST_CONFIDENCE or (other := finder.picture_of(other_id)) is None:
            continue
        is_edit, changes = changes_of(picture, other, overlap)
        if is_edit is None:
            is_edit = image_id > other_id
        if changes:
            yield Edit(*((other_id, image_id) if is_edit else (image_id, other_id)), changes)
