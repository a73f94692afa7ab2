"""A metric: a chain of stages that embeds points, and a distance between the embedded vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from likewise.learning.metric.distboost import BoostedDistance, MixturePlaces
from likewise.learning.metric.kernel import KernelMap
from likewise.learning.metric.linear import BayesEnsembleDistance, EuclideanDistance, LinearMap, Sphere
from likewise.learning.metric.rma import Replay
from likewise.learning.types import Arrays, Doubles, Floats, LearningError, State

FORMAT = 1
CHUNK_ROWS = 2048


class Storable(Protocol):
    def state(self) -> State: ...

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Arrays) -> Self: ...


class Stage(Storable, Protocol):
    def apply(self, points: Floats) -> Floats:
        """Map (n, d) to (n, d'), each row on its own, changing neither the stage nor `points`."""


class Distance(Storable, Protocol):
    def between(self, query: Floats, vectors: Floats) -> Floats:
        """Distances (n,) from (d,) to (n, d): finite, non-negative, symmetric, and equal for equal rows."""

    def axis_weights(self, dimensions: int) -> Doubles:
        """Factors (d,) for the vectors' axes, after which a Euclidean distance stands in for this one."""


# These names are in users' stored metrics: add to them, and never rename one or change its meaning.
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

Part = TypeVar("Part", bound=Storable)


@dataclass(frozen=True, eq=False)
class Metric:
    stages: tuple[Stage, ...]
    distance: Distance = field(default_factory=EuclideanDistance)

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

    def state(self) -> State:
        arrays: Arrays = {}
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


def _store(part: Part, table: Mapping[str, type[Part]], prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Add the part's arrays to `arrays`, and return its description."""
    settings, own = part.state()
    arrays.update({prefix + name: array for name, array in own.items()})
    kind_of = {implementation: kind for kind, implementation in table.items()}
    return {"kind": kind_of[type(part)], "settings": settings}


def _restore(
    description: Mapping[str, Any], table: Mapping[str, type[Part]], prefix: str, arrays: Mapping[str, Any]
) -> Part:
    if (kind := description["kind"]) not in table:
        raise LearningError(f"The stored metric uses {kind!r}; this version knows {', '.join(table)}.")
    own = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    return table[kind].from_state(description["settings"], own)
