"""A metric version's model and index, kept in sync with the database."""

import logging
import threading
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.lenses.model import (
    WORDS_MODEL_IDS,
    AspectModel,
    Model,
    aspect_model_id,
    words_descriptor,
    words_model,
)
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Vectors
from likewise.storage.index.base import Index
from likewise.storage.records import versions

_log = logging.getLogger(__name__)
_BACKGROUND_SIZE = 256
_SPARE_SNAPSHOTS = 2  # earlier versions that someone is comparing with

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

    def __init__(self) -> None:
        self._held: dict[str, Snapshot[Any]] = {}
        self._guard = threading.Lock()
        self._catching_up: set[str] = set()
        self._catcher = ThreadPoolExecutor(1, thread_name_prefix="catch-up")

    def model(self, tx: sa.Connection, model_id: str) -> Model:
        """Returns a version's model, which is unpacked only if no snapshot holds it."""
        held = self._held.get(model_id)
        return held.model if held else Model.unpacked(versions.model(tx, model_id))

    def aspects(self, tx: sa.Connection, unlearned_id: str) -> AspectModel | None:
        """Returns the model of a version 0's aspects, if it has any."""
        held = self._held.get(aspect_model_id(unlearned_id))
        return AspectModel.of(unlearned_id, held.model if held else self.model(tx, unlearned_id))

    def if_current(self, model_id: str, model: Model, revision: int) -> Snapshot[Index] | None:
        """Does as `of` if that takes no wait. Otherwise the snapshot catches up in the background."""
        held = self._held.get(model_id)
        if held and held.revision >= revision:
            return held
        with self._guard, suppress(RuntimeError):  # The library may be closing.
            if model_id not in self._catching_up:
                self._catching_up.add(model_id)
                self._catcher.submit(self._catch_up, model_id, model, revision)
        return None

    def _catch_up(self, model_id: str, model: Model, revision: int) -> None:
        try:
            self.of(model_id, model, revision)
        except Exception as error:
            _log.debug("An index stays behind until a search needs it. %s", error)
        finally:
            self._catching_up.discard(model_id)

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

    def build_if_missing(self, model_id: str, model: Model, progress: Progress) -> None:
        """Builds what another model with this id has not built already."""
        self.build(model_id, model, progress)

    def prepare(self, model_id: str, model: Model) -> None:
        """Takes up what was built, or builds it, and syncs it, so that no search need wait for it."""
        self._newer(model_id, model, 0)

    @abstractmethod
    def tidy(self) -> None:
        """Drops what was built for versions that are no longer in use."""

    def close(self) -> None:
        """Saves what only this process holds."""
        self._catcher.shutdown(cancel_futures=True)

    @abstractmethod
    def _newer(self, model_id: str, model: Model, revision: int) -> Snapshot[Index]:
        """Syncs a snapshot that is missing or behind `revision`, for a search that waits."""

    def _hold(self, model_id: str, snapshot: Snapshot[Index], in_use: set[str] | None) -> list[str]:
        """Keeps a snapshot. Given the models `in_use`, it drops the oldest of the others, and names them."""
        with self._guard:
            self._held[model_id] = snapshot
            spares = [held for held in self._held if in_use is not None and held not in in_use]
            for spare in (dropped := spares[:-_SPARE_SNAPSHOTS]):
                del self._held[spare]
        return dropped


def open_snapshots(stores: Stores) -> Snapshots:
    if not stores.settings.database_url:
        from likewise.app.lenses.snapshots.local import LocalSnapshots  # imports this module

        return LocalSnapshots(stores)
    from likewise.app.lenses.snapshots.pgvector import PgvectorSnapshots  # needs the extra `cluster`

    return PgvectorSnapshots(stores)
