"""A metric version's model and index, kept in sync with the database."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import sqlalchemy as sa

from likewise.app.core.model import WORDS_MODEL_ID, Model, fits_this_release, knows_words, words_model
from likewise.features.descriptors.neural.siglip import SIGLIP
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
    return words_model() if model_id == WORDS_MODEL_ID else Model.unpacked(versions.model(tx, model_id))


def model_ids_in_use(tx: sa.Connection) -> set[str]:
    knows_words = SIGLIP.fingerprint in versions.fingerprints_in_use(tx)
    return versions.model_ids_in_use(tx) | ({WORDS_MODEL_ID} if knows_words else set())


def prepare_active(database: Database, snapshots: Snapshots, lens_name: str | None = None) -> None:
    """Syncs what this lens, or each lens, searches with. A metric that saw no image is about to go."""
    with database.reading() as tx:
        chosen = (lens for lens in lenses.every(tx) if lens_name in (None, lens.name))
        active = (versions.get(tx, lens.id, lens.active_version) for lens in chosen)
        usable = [v for v in active if v and v.image_count and fits_this_release(v)]
        model_ids = {v.model_id for v in usable} | {WORDS_MODEL_ID for v in usable if knows_words(v)}
        models = {model_id: snapshots.model(tx, model_id) for model_id in model_ids}
    for model_id, model in models.items():
        snapshots.prepare(model_id, model)
