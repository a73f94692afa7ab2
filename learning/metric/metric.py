"""A metric: a chain of stages that embeds points, and a distance between the embedded vectors."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, Protocol, Self, get_args, get_origin

import numpy as np

from likewise.learning.metric.distboost import BoostedDistance, MixturePlaces
from likewise.learning.metric.kernel import KernelMap
from likewise.learning.metric.linear import BayesEnsembleDistance, EuclideanDistance, LinearMap, Sphere
from likewise.learning.metric.rma import Replay
from likewise.learning.types import Doubles, Floats, LearningError

FORMAT = 1
CHUNK_ROWS = 2048
EUCLIDEAN = EuclideanDistance()


class Stage(Protocol):
    def apply(self, points: Floats) -> Floats:
        """Map (n, d) to (n, d'), each row on its own, changing neither the stage nor `points`."""


class Distance(Protocol):
    def between(self, query: Floats, vectors: Floats) -> Floats:
        """Distances (n,) from (d,) to (n, d): finite, non-negative, symmetric, and equal for equal rows."""

    def axis_weights(self, dimensions: int) -> Doubles:
        """Factors (d,) for the vectors' axes, after which a Euclidean distance stands in for this one."""


# These names, and those of the dataclasses' fields, are in users' stored metrics: add to them, and never
# rename one or change its meaning.
STAGES: Mapping[str, type[Stage]] = {
    "linear": LinearMap,
    "sphere": Sphere,
    "rma": Replay,
    "kernel": KernelMap,
    "mixtures": MixturePlaces,
}
DISTANCES: Mapping[str, type[Distance]] = {
    "euclidean": EuclideanDistance,
    "bed": BayesEnsembleDistance,
    "distboost": BoostedDistance,
}


@dataclass(frozen=True, eq=False)
class Metric:
    stages: tuple[Stage, ...]
    distance: Distance = EUCLIDEAN

    @property
    def is_euclidean(self) -> bool:
        return isinstance(self.distance, EuclideanDistance)

    def embed(self, points: Floats) -> Floats:
        """Map points (n, D), seen in learning or not, to the vectors (n, d) that `distances` compares."""
        first = self._through_stages(points[:CHUNK_ROWS])
        vectors = np.empty((len(points), first.shape[1]), np.float32)
        vectors[:CHUNK_ROWS] = first
        for start in range(CHUNK_ROWS, len(points), CHUNK_ROWS):
            vectors[start : start + CHUNK_ROWS] = self._through_stages(points[start : start + CHUNK_ROWS])
        return vectors

    def distances(self, query: Floats, vectors: Floats) -> Floats:
        """Distances (n,) from one embedded query (d,) to embedded vectors (n, d)."""
        query, result = np.asarray(query, np.float32), np.empty(len(vectors), np.float32)
        for start in range(0, len(vectors), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            result[rows] = self.distance.between(query, np.asarray(vectors[rows], np.float32))
        return result

    def table(self, queries: Floats, vectors: Floats) -> Floats:
        """Distances (m, n) from each of m embedded queries."""
        table = np.empty((len(queries), len(vectors)), np.float32)
        for row, query in enumerate(queries):
            table[row] = self.distances(query, vectors)
        return table

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Gives a description that JSON can hold, and named arrays."""
        arrays: dict[str, Any] = {}
        stages = [_store(stage, STAGES, f"stage{n}.", arrays) for n, stage in enumerate(self.stages)]
        distance = _store(self.distance, DISTANCES, "distance.", arrays)
        return {"format": FORMAT, "stages": stages, "distance": distance}, arrays

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        if (found := description.get("format")) != FORMAT:
            raise LearningError(f"The stored metric has format {found}; this version reads format {FORMAT}.")
        try:
            stages = [_restore(s, STAGES, f"stage{n}.", arrays) for n, s in enumerate(description["stages"])]
            return cls(tuple(stages), _restore(description["distance"], DISTANCES, "distance.", arrays))
        except KeyError as missing:
            raise LearningError(f"The stored metric lacks {missing}.") from missing

    def _through_stages(self, points: Floats) -> Floats:
        points = np.asarray(points, np.float32)
        for stage in self.stages:
            points = stage.apply(points)
        return points


def _store(part: object, table: Mapping[str, type], prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Adds the part's arrays to `arrays`, and describes it by its kind and its other fields."""
    settings = {}
    for name, value in _flat_fields(part):
        if isinstance(value, np.ndarray):
            arrays[prefix + name] = value
        else:
            settings[name] = [asdict(item) for item in value] if isinstance(value, tuple) else value
    return {"kind": next(kind for kind in table if table[kind] is type(part)), "settings": settings}


def _flat_fields(part: Any) -> Iterator[tuple[str, Any]]:
    for field in fields(part):
        value = getattr(part, field.name)
        yield from _flat_fields(value) if is_dataclass(value) else [(field.name, value)]


def _restore(
    stored: Mapping[str, Any], table: Mapping[str, type], prefix: str, arrays: Mapping[str, Any]
) -> Any:
    if (kind := stored["kind"]) not in table:
        raise LearningError(f"The stored metric uses {kind!r}; this version knows {', '.join(table)}.")
    own = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    return _built(table[kind], stored["settings"] | own)


def _built(kind: Any, values: Mapping[str, Any], name: str = "") -> Any:
    """Builds a dataclass, or its field of this `name`, from the flat values that `_store` wrote."""
    if is_dataclass(kind) and callable(kind):
        return kind(*(_built(field.type, values, field.name) for field in fields(kind)))
    if get_origin(kind) is tuple:
        return tuple(_built(get_args(kind)[0], item) for item in values[name])
    return values[name]
