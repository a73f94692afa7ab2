"""What a metric version holds: the way from raw vectors to the vectors that a search compares."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import sqlalchemy as sa

from likewise.app.common.descriptors import descriptors_named
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS, aspects_among
from likewise.features.projection import Projection
from likewise.learning.learners.base import NO_LEARNING, Progress
from likewise.learning.metric.aspects import AspectBlocks
from likewise.learning.metric.linear import UnitBlocks
from likewise.learning.metric.metric import Metric
from likewise.storage.arrays import Arrays, Ids, Vectors, pack, unpack
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import chunks
from likewise.storage.errors import NewerFormat
from likewise.storage.index.base import Geometry
from likewise.storage.records import lenses, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import IMAGE_VECTORS, VectorRow, VectorTable, decode, matrices
from likewise.storage.records.versions import FALLBACK, MetricVersion

_FORMAT = 1
_ROWS_AT_ONCE = 256  # whose raw vectors stay in the processor's cache


def load_raw(
    tx: sa.Connection, table: VectorTable, owners: list[int], fingerprints: Mapping[str, str]
) -> tuple[Ids, dict[str, Vectors]]:
    """Loads the owners that have all these descriptors' vectors, and those by descriptor name."""
    sizes = {fingerprints[name]: one.size for name, one in descriptors_named(tx, fingerprints).items()}
    ids, raw = table.load(tx, owners, sizes)
    return ids, {name: raw[key] for name, key in fingerprints.items()}


@dataclass(frozen=True)
class Model:
    fingerprints: dict[str, str]  # by descriptor name
    projection: Projection
    metric: Metric
    # The leading principal axes (width, n) of an embedding that was left as wide as the user's vectors.
    axes: Vectors | None = None
    is_mixed_by_searches: bool = False  # whether each search weighs its blocks anew

    def embed(self, tx: sa.Connection, table: VectorTable, owners: Sequence[int]) -> tuple[Ids, Vectors]:
        ids, raw = table.load(tx, owners, self._sizes)
        return ids, self.embed_raw(raw)

    def embed_rows(self, rows: Iterable[VectorRow], owners: list[int]) -> Vectors:
        """Embeds those of the `owners` that have all their vectors among rows that were read already."""
        return self.embed_raw(matrices(rows, owners, self._sizes)[1])

    def partial_raw(self, rows: Sequence[VectorRow], owners: list[int]) -> dict[str, Vectors]:
        """Decodes the owners' raw vectors by fingerprint, with NaN for those that are not among the rows."""
        raw = {key: np.full((len(owners), size), np.nan, np.float32) for key, size in self._sizes.items()}
        for owner, key, data in rows:
            if key in raw:
                raw[key][owners.index(owner)] = decode([data], self._sizes[key])
        return raw

    def embed_raw(self, raw: Mapping[str, Vectors]) -> Vectors:
        """Embeds matrices of raw vectors, given by fingerprint."""
        by_name = {name: raw[key] for name, key in self.fingerprints.items()}
        return self.metric.embed(self.projection.transform(by_name))

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {self.fingerprints[name]: size for name, size in self.projection.raw_sizes.items()}

    def embed_many(self, tx: sa.Connection, ids: Sequence[int], progress: Progress) -> tuple[Ids, Vectors]:
        """Embeds library images piece by piece: their raw vectors would not fit in memory."""
        found, count = np.empty(len(ids), np.int64), 0
        vectors = np.empty((len(ids), self.width), np.float32)
        for some in chunks(ids, _ROWS_AT_ONCE):
            progress(count / len(ids))
            some_ids, some_vectors = self.embed(tx, IMAGE_VECTORS, some)
            rows = slice(count, count := count + len(some_ids))
            found[rows], vectors[rows] = some_ids, some_vectors
        return found[:count], vectors[:count]

    def resized(self, vectors: Vectors, width: int) -> Vectors:
        """Brings embeddings to a width: onto `axes` if they are too wide, and then padded with zeros."""
        kept = vectors @ self.axes[:, :width] if width < self.width and self.axes is not None else vectors
        return np.pad(kept, [(0, 0), (0, width - kept.shape[1])])

    @cached_property
    def width(self) -> int:
        return int(self.metric.embed(np.empty((0, sum(self.projection.sizes.values())), np.float32)).shape[1])

    @property
    def geometry(self) -> Geometry | None:
        """None for the raw vectors that words rank: a text lies far from them all, and in no cell."""
        if not self.metric.stages and words_descriptor(self.fingerprints):
            return None
        axes, sizes = self.metric.distance.axis_weights(self.width), tuple(self.projection.sizes.values())
        blocks = sizes if self.is_mixed_by_searches and len(sizes) > 1 else ()
        return Geometry(self.metric.distances, axes.astype(np.float32), blocks, self.metric.is_euclidean)

    @property
    def projection_digest(self) -> str:
        """It is equal for models whose metrics start from the same points."""
        arrays = b"".join(array.tobytes() for array in self.projection.arrays().values())
        return content_hash(repr(sorted(self.fingerprints.items())).encode() + arrays)[:24]

    def packed(self) -> bytes:
        metric, metric_arrays = self.metric.state()
        parts = {"projection": self.projection.arrays(), "metric": metric_arrays}
        parts["principal"] = {} if self.axes is None else {"axes": self.axes}
        return pack(
            {"format": _FORMAT, "fingerprints": self.fingerprints, "metric": metric},
            {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()},
        )

    @classmethod
    def unpacked(cls, content: bytes) -> Self:
        description, arrays = unpack(content)
        if description["format"] > _FORMAT:
            raise NewerFormat("A later release of likewise made this metric. Upgrade likewise.")

        def part(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}

        return cls(
            description["fingerprints"],
            Projection.from_arrays(part("projection/")),
            Metric.from_state(description["metric"], part("metric/")),
            arrays.get("principal/axes"),
        )


@dataclass(frozen=True)
class AspectModel:
    """Lays the best descriptor of each aspect side by side, as a lens's version 0 projects them."""

    model_id: str
    model: Model

    @classmethod
    def of(cls, unlearned_id: str, unlearned: Model) -> Self | None:
        """Derives it from version 0. A model that is derived already stays as it is."""
        model = _aspects_of(unlearned)
        return cls(aspect_model_id(unlearned_id), model) if model else None

    @cached_property
    def blocks(self) -> AspectBlocks:
        best, sizes = aspects_among(self.model.fingerprints), self.model.projection.sizes
        return AspectBlocks({aspect: sizes[name] for aspect, name in best.items()})


def _aspects_of(model: Model) -> Model | None:
    if model.is_mixed_by_searches:
        return model
    if not (names := aspects_among(model.fingerprints).values()):
        return None
    projection = Projection({name: model.projection.blocks[name] for name in names})
    metric = Metric((UnitBlocks(list(projection.sizes.values())),))
    fingerprints = {name: model.fingerprints[name] for name in names}
    return Model(fingerprints, projection, metric, is_mixed_by_searches=True)


def new_model_id(model: Model) -> str:
    """Names a model, with digests of its projection and its aspects, by which it shares their caches."""
    digests = (one.projection_digest for one in (model, _aspects_of(model) or model))
    return "-".join([secrets.token_hex(16), *digests])


def points_id(model_id: str) -> str:
    return f"points-{model_id.rsplit('-', 2)[-2:][0]}"


def aspect_model_id(unlearned_id: str) -> str:
    return f"aspects-{unlearned_id.rpartition('-')[2]}"


# By descriptor: the ids of the models that leave its raw vectors as they are, for words to rank.
WORDS_MODEL_IDS = {name: f"words-{DESCRIPTORS[name].fingerprint}" for name in TEXT_TOWERS}


def words_descriptor(descriptors: Collection[str]) -> str | None:
    """Picks the descriptor that reads words, if there is one among these."""
    return next((name for name in TEXT_TOWERS if name in descriptors), None)


def words_reader(lens: Lens, version: MetricVersion) -> str | None:
    """Picks the descriptor that a version reads words with. Words need no metric, so a fallback keeps it."""
    return words_descriptor(lens.descriptors if version.basis == FALLBACK else version.fingerprints)


def active_reader(tx: sa.Connection, lens: Lens) -> str | None:
    active = versions.get(tx, lens.id, lens.active_version)
    return words_reader(lens, active) if active else None


def indexed_fingerprints(tx: sa.Connection) -> set[str]:
    """Lists those of the vectors that an index may hold."""
    readers = (active_reader(tx, lens) for lens in lenses.every(tx))
    return versions.fingerprints_in_use(tx) | {DESCRIPTORS[name].fingerprint for name in readers if name}


def model_ids_in_use(tx: sa.Connection) -> set[str]:
    used = indexed_fingerprints(tx)
    for_words = {key for name, key in WORDS_MODEL_IDS.items() if DESCRIPTORS[name].fingerprint in used}
    derived = {name(one) for one in versions.unlearned_model_ids(tx) for name in (aspect_model_id, points_id)}
    return versions.model_ids_in_use(tx) | for_words | derived


def unfitted_model() -> Model:
    """Makes the model of the default descriptors for a library without images."""
    nothing = {name: np.empty((0, DESCRIPTORS[name].size), np.float32) for name in DEFAULT_DESCRIPTORS}
    return Model(
        {name: DESCRIPTORS[name].fingerprint for name in nothing}, Projection.fit(nothing), Metric(())
    )


@cache
def words_model(name: str) -> Model:
    descriptor = DESCRIPTORS[name]
    return Model({name: descriptor.fingerprint}, Projection.unchanged(descriptor), Metric(()))


def active_recipe(tx: sa.Connection, lens: Lens) -> str:
    active = versions.get(tx, lens.id, lens.active_version)
    return active.recipe if active else NO_LEARNING


def fits_this_release(version: MetricVersion) -> bool:
    built_in = DESCRIPTORS.keys() & version.fingerprints
    return all(DESCRIPTORS[name].fingerprint == version.fingerprints[name] for name in built_in)
