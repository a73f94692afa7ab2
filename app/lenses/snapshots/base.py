"""A metric version's model and index, kept in sync with the database."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import sqlalchemy as sa

from likewise.app.lenses.model import WORDS_MODEL_IDS, Model, fits_this_release, words_descriptor, words_model
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index
from likewise.storage.records import lenses, versions

_BACKGROUND_SIZE = 256

AnyIndex = TypeVar("AnyIndex", bound=Index, covariant=True)


@dataclass(frozen=True)
class Snapshot(Generic[AnyIndex]):
    model: Model
    index: AnyIndex
    revision: int

    @cached_property
    def background(self) -> Vectors:
        """Images at random, which show what an ordinary distance is."""
        return self.index.sample(_BACKGROUND_SIZE)[1]


class Snapshots(Protocol):
    """Holds the library as embedded by each metric version, which its model_id names."""

    def model(self, tx: sa.Connection, model_id: str) -> Model:
        """Returns the model, which is unpacked only if no snapshot holds it."""

    def of(self, model_id: str, model: Model, revision: int) -> Snapshot[Index]:
        """Returns a snapshot with at least every change up to `revision`."""

    def build(self, model_id: str, model: Model, progress: Progress) -> None:
        """Embeds the whole library, for every process to find."""

    def prepare(self, model_id: str, model: Model) -> None:
        """Takes up what was built, or builds it, and syncs it, so that no search need wait for it."""

    def tidy(self) -> None:
        """Drops what was built for versions that are no longer in use."""

    def close(self) -> None: ...


def stored_model(tx: sa.Connection, model_id: str) -> Model:
    for descriptor, words_id in WORDS_MODEL_IDS.items():
        if model_id == words_id:
            return words_model(descriptor)
    return Model.unpacked(versions.model(tx, model_id))


def model_ids_in_use(tx: sa.Connection) -> set[str]:
    used = versions.fingerprints_in_use(tx)
    for_words = {key for name, key in WORDS_MODEL_IDS.items() if DESCRIPTORS[name].fingerprint in used}
    return versions.model_ids_in_use(tx) | for_words


def prepare_active(database: Database, snapshots: Snapshots, lens_name: str | None = None) -> None:
    """Syncs what this lens, or each lens, searches with. A metric that saw no image is about to go."""
    with database.reading() as tx:
        chosen = (lens for lens in lenses.every(tx) if lens_name in (None, lens.name))
        active = (versions.get(tx, lens.id, lens.active_version) for lens in chosen)
        usable = [v for v in active if v and v.image_count and fits_this_release(v)]
        for_words = filter(None, (words_descriptor(v.fingerprints) for v in usable))
        model_ids = {v.model_id for v in usable} | {WORDS_MODEL_IDS[name] for name in for_words}
        models = {model_id: snapshots.model(tx, model_id) for model_id in model_ids}
    for model_id, model in models.items():
        snapshots.prepare(model_id, model)
