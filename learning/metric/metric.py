"""A metric: a chain of stages that embeds points, and a distance between the embedded vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from likewise.learning.metric.distboost import BoostedDistance, MixturePlaces
from likewise.learning.metric.kernel import KernelMap
from likewise.learning.metric.linear import (
    BayesEnsembleDistance,
    EuclideanDistance,
    LinearMap,
    Oddness,
    Sphere,
    UnitBlocks,
)
from likewise.learning.metric.rma import Replay
from likewise.learning.types import Doubles, Floats, LearningError, in_batches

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
    "unit_blocks": UnitBlocks,
    "rma": Replay,
    "kernel": KernelMap,
    "mixtures": MixturePlaces,
}
DISTANCES: Mapping[str, type[Distance]] = {
    "euclidean": EuclideanDistance,
    "bed": BayesEnsembleDistance,
    "distboost": BoostedDistance,
}
SCALES: Mapping[str, type[Oddness]] = {"oddness": Oddness}


@dataclass(frozen=True, eq=False)
class Metric:
    stages: tuple[Stage, ...]
    distance: Distance = EUCLIDEAN
    oddness: Oddness | None = None  # scales what the stages give, by the point that they were given

    @property
    def is_euclidean(self) -> bool:
        return isinstance(self.distance, EuclideanDistance)

    def embed(self, points: Floats) -> Floats:
        """Map points (n, D), seen in learning or not, to the vectors (n, d) that `distances` compares."""
        return in_batches(self._through_stages, points, CHUNK_ROWS)

    def distances(self, query: Floats, vectors: Floats) -> Floats:
        """Distances (n,) from one embedded query (d,) to embedded vectors (n, d)."""
        between = partial(self.distance.between, np.asarray(query, np.float32))
        return in_batches(lambda rows: between(np.asarray(rows, np.float32)), vectors, CHUNK_ROWS)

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
        scale = {"scale": _store(self.oddness, SCALES, "scale.", arrays)} if self.oddness else {}
        return {"format": FORMAT, "stages": stages, "distance": distance, **scale}, arrays

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        if (found := description.get("format")) != FORMAT:
            raise LearningError(f"The stored metric has format {found}; this version reads format {FORMAT}.")
        try:
            stages = [_restore(s, STAGES, f"stage{n}.", arrays) for n, s in enumerate(description["stages"])]
            scale = description.get("scale") and _restore(description["scale"], SCALES, "scale.", arrays)
            return cls(
                tuple(stages), _restore(description["distance"], DISTANCES, "distance.", arrays), scale
            )
        except KeyError as missing:
            raise LearningError(f"The stored metric lacks {missing}.") from missing

    def _through_stages(self, points: Floats) -> Floats:
        vectors = points = np.asarray(points, np.float32)
        for stage in self.stages:
            vectors = stage.apply(vectors)
        return vectors * self.oddness.lengths(points) if self.oddness else vectors


def _store(part: Any, table: Mapping[str, type], prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Adds the part's arrays to `arrays`, and describes it by its kind and its other fields."""
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    settings = {name: value for name, value in values.items() if not isinstance(value, np.ndarray)}
    arrays |= {prefix + name: value for name, value in values.items() if name not in settings}
    return {"kind": next(kind for kind in table if table[kind] is type(part)), "settings": settings}


def _restore(stored: Any, table: Mapping[str, type], prefix: str, arrays: Mapping[str, Any]) -> Any:
    if (kind := stored["kind"]) not in table:
        raise LearningError(f"The stored metric uses {kind!r}; this version knows {', '.join(table)}.")
    own = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    values = stored["settings"] | own
    return table[kind](*(values[field.name] for field in fields(table[kind])))
