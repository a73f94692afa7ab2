"""Keeps the library's groups of copies up to date a few seconds at a time."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import sqlalchemy as sa

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.app.copies.duplicates.verification import Verification
from likewise.features.duplicates.candidates import MINIATURE_BYTES, candidate_pairs, families
from likewise.storage.errors import StorageError
from likewise.storage.records import duplicates, images, revisions

_PROBES = 50


@dataclass(eq=False)
class _Family:
    ids: list[int]
    pending: int
    groups: list[list[int]] = field(default_factory=list)
    verification: Verification | None = None  # set while that is under way


class CopyGroups:
    """The groups that have been verified so far. For one thread at a time."""

    def __init__(self, files: ImageFiles) -> None:
        self._database, self._files = files.stores.database, files
        self.revision = 0
        self._families: list[_Family] = []  # the newest first
        self._offline: dict[int, _Family] = {}

    @property
    def groups(self) -> list[list[int]]:
        """The ids of each group, of which some may have been deleted since."""
        return [group for family in self._families for group in family.groups]

    @property
    def pending(self) -> int:
        return sum(family.pending for family in self._families)

    def update(self, seconds: float) -> None:
        """Takes in the library's changes, and verifies candidates for about that long."""
        with self._database.reading() as tx:
            self._sync(tx)
        self._look_for_offline()
        deadline, made = time.monotonic() + seconds, []
        pending = (family for family in self._families if family.pending)
        for family in sorted(pending, key=lambda family: family.verification is None):
            work = family.verification = family.verification or Verification(family.ids, self._files)
            made += work.advance(deadline)
            family.groups, family.pending = work.groups, work.pending
            if not work.pending:
                family.verification = None
                self._offline |= dict.fromkeys(work.offline, family)
            if time.monotonic() >= deadline:
                break
        if made:
            # Only a cache: a full disk must not keep the user from finding what to delete.
            with suppress(StorageError), self._database.writing() as tx:
                gone = set(images.unknown(tx, {i for each in made for i in (each.a, each.b)}))
                duplicates.put_comparisons(tx, [each for each in made if gone.isdisjoint((each.a, each.b))])

    def _sync(self, tx: sa.Connection) -> None:
        """Searches again if images were added or replaced. Deleting copies needs no new search."""
        if changed := set(revisions.changes_since(tx, self.revision)[0]):
            kept = {tuple(family.ids): family for family in self._families if changed.isdisjoint(family.ids)}
            self._families = [kept.get(tuple(ids)) or _Family(ids, len(ids)) for ids in _find(tx)]
            current = set(self._families)
            self._offline = {i: family for i, family in self._offline.items() if family in current}
        self.revision = revisions.state(tx).revision

    def _look_for_offline(self) -> None:
        """Tries a few of the originals that could not be read, in turn."""
        for image_id in list(islice(self._offline, _PROBES)):
            family = self._offline.pop(image_id)
            try:
                self._files.open_original(image_id)[1].close()
                family.pending = len(family.ids)
            except (NotFound, StorageError):
                self._offline[image_id] = family


def _find(tx: sa.Connection) -> list[list[int]]:
    all_ids, hashes = duplicates.hashes(tx)
    pairs = all_ids[candidate_pairs(hashes)]
    ids = np.unique(pairs)
    sizes, miniatures = np.empty((len(ids), 2), np.int64), np.empty((len(ids), MINIATURE_BYTES), np.uint8)
    for row, image in enumerate(duplicates.sketched(tx, ids.tolist())):
        sizes[row] = image.width, image.height
        miniatures[row] = np.frombuffer(image.miniature, np.uint8)
    found = families(np.searchsorted(ids, pairs), miniatures, sizes)
    return sorted((sorted(ids[rows].tolist()) for rows in found), key=max, reverse=True)
