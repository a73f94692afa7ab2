"""Lists groups of resized or recompressed copies, and identical files, for the user to review."""

import re
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import require_images
from likewise.app.common.paging import Page
from likewise.app.copies.duplicates.groups import CopyGroups
from likewise.app.images.browse import TaggedImage, with_details
from likewise.storage.db.base import Database
from likewise.storage.records import duplicates, images, locations, revisions
from likewise.storage.records.images import Image

# Seconds of verifying in one request. A small library is worth the wait for its complete answer.
_SECONDS = 3.0
_SECONDS_FOR_FEW = 25.0
_FEW = 200

_OPEN_PARTS = 32
_NOT_FROM_CAMERAS = {"PNG", "BMP", "GIF", "WEBP", "TIFF", "PSD"}


@dataclass(frozen=True)
class DuplicatePage:
    items: list[list[TaggedImage]]
    total: int
    pending: int
    next_cursor: str | None


class Duplicates:
    def __init__(self, database: Database, files: ImageFiles, analyser: Analyser) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._copies = CopyGroups(database, files)

    def page(self, limit: int, cursor: str | None = None) -> DuplicatePage:
        """Lists groups of copies, each with its best first. The group with the newest image leads."""
        before = _position(cursor)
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
            shown = iter(with_details(tx, [found[i] for group in rest[:limit] for i in group]))
        items = [[next(shown) for _ in group] for group in rest[:limit]]
        next_cursor = str(max(rest[limit - 1])) if len(rest) > limit else None
        return DuplicatePage(items, len(groups), pending, next_cursor)

    def identical(self, limit: int, cursor: str | None = None) -> Page[tuple[TaggedImage, list[str]]]:
        """Lists the images with several files, each with its paths as they are shown. The newest leads."""
        with self._database.reading() as tx:
            ids, total = duplicates.at_several_paths(tx, _position(cursor), limit + 1)
            found = images.by_ids(tx, ids)
            items = [
                (shown, [place.label for place in locations.of_image(tx, shown.image.id)])
                for shown in with_details(tx, [found[i] for i in ids[:limit]])
            ]
        return Page(items, total, str(ids[limit - 1]) if len(ids) > limit else None)

    def dismiss(self, ids: Collection[int]) -> None:
        if len(set(ids)) < 2:
            raise InvalidRequest("Give the ids of at least two different images.")
        with self._database.writing() as tx:
            require_images(tx, ids)
            duplicates.dismiss(tx, ids)

    def undismiss(self, ids: Collection[int]) -> None:
        with self._database.writing() as tx:
            duplicates.undismiss(tx, ids)


def _position(cursor: str | None) -> int | None:
    if cursor and not re.fullmatch("[0-9]{1,18}", cursor):
        raise InvalidRequest("The cursor is not the `next_cursor` of this list.")
    return int(cursor) if cursor else None


def _best_first(group: list[Image]) -> list[Image]:
    widest = max((image.width for image in group if not image.missing), default=0)

    def merit(image: Image) -> tuple[int, ...]:
        # Pasting and enlarging lose the capture time. A small preview may keep it, and is no original.
        is_original = image.taken_at is not None and 4 * image.width >= widest
        from_camera = is_original and image.format.upper() not in _NOT_FROM_CAMERAS
        return (
            not image.missing,
            is_original,
            image.width * image.height,
            from_camera,
            image.byte_size,
            -image.id,
        )

    return sorted(group, key=merit, reverse=True)


@dataclass
class _Part:
    ids: list[int] = field(default_factory=list)
    dismissals: set[int] = field(default_factory=set)
    facts: dict[str, object] = field(default_factory=dict)


def _parts(group: list[Image], dismissals: Mapping[int, set[int]]) -> list[list[int]]:
    """Splits the group so that no two images of a part contradict each other or were dismissed."""
    parts: list[_Part] = []
    for image in group:
        facts, numbers = _facts(image), dismissals[image.id]
        # Only the latest parts, or a large group of different things would take quadratic time.
        for part in parts[-_OPEN_PARTS:]:
            if part.dismissals.isdisjoint(numbers) and all(
                part.facts.get(k, v) == v for k, v in facts.items()
            ):
                break
        else:
            parts.append(part := _Part())
        part.ids.append(image.id)
        part.dismissals |= numbers
        part.facts |= facts
    return [part.ids for part in parts if len(part.ids) > 1]


def _facts(image: Image) -> dict[str, object]:
    """Collects what is said of an image that a copy of it cannot say otherwise."""
    facts: dict[str, object] = {
        "taken_at": image.taken_at,
        "external_id": image.external_id,
        "group": image.group,
    }
    facts |= {f"metadata.{key}": value for key, value in (image.metadata or {}).items()}
    return {key: value for key, value in facts.items() if value not in (None, "")}
