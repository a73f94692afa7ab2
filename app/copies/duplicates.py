"""Lists copies, identical files and edits for the user to review. It finds copies a few seconds at a time."""

import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import sqlalchemy as sa
from pydantic import TypeAdapter

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import require_images
from likewise.app.common.schemas import Id, Page, Paging, TextCursor
from likewise.app.copies.schemas import Copies, CopiesList, Edit, IdenticalFiles
from likewise.app.copies.verification import Verification
from likewise.app.images import schemas
from likewise.app.images.cursors import cursor_after, position_in
from likewise.app.images.images import presented
from likewise.features.duplicates.candidates import MINIATURE_BYTES, candidate_pairs, families
from likewise.storage.errors import StorageError
from likewise.storage.records import duplicates, images, locations, originals, revisions
from likewise.storage.records.images import Image

# Seconds of verifying in one request. A small library is worth the wait for its complete answer.
_SECONDS = 3.0
_SECONDS_FOR_FEW = 25.0
_FEW = 200

_PROBES = 50
_OPEN_PARTS = 32
_NOT_FROM_CAMERAS = {"PNG", "BMP", "GIF", "WEBP", "TIFF", "PSD"}
_ID = TypeAdapter[int](Id)


@dataclass(eq=False)
class _Family:
    ids: list[int]
    pending: int
    groups: list[list[int]] = field(default_factory=list)
    verification: Verification | None = None  # set while that is under way


class Duplicates:
    def __init__(self, files: ImageFiles) -> None:
        self._database, self._files = files.stores.database, files
        self._lock = threading.Lock()  # guards what follows
        self._revision = 0
        self._families: list[_Family] = []  # the newest first
        self._offline: dict[int, _Family] = {}

    def page(self, paging: Paging[TextCursor]) -> CopiesList:
        """Lists groups of copies, each with its best first. The group with the newest image leads."""
        before, limit = position_in(paging.cursor, _ID), paging.limit
        with self._lock:
            if 0 < (pending := self._verify(_SECONDS)) <= _FEW:
                pending = self._verify(_SECONDS_FOR_FEW)
            verified = [group for family in self._families for group in family.groups]
            revision = self._revision
        with self._database.reading() as tx:
            replaced = set(revisions.changes_since(tx, revision)[0])
            found = images.by_ids(tx, (i for group in verified for i in group if i not in replaced))
            dismissals = duplicates.dismissals_by_image(tx)
            members = ([found[i] for i in group if i in found] for group in verified)
            groups = [part for group in members for part in _parts(_best_first(group), dismissals)]
            rest = sorted((g for g in groups if before is None or max(g) < before), key=max, reverse=True)
            shown = _by_id(tx, [found[i] for group in rest[:limit] for i in group])
        items = [Copies(images=[shown[i] for i in group]) for group in rest[:limit]]
        cursor = cursor_after(list(map(max, rest)), limit)
        return CopiesList(items=items, total=len(groups), next_cursor=cursor, pending=pending)

    def identical(self, paging: Paging[TextCursor]) -> Page[IdenticalFiles]:
        """Lists the images with several files, each with its paths as they are shown. The newest leads."""
        with self._database.reading() as tx:
            ids, total = duplicates.at_several_paths(tx, position_in(paging.cursor, _ID), paging.limit + 1)
            shown, places = _by_id(tx, images.by_ids(tx, ids).values()), locations.of_images(tx, ids)
        items = [IdenticalFiles(image=shown[i], paths=[place.label for place in places[i]]) for i in ids]
        return Page(items=items[: paging.limit], total=total, next_cursor=cursor_after(ids, paging.limit))

    def edited(self, paging: Paging[TextCursor]) -> Page[Edit]:
        """Lists the pairs that the index of originals has found. The one found last leads."""
        with self._database.reading() as tx:
            found, total = originals.edits_before(tx, position_in(paging.cursor, _ID), paging.limit + 1)
            pairs = list(found.values())[: paging.limit]
            shown = _by_id(tx, images.by_ids(tx, {i for pair in pairs for i in pair[:2]}).values())
        items = [Edit(original=shown[a], edit=shown[b], changes=list(changes)) for a, b, changes in pairs]
        return Page(items=items, total=total, next_cursor=cursor_after(list(found), paging.limit))

    def dismissed(self, paging: Paging[TextCursor]) -> Page[Copies]:
        """Lists the groups and the pairs of edits that were dismissed. The one dismissed last leads."""
        before = position_in(paging.cursor, _ID)
        with self._database.reading() as tx:
            groups = duplicates.dismissed_groups(tx)
            rest = sorted((number for number in groups if before is None or number < before), reverse=True)
            found = images.by_ids(tx, {i for number in rest[: paging.limit] for i in groups[number]})
            shown = _by_id(tx, found.values())
        ordered = (_best_first([found[i] for i in groups[number]]) for number in rest[: paging.limit])
        items = [Copies(images=[shown[image.id] for image in group]) for group in ordered]
        return Page(items=items, total=len(groups), next_cursor=cursor_after(rest, paging.limit))

    def dismiss(self, ids: Collection[int]) -> None:
        if len(set(ids)) < 2:
            raise InvalidRequest("Give the ids of at least two different images.")
        with self._database.writing() as tx:
            require_images(tx, ids)
            duplicates.dismiss(tx, ids)

    def undismiss(self, ids: Collection[int]) -> bool:
        """Withdraws the dismissals of just these images, and tells whether there was one."""
        with self._database.writing() as tx:
            return duplicates.undismiss(tx, ids)

    def _verify(self, seconds: float) -> int:
        """Takes in the library's changes, verifies candidates for about that long, and counts those left."""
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
        return sum(family.pending for family in self._families)

    def _sync(self, tx: sa.Connection) -> None:
        """Searches again if images were added or replaced. Deleting copies needs no new search."""
        if changed := set(revisions.changes_since(tx, self._revision)[0]):
            kept = {tuple(family.ids): family for family in self._families if changed.isdisjoint(family.ids)}
            self._families = [kept.get(tuple(ids)) or _Family(ids, len(ids)) for ids in _find(tx)]
            current = set(self._families)
            self._offline = {i: family for i, family in self._offline.items() if family in current}
        self._revision = revisions.state(tx).revision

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
    """Lists the families of look-alikes, the one with the newest image first."""
    all_ids, hashes = duplicates.hashes(tx)
    pairs = all_ids[candidate_pairs(hashes)]
    ids = np.unique(pairs)
    sizes, miniatures = np.empty((len(ids), 2), np.int64), np.empty((len(ids), MINIATURE_BYTES), np.uint8)
    for row, image in enumerate(duplicates.sketched(tx, ids.tolist())):
        sizes[row] = image.width, image.height
        miniatures[row] = np.frombuffer(image.miniature, np.uint8)
    found = families(np.searchsorted(ids, pairs), miniatures, sizes)
    return sorted((sorted(ids[rows].tolist()) for rows in found), key=max, reverse=True)


def _by_id(tx: sa.Connection, rows: Collection[Image]) -> dict[int, schemas.Image]:
    return {image.id: image for image in presented(tx, rows)}


def _best_first(group: list[Image]) -> list[Image]:
    widest = max((image.width for image in group if not image.missing), default=0)

    def merit(image: Image) -> tuple[int, ...]:
        # Pasting and enlarging lose the capture time. A small preview may keep it, and is no original.
        is_original = image.taken_at is not None and 4 * image.width >= widest
        from_camera = is_original and image.format.upper() not in _NOT_FROM_CAMERAS
        pixels = image.width * image.height
        return not image.missing, is_original, pixels, from_camera, image.byte_size, -image.id

    return sorted(group, key=merit, reverse=True)


def _parts(group: list[Image], dismissals: Mapping[int, set[int]]) -> list[list[int]]:
    """Splits the group so that no two images of a part contradict each other or were dismissed."""
    parts: list[tuple[list[int], dict[str, object]]] = []
    for image in group:
        facts = _facts(image, dismissals[image.id])
        # Only the latest parts, or a large group of different things would take quadratic time.
        for ids, known in parts[-_OPEN_PARTS:]:
            if all(known.get(key, value) == value for key, value in facts.items()):
                ids.append(image.id)
                known.update(facts)
                break
        else:
            parts.append(([image.id], facts))
    return [ids for ids, _ in parts if len(ids) > 1]


def _facts(image: Image, dismissals: set[int]) -> dict[str, object]:
    """Collects what a copy of the image cannot say otherwise. Two images of one dismissal always differ."""
    facts = {name: getattr(image, name) for name in ("taken_at", "external_id", "group")}
    facts |= {f"metadata.{key}": value for key, value in (image.metadata or {}).items()}
    facts |= {f"dismissal.{number}": image.id for number in dismissals}
    return {key: value for key, value in facts.items() if value not in (None, "")}
