"""What a search needs to look inside pictures. `app/regions/` provides it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from likewise.app.search.queries import Query
from likewise.app.search.schemas import SearchBody
from likewise.storage.arrays import Ids
from likewise.storage.index.base import Found
from likewise.storage.records import queries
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
