"""Finds the library images that a picture from outside is a copy of."""

from collections.abc import Iterator

import numpy as np

from likewise.app.common.schemas import thumbnail_path
from likewise.app.copies.originals.index import OriginalsIndex
from likewise.app.copies.schemas import Box, Match
from likewise.features.decoding.decode import Picture
from likewise.features.duplicates.candidates import look_alike, sketch
from likewise.features.originals import alignment
from likewise.features.originals.alignment import Overlap
from likewise.features.originals.finding import FOR_A_QUERY, Finder, grey
from likewise.features.originals.points import QUERY_SIDE, Grey, of_query
from likewise.storage.records import duplicates, images

_MOST_BITS = 10
_MOST_SKETCHES = 2_000  # All plain pictures share a hash.
_MOST_COMPARED = 4
_BY_SKETCH_ALONE = 0.6


def matches(index: OriginalsIndex, content: bytes) -> list[Match]:
    """Lists them, the surest first."""
    analyser = index.files.analyser
    with analyser.holding(len(content)):
        picture = analyser.decoders.decode(content, side=QUERY_SIDE)
    if (current := index.current()) is None:
        return []
    finder, query = current[1], grey(picture.pixels)
    found = finder.find(query, of_query(query), FOR_A_QUERY) or dict(
        _by_sketch(index, finder, picture, query)
    )
    with index.database.statements() as connection:
        briefs = images.briefs(connection, list(found))
    best_first = sorted(briefs, key=lambda image_id: (-found[image_id].confidence, image_id))
    return [_match(briefs[image_id], found[image_id]) for image_id in best_first]


def _match(image: images.Brief, overlap: Overlap) -> Match:
    facts = image._asdict() | vars(overlap)
    for whose, outline in (("query", overlap.in_query), ("image", overlap.in_image)):
        corners = outline.astype(float).round(4)
        box = dict(zip(Box.model_fields, [*corners.min(axis=0), *corners.max(axis=0)], strict=True))
        facts |= {f"{whose}_box": box, f"{whose}_outline": corners.tolist()}
    return Match(**facts, metadata=image.metadata, thumbnail=thumbnail_path(image.id, image.version))


def _by_sketch(
    index: OriginalsIndex, finder: Finder, picture: Picture, query: Grey
) -> Iterator[tuple[int, Overlap]]:
    """Finds whole copies, mirrored or turned by quarters too, of a picture with too few points."""
    for mirrored, quarters in ((mirrored, quarters) for mirrored in (False, True) for quarters in range(4)):
        pixels = np.ascontiguousarray(np.rot90(picture.pixels[:, :: -1 if mirrored else 1], quarters))
        own = sketch(pixels)
        with index.database.reading() as tx:
            near = finder.index.with_hash_near(own.hash, _MOST_BITS, _MOST_SKETCHES)
            rows = list(duplicates.sketched(tx, sorted(near)))
        packed = (own.miniature, *(row.miniature for row in rows))
        miniatures = np.array([np.frombuffer(miniature, np.uint8) for miniature in packed])
        sizes = np.array([pixels.shape[1::-1], *((row.width, row.height) for row in rows)], np.int64)
        others = np.arange(1, len(sizes))
        is_alike = look_alike(0 * others, others, miniatures, sizes)
        gaps = np.abs(miniatures[1:].astype(np.int16) - miniatures[0]).sum(axis=1)
        has_found = False
        for row in np.lexsort((gaps, ~is_alike))[:_MOST_COMPARED]:
            if (image := index.picture(rows[row].id)) is None:
                continue
            pose = alignment.whole_on_whole(query, image, mirrored, quarters)
            if not alignment.is_flat(image):
                overlap = alignment.overlap_of(query, image, pose)
            else:
                overlap = alignment.outlined(query, image, pose, _BY_SKETCH_ALONE) if is_alike[row] else None
            if overlap:
                has_found = True
                yield rows[row].id, overlap
        if has_found:
            return
