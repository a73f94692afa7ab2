"""The immutable state that a search reads, kept level with the database."""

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
from likewise.storage.records import lenses
from likewise.storage.records import versions as metrics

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
    """The library under each metric version, which its model_id names."""

    def of(self, tx: sa.Connection, model_id: str, revision: int) -> Snapshot[Index]:
        """Holds at least every change up to `revision`, which is the one that `tx` sees."""

    def build(self, model_id: str, model: Model, progress: Progress) -> None:
        """Embeds the whole library aside, for every process to find."""

    def prepare(self, model_id: str, model: Model) -> None:
        """Takes up what was built, or builds it, and brings it level, so that no search need wait for it."""

    def tidy(self) -> None:
        """Drops what was built for versions that are no longer in use."""

    def close(self) -> None: ...


def stored_model(tx: sa.Connection, model_id: str) -> Model:
    return words_model() if model_id == WORDS_MODEL_ID else Model.unpacked(metrics.model(tx, model_id))


def model_ids_in_use(tx: sa.Connection) -> set[str]:
    knows_words = SIGLIP.fingerprint in metrics.fingerprints_in_use(tx)
    return metrics.model_ids_in_use(tx) | ({WORDS_MODEL_ID} if knows_words else set())


def prepare_active(database: Database, snapshots: Snapshots, lens_name: str | None = None) -> None:
    """What each lens searches with."""
    with database.reading() as tx:
        chosen = (lens for lens in lenses.every(tx) if lens_name in (None, lens.name))
        active = (metrics.get(tx, lens.id, lens.active_version) for lens in chosen)
        versions = [version for version in active if version and fits_this_release(version)]
        model_ids = {version.model_id for version in versions} | {
            WORDS_MODEL_ID for version in versions if knows_words(version)
        }
        models = {model_id: stored_model(tx, model_id) for model_id in model_ids}
    for model_id, model in models.items():
        snapshots.prepare(model_id, model)
