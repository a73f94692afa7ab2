"""Turns the index of originals on and off, says how far it is, and loads it when it is needed."""

import importlib.util
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import sqlalchemy as sa

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import Conflict
from likewise.app.common.paging import Page
from likewise.app.images.browse import TaggedImage, with_details
from likewise.learning.learners.base import Progress
from likewise.storage.records import images, jobs, originals, revisions, settings

if TYPE_CHECKING:
    from likewise.app.copies.originals.index import OriginalsIndex
    from likewise.app.copies.originals.search import Match

Status = Literal["off", "building", "ready"]


@dataclass(frozen=True)
class OriginalsState:
    enabled: bool
    status: Status
    done: int
    total: int
    error: str | None = None


class Originals:
    def __init__(self, files: ImageFiles) -> None:
        self._files, self._database = files, files.stores.database
        self._index: OriginalsIndex | None = None
        self._whole_at: int | None = None  # the revision at which the index last held every image
        self._lock = threading.Lock()

    def state(self) -> OriginalsState:
        with self._database.reading() as tx:
            total = revisions.state(tx).image_count
            if not _is_on(tx):
                return OriginalsState(False, "off", 0, total)
            if (done := originals.count(tx)) >= total:
                return OriginalsState(True, "ready", done, total)
            is_running = any((job.kind, job.state) == ("originals", "running") for job in jobs.pending(tx))
            error = None if is_running else jobs.last_error(tx, None, "originals")
            return OriginalsState(True, "building", done, total, error)

    def turn_on(self) -> None:
        _require_opencv()
        with self._database.writing() as tx:
            settings.put(tx, "originals", "on")
            if originals.count(tx) < revisions.state(tx).image_count and not _is_queued(tx):
                jobs.enqueue(tx, "originals", None)

    def turn_off(self) -> None:
        with self._database.writing() as tx:
            settings.delete(tx, "originals")
            originals.clear(tx)
            revisions.relabel(tx)
        self._index = None

    def lacks_images(self, tx: sa.Connection) -> bool:
        """Whether the index is on and lags behind. No writer needs to know of the index."""
        if not _is_on(tx):
            self._index = self._whole_at = None
            return False
        library = revisions.state(tx)
        if library.revision != self._whole_at and originals.count(tx) >= library.image_count:
            self._whole_at = library.revision
        return library.revision != self._whole_at

    def build(self, progress: Progress, give_way: Callable[[], None] = lambda: None) -> None:
        index = self._loaded()
        from likewise.app.copies.originals.building import build

        build(index, progress, give_way)

    def find(self, content: bytes) -> tuple[list["Match"], int]:
        """Returns the images that a picture is a copy of, and how many images are not indexed yet."""
        if not (state := self.state()).enabled:
            raise Conflict(
                "The index of originals is off. Turn it on in the Duplicates view, with "
                '`likewise originals on`, or by PUT /originals with {"enabled": true}.'
            )
        index = self._loaded()
        from likewise.app.copies.originals.search import matches

        return matches(index, content), state.total - state.done

    def edits(self, limit: int, before: int | None) -> Page[tuple[TaggedImage, TaggedImage, list[str]]]:
        """Lists pairs of an original and its edit, with what was changed. The one found last leads."""
        with self._database.reading() as tx:
            found, total = originals.edits_before(tx, before, limit + 1)
            shown = list(found.values())[:limit]
            named = images.by_ids(tx, {image_id for edit in shown for image_id in edit[:2]})
            details = dict(zip(named, with_details(tx, list(named.values())), strict=True))
        items = [(details[edit.original_id], details[edit.edit_id], list(edit.changes)) for edit in shown]
        return Page(items, total, str(list(found)[limit - 1]) if len(found) > limit else None)

    def _loaded(self) -> "OriginalsIndex":
        _require_opencv()
        from likewise.app.copies.originals.index import OriginalsIndex

        with self._lock:
            self._index = index = self._index or OriginalsIndex(self._files)
        return index


def _is_on(tx: sa.Connection) -> bool:
    return settings.get(tx, "originals") is not None


def _is_queued(tx: sa.Connection) -> bool:
    return any(job.kind == "originals" for job in jobs.pending(tx))


def _require_opencv() -> None:
    if importlib.util.find_spec("cv2") is None:
        raise Conflict(
            "Finding originals needs OpenCV, which has no build for macOS 12 or for Windows on Arm."
        )
