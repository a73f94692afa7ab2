"""A metric version's model and index, kept in sync with the database."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import sqlalchemy as sa

from likewise.app.lenses.model import WORDS_MODEL_IDS, Model, words_descriptor, words_model
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Vectors
from likewise.storage.index.base import Index
from likewise.storage.records import versions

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


class Snapshots(ABC):
    """Holds the library as embedded by each metric version, which its model_id names."""

    _held: Mapping[str, Snapshot[Index]]

    def model(self, tx: sa.Connection, model_id: str) -> Model:
        """Returns a version's model, which is unpacked only if no snapshot holds it."""
        return (
            held.model if (held := self._held.get(model_id)) else Model.unpacked(versions.model(tx, model_id))
        )

    def of(self, model_id: str, model: Model, revision: int) -> Snapshot[Index]:
        """Returns a snapshot with at least every change up to `revision`."""
        held = self._held.get(model_id)
        return held if held and held.revision >= revision else self._newer(model_id, model, revision)

    def prepare_with_words(self, model_id: str, model: Model) -> None:
        """Prepares a version's snapshot, and that which words rank if it reads them."""
        self.prepare(model_id, model)
        if reader := words_descriptor(model.fingerprints):
            self.prepare(WORDS_MODEL_IDS[reader], words_model(reader))

    @abstractmethod
    def build(self, model_id: str, model: Model, progress: Progress) -> None:
        """Embeds the whole library, for every process to find."""

    @abstractmethod
    def prepare(self, model_id: str, model: Model) -> None:
        """Takes up what was built, or builds it, and syncs it, so that no search need wait for it."""

    @abstractmethod
    def tidy(self) -> None:
        """Drops what was built for versions that are no longer in use."""

    def close(self) -> None:  # noqa: B027
        """Saves what only this process holds."""

    @abstractmethod
    def _newer(self, model_id: str, model: Model, revision: int) -> Snapshot[Index]:
        """Syncs a snapshot that is missing or behind `revision`, for a search that waits."""


def model_ids_in_use(tx: sa.Connection) -> set[str]:
    used = versions.fingerprints_in_use(tx)
    for_words = {key for name, key in WORDS_MODEL_IDS.items() if DESCRIPTORS[name].fingerprint in used}
    return versions.model_ids_in_use(tx) | for_words
