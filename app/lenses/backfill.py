"""Gives images the vectors that they lack, as when a lens takes up another descriptor."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa
from tqdm import tqdm

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common.descriptors import computed_among
from likewise.app.common.errors import NotFound
from likewise.app.common.stores import Stores
from likewise.app.lenses.waiting import networks_among
from likewise.features.decoding.orientation import UPRIGHT
from likewise.features.errors import UndecodableImage
from likewise.learning.learners.base import Progress, part_of
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import chunks
from likewise.storage.records import images, queries, versions
from likewise.storage.records import vectors as provisional
from likewise.storage.records.vectors import (
    EXAMPLE_VECTORS,
    IMAGE_VECTORS,
    JUDGED_EXAMPLE_VECTORS,
    VectorTable,
)

_log = logging.getLogger(__name__)
_BATCH = 64
_NEURAL_BATCH = 16  # about a second's work, which is all that a pause loses
_LOG_SECONDS = 30

Source = Callable[[int], bytes]
Described = dict[int, dict[str, Vectors]]


@dataclass(frozen=True)
class Backfill:
    stores: Stores
    analyser: Analyser
    files: ImageFiles
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def complete(
        self, descriptors: Collection[str], progress: Progress, give_way: Callable[[], None] = lambda: None
    ) -> None:
        """Computes the missing vectors.

        It commits batch by batch, so an interrupted run resumes where it stopped. `give_way` is called
        before and during each batch that needs a network, and may raise.
        """
        # The thumbnail stands in for an original that is offline, so that the image stays searchable.
        # Its vectors are provisional, and are lacking again once the original is back.
        self._complete(IMAGE_VECTORS, self.files.best_available, descriptors, progress, give_way)
        self._complete(
            JUDGED_EXAMPLE_VECTORS, self._example, descriptors, lambda _: progress(1), lambda: None
        )

    def complete_images(self, ids: Sequence[int], descriptors: Collection[str]) -> None:
        self._describe(IMAGE_VECTORS, self.files.best_available, descriptors, ids, lambda _: None)

    def complete_examples(self, ids: Sequence[int], descriptors: Collection[str]) -> None:
        self._describe(EXAMPLE_VECTORS, self._example, descriptors, ids, lambda _: None)

    def _complete(
        self,
        table: VectorTable,
        source: Source,
        descriptors: Collection[str],
        progress: Progress,
        give_way: Callable[[], None],
    ) -> None:
        lacks = self._lacks(table, descriptors, None)
        owners, is_neural = sorted(lacks), any(map(networks_among, lacks.values()))
        size = _NEURAL_BATCH if is_neural else _BATCH
        began = logged = time.monotonic()

        def report(fraction: float) -> None:
            nonlocal logged
            progress(fraction)
            if is_neural:
                give_way()
            if fraction and (moment := time.monotonic()) > logged + _LOG_SECONDS:
                logged, left = moment, tqdm.format_interval((moment - began) * (1 - fraction) / fraction)
                _log.info("Describing %d images: %d%%, %s left", len(owners), 100 * fraction, left)

        for done, batch in enumerate(chunks(owners, size)):
            part = part_of(report, done * size / len(owners), (done * size + len(batch)) / len(owners))
            if is_neural:
                give_way()
            # The jobs of two lenses take turns, so that no image is described twice.
            with self._turn:
                self._describe(table, source, descriptors, batch, part)

    def _describe(
        self,
        table: VectorTable,
        source: Source,
        descriptors: Collection[str],
        among: Sequence[int],
        progress: Progress,
    ) -> None:
        lacks = self._lacks(table, descriptors, among)
        hashes, turns = dict[int, str](), dict[int, int]()

        def describe(owner: int) -> dict[str, Vectors]:
            try:
                content = source(owner)
                hashes[owner] = content_hash(content)
                turns[owner] = self.files.turn_of(owner) if table is IMAGE_VECTORS else UPRIGHT
                return self.analyser.describe(content, lacks[owner], turn=turns[owner])
            except (NotFound, UndecodableImage):
                return {}

        described: Described = {}
        for owner, vectors in zip(lacks, self.analyser.map(describe, lacks), strict=True):
            progress(len(described) / len(lacks))
            described[owner] = vectors
        with self.stores.database.writing() as tx:
            if table is IMAGE_VECTORS:
                store_for_images(tx, described, hashes, turns)
            else:
                for key in _fingerprints(described):
                    _store(tx, table, key, described)

    def _lacks(
        self, table: VectorTable, descriptors: Collection[str], among: Sequence[int] | None
    ) -> dict[int, list[str]]:
        lacks, renewable = defaultdict(list), defaultdict(list)
        with self.stores.database.reading() as tx:
            for name, fingerprint in computed_among(tx, descriptors).items():
                for owner in table.lacking(tx, fingerprint, among):
                    lacks[owner].append(name)
                if table is IMAGE_VECTORS:
                    for owner in provisional.renewable(tx, fingerprint, among):
                        renewable[owner].append(name)
        for owner in filter(self._has_original, renewable):
            lacks[owner] += renewable[owner]
        return lacks

    def _has_original(self, image_id: int) -> bool:
        with suppress(NotFound), self.files.open_original(image_id)[1]:
            return True
        return False

    def _example(self, example_id: int) -> bytes:
        with self.stores.database.reading() as tx:
            return queries.picture(tx, example_id) or b""


def _fingerprints(described: Described) -> set[str]:
    return {key for vectors in described.values() for key in vectors}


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
    indexed = versions.fingerprints_in_use(tx)
    found = images.by_ids(tx, hashes)
    described = {i: described[i] for i, image in found.items() if image.turn == (turns or {}).get(i, UPRIGHT)}
    final = {i for i in described if found[i].sha256 == hashes[i]}
    for key in _fingerprints(described):
        provisional.discard(tx, key, [owner for owner in final if key in described[owner]])
        owners = _store(tx, IMAGE_VECTORS, key, described)
        provisional.mark(tx, key, [owner for owner in owners if owner not in final])
        # An index that was built without these vectors must catch up with them.
        if owners and key in indexed:
            images.touch(tx, owners)
