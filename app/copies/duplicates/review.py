"""Lists copies, identical files and edits for the user to review, who may dismiss them."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa
from pydantic import TypeAdapter

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import require_images
from likewise.app.common.schemas import Id, Page, Paging, TextCursor
from likewise.app.copies.duplicates.groups import CopyGroups
from likewise.app.copies.schemas import Copies, CopiesList, Edit, IdenticalFiles
from likewise.app.images import schemas
from likewise.app.images.cursors import cursor_after, position_in
from likewise.app.images.images import presented
from likewise.storage.records import duplicates, images, locations, originals, revisions
from likewise.storage.records.images import Image

# Seconds of verifying in one request. A small library is worth the wait for its complete answer.
_SECONDS = 3.0
_SECONDS_FOR_FEW = 25.0
_FEW = 200

_OPEN_PARTS = 32
_NOT_FROM_CAMERAS = {"PNG", "BMP", "GIF", "WEBP", "TIFF", "PSD"}
_ID = TypeAdapter[int](Id)


class Duplicates:
    def __init__(self, files: ImageFiles) -> None:
        self._database = files.stores.database
        self._lock = threading.Lock()
        self._copies = CopyGroups(files)

    def page(self, paging: Paging[TextCursor]) -> CopiesList:
        """Lists groups of copies, each with its best first. The group with the newest image leads."""
        before, limit = position_in(paging.cursor, _ID), paging.limit
        with self._lock:
            self._copies.update(_SECONDS)
            if 0 < self._copies.pending <= _FEW:
                self._copies.update(_SECONDS_FOR_FEW)
            verified, pending, revision = self._copies.groups, self._copies.pending, self._copies.revision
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

    def dismiss(self, ids: Collection[int]) -> None:
        if len(set(ids)) < 2:
            raise InvalidRequest("Give the ids of at least two different images.")
        with self._database.writing() as tx:
            require_images(tx, ids)
            duplicates.dismiss(tx, ids)

    def undismiss(self, ids: Collection[int]) -> None:
        with self._database.writing() as tx:
            duplicates.undismiss(tx, ids)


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


@dataclass
class _Part:
    ids: list[int] = field(default_factory=list)
    dismissals: set[int] = field(default_factory=set)
    facts: dict[str, object] = field(default_factory=dict)

    def admits(self, facts: Mapping[str, object], numbers: set[int]) -> bool:
        return self.dismissals.isdisjoint(numbers) and all(
            self.facts.get(k, v) == v for k, v in facts.items()
        )


def _parts(group: list[Image], dismissals: Mapping[int, set[int]]) -> list[list[int]]:
    """Splits the group so that no two images of a part contradict each other or were dismissed."""
    parts: list[_Part] = []
    for image in group:
        facts, numbers = _facts(image), dismissals[image.id]
        # Only the latest parts, or a large group of different things would take quadratic time.
        if (part := next((one for one in parts[-_OPEN_PARTS:] if one.admits(facts, numbers)), None)) is None:
            parts.append(part := _Part())
        part.ids.append(image.id)
        part.dismissals |= numbers
        part.facts |= facts
    return [part.ids for part in parts if len(part.ids) > 1]


def _facts(image: Image) -> dict[str, object]:
    """Collects what is said of an image that a copy of it cannot say otherwise."""
    facts = {name: getattr(image, name) for name in ("taken_at", "external_id", "group")}
    facts |= {f"metadata.{key}": value for key, value in (image.metadata or {}).items()}
    return {key: value for key, value in facts.items() if value not in (None, "")}
