"""What a search needs to look inside pictures. `app/regions/` provides it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import boxes_of
from likewise.app.lenses.views import View
from likewise.app.search.queries import Query
from likewise.app.search.schemas import SearchBody
from likewise.app.search.scoring import judgements_of
from likewise.storage.arrays import Ids
from likewise.storage.index.base import Found
from likewise.storage.records import feedback, queries
from likewise.storage.records.feedback import Marks


class Sighting(NamedTuple):
    """Where a hit shows the thing."""

    box: queries.Edges
    verified: bool


class Matcher(Protocol):
    """Ranks the library for one thing."""

    @property
    def waiting(self) -> int:
        """How many images it cannot look into yet."""

    def nearest(self, k: int, exclude: Ids, among: Ids | None, *, exact: bool) -> Found: ...

    def median_distance(self) -> float: ...

    def sightings(self, ids: Sequence[int]) -> dict[int, Sighting]: ...


class Inside(Protocol):
    def query_of(self, body: SearchBody, *, keep_pixels: bool) -> Query:
        """Stores the thing that a search with `inside` asks for."""

    def matcher(self, query: queries.Query, marks: Marks) -> Matcher: ...


def matcher_for(
    inside: Inside, view: View, body: SearchBody, query: queries.Query, marks: dict[int, bool]
) -> Matcher:
    """Ranks by the request's marks, and unless it asks for no learning, by those that the lens has kept."""
    if body.aspects:
        raise InvalidRequest("A search inside pictures takes no `aspects`.")
    boxes = boxes_of(body.boxes, marks, is_inside=True)
    earlier = judgements_of(view, query) if body.metric_version != 0 else []
    said = Marks.of(feedback.verdicts(earlier) | marks, feedback.boxes(earlier) | boxes)
    return inside.matcher(query, said)
