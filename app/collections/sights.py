"""How a collection sees the images: whole and through its lens, or by what matches its thing inside them."""

from dataclasses import dataclass
from typing import Protocol

from likewise.app.common.schemas import Box
from likewise.app.lenses.views import Views
from likewise.app.regions.matcher import Matcher
from likewise.app.regions.things import Things
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import Found, Measure, Subset, nearest_first, sampled
from likewise.storage.records import collections, queries
from likewise.storage.records.collections import Collection
from likewise.storage.records.feedback import Boxes, Marks

# Version 0 has seen no marks. A version that a collection has taught would make its estimate flatter it.
VERSION = 0
_CANDIDATES = 1_000


class Points(Protocol):
    """The part of an `Index` that a collection uses."""

    def lookup(self, ids: Ids) -> Found: ...

    def sample(self, count: int) -> Found: ...

    def search_where(self, measure: Measure, k: int, exclude: Ids, subset: Subset) -> Found: ...


@dataclass(frozen=True)
class Sight:
    points: Points
    axes: Vectors | None = None  # the principal ones, if the points' columns are not
    keeps_unseen: bool = False  # whether an image without a point is about to get one


@dataclass(frozen=True)
class Matches:
    """Gives each image the point of what matches in it, so a thing's members are decided like any others."""

    matcher: Matcher
    boxes: Boxes

    def lookup(self, ids: Ids) -> Found:
        return self.matcher.matches(ids, self.boxes)

    def sample(self, count: int) -> Found:
        return self.lookup(sampled(self.matcher.ids, count))

    def boxes_in(self, ids: list[int]) -> dict[int, Box]:
        return {image_id: Box.of(seen.box) for image_id, seen in self.matcher.sightings(ids).items()}

    def search_where(self, measure: Measure, k: int, exclude: Ids, subset: Subset) -> Found:
        ids, points = self.lookup(self.matcher.nearest(max(k, _CANDIDATES), exclude, subset.ids())[0])
        return nearest_first(ids, measure.distances(points), k)


def sight_of(collection: Collection, views: Views, things: Things) -> Sight:
    """Sees the library as it is now. Raises `Conflict` while the lens or the index of regions cannot."""
    if collection.inside:
        return Sight(matches_of(things, collection), keeps_unseen=True)
    view = views.current(collection.lens, VERSION)
    return Sight(view.snapshot().index, view.model.axes)


def matches_of(things: Things, collection: Collection) -> Matches:
    """Looks for the thing of the collection's query and marks. Refuses while the index of regions is off."""
    with things.queries.database.reading() as tx:
        marks = Marks.of(collections.marks(tx, collection.id), collections.boxes(tx, collection.id))
        query = queries.by_ids(tx, [collection.query_id or 0])
    return Matches(things.matcher(query.get(collection.query_id or 0), marks), marks.boxes)
