"""Gives images the vectors that they lack, as when a lens takes up another descriptor."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common.descriptors import computed_among
from likewise.app.common.errors import NotFound
from likewise.app.lenses.model import indexed_fingerprints
from likewise.app.lenses.scheduling import networks_among
from likewise.features.decoding.geometry import UPRIGHT
from likewise.features.errors import UndecodableImage
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import images, queries, revisions, vectors
from likewise.storage.records.vectors import EXAMPLE_VECTORS, IMAGE_VECTORS, VectorTable

_log = logging.getLogger(__name__)
_BATCH = 64
_NEURAL_BATCH = 16  # about a second's work, which is all that a pause loses
_LOG_SECONDS = 30

Described = dict[int, dict[str, Vectors]]


@dataclass(frozen=True)
class Backfill:
    database: Database
    analyser: Analyser
    files: ImageFiles
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def complete(
        self, descriptors: Collection[str], progress: Progress, give_way: Callable[[], None] = lambda: None
    ) -> set[int]:
        """Computes the missing vectors, those of the newest images first, and then those of judged queries.

        It commits batch by batch, so an interrupted run resumes where it stopped. `give_way` is called
        before each image that needs a network, and may raise. Returns the images that could not be read.
        """
        with self.database.reading() as tx:
            revision = revisions.state(tx).revision
        size = _NEURAL_BATCH if networks_among(descriptors) else _BATCH
        backlog, done, logged = sorted(self._lacks(descriptors)), 0, time.monotonic()
        unreadable = set[int]()
        while batch := backlog[-size:]:
            with self._turn:  # The jobs of two lenses take turns, so that no image is described twice.
                self._describe(batch, descriptors, partial(progress, done / (done + len(backlog))), give_way)
            done += len(batch)
            unreadable.update(self._lacks(descriptors, batch))
            # What has arrived meanwhile goes ahead of the rest.
            with self.database.reading() as tx:
                backlog[-size:] = [i for i in revisions.changes_since(tx, revision)[0] if i not in batch]
                revision = revisions.state(tx).revision
            if time.monotonic() > logged + _LOG_SECONDS:
                logged = time.monotonic()
                _log.info("Described %d of %d images", done, done + len(backlog))
        self.complete_judged(descriptors, progress)
        return unreadable

    def complete_judged(self, descriptors: Collection[str], progress: Progress) -> None:
        with self.database.reading() as tx:
            examples = sorted(_lacking(tx, vectors.JUDGED_EXAMPLE_VECTORS, descriptors))
        for some in chunks(examples, _NEURAL_BATCH):
            progress(1)
            self.complete_examples(some, descriptors)

    def complete_examples(self, ids: Sequence[int], descriptors: Collection[str]) -> None:
        """Describes the small copies that are kept of queries' pictures."""
        with self.database.reading() as tx:
            lacks = _lacking(tx, EXAMPLE_VECTORS, descriptors, ids)
            pictures = {example: queries.picture(tx, example) or b"" for example in lacks}
        if not (readable := [e for e in lacks if not pictures[e].startswith(queries.NO_PICTURE)]):
            return

        def describe(example: int) -> dict[str, Vectors]:
            with suppress(UndecodableImage):
                return self.analyser.describe(pictures[example], lacks[example])
            return {}

        described = dict(zip(readable, self.analyser.map(describe, readable), strict=True))
        with self.database.writing() as tx:
            for key in _fingerprints(described):
                _store(tx, EXAMPLE_VECTORS, key, described)

    def _describe(
        self,
        ids: list[int],
        descriptors: Collection[str],
        report: Callable[[], None],
        give_way: Callable[[], None],
    ) -> None:
        lacks = self._lacks(descriptors, ids)
        hashes, turns = dict[int, str](), dict[int, int]()

        def describe(image_id: int) -> dict[str, Vectors]:
            report()
            if networks_among(lacks[image_id]):
                give_way()
            with suppress(NotFound, UndecodableImage):
                # The thumbnail stands in for an original that is offline, so that the image stays searchable.
                content, hashes[image_id] = self.files.for_describing(image_id)
                turns[image_id] = self.files.turn_of(image_id)
                return self.analyser.describe(content, lacks[image_id], turn=turns[image_id])
            return {}

        described = dict(zip(lacks, self.analyser.map(describe, lacks), strict=True))
        with self.database.writing() as tx:
            store_for_images(tx, described, hashes, turns)

    def _lacks(
        self, descriptors: Collection[str], among: Sequence[int] | None = None
    ) -> dict[int, list[str]]:
        """Lists what each image lacks. A thumbnail's vector is lacking again once the original is back."""
        with self.database.reading() as tx:
            lacks, keys = _lacking(tx, IMAGE_VECTORS, descriptors, among), computed_among(tx, descriptors)
            renewable = {name: vectors.renewable(tx, key, among) for name, key in keys.items()}
        for name, ids in renewable.items():
            for image_id in filter(self._has_original, ids):
                lacks[image_id].append(name)
        return lacks

    def _has_original(self, image_id: int) -> bool:
        with suppress(NotFound), self.files.open_original(image_id)[1]:
            return True
        return False


def _lacking(
    tx: sa.Connection, table: VectorTable, descriptors: Collection[str], among: Sequence[int] | None = None
) -> defaultdict[int, list[str]]:
    lacks = defaultdict[int, list[str]](list)
    for name, fingerprint in computed_among(tx, descriptors).items():
        for owner in table.lacking(tx, fingerprint, among):
            lacks[owner].append(name)
    return lacks


def _fingerprints(described: Described) -> set[str]:
    return {key for by_key in described.values() for key in by_key}


def _store(tx: sa.Connection, table: VectorTable, key: str, described: Described) -> list[int]:
    """Stores the vectors that are still lacking, and returns their owners."""
    owners = [owner for owner in table.lacking(tx, key, list(described)) if key in described[owner]]
    table.put(tx, {owner: {key: described[owner][key]} for owner in owners})
    return owners


def store_for_images(
    tx: sa.Connection, described: Described, hashes: dict[int, str], turns: dict[int, int] | None = None
) -> None:
    """Stores images' vectors, as provisional unless they are of the original.

    `hashes` are of the bytes that were described. Vectors of another turn than the image has are dropped.
    """
    indexed = indexed_fingerprints(tx)
    found = images.by_ids(tx, hashes)
    described = {i: described[i] for i, image in found.items() if image.turn == (turns or {}).get(i, UPRIGHT)}
    final = {i for i in described if found[i].sha256 == hashes[i]}
    for key in _fingerprints(described):
        vectors.discard_provisional(tx, key, [owner for owner in final if key in described[owner]])
        owners = _store(tx, IMAGE_VECTORS, key, described)
        vectors.mark_provisional(tx, key, [owner for owner in owners if owner not in final])
        # An index that was built without these vectors must catch up with them.
        if owners and key in indexed:
            images.touch(tx, owners)
