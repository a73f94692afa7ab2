"""Turns the index of originals on and off, says how far it is, and loads it when it is needed."""

import importlib.util
import threading
from typing import TYPE_CHECKING, BinaryIO

import sqlalchemy as sa

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import Conflict
from likewise.app.copies import schemas
from likewise.app.ingest.uploads import Upload
from likewise.app.jobs.indexes import index_state
from likewise.app.jobs.queue import Jobs
from likewise.app.jobs.schemas import IndexState
from likewise.app.jobs.task import Run
from likewise.app.search.queries import Queries
from likewise.storage.records import jobs, originals, revisions, settings

if TYPE_CHECKING:
    from likewise.app.copies.originals_index import OriginalsIndex


class Originals:
    def __init__(self, files: ImageFiles, queries: Queries, queue: Jobs) -> None:
        self._files, self._queries, self._queue = files, queries, queue
        self._database = files.stores.database
        self._index: OriginalsIndex | None = None
        self._whole_at: int | None = None  # the revision at which the index last held every image
        self._lock = threading.Lock()

    def state(self) -> IndexState:
        with self._database.reading() as tx:
            return index_state(
                tx, "originals", originals.count(tx) if settings.get(tx, "originals") else None
            )

    def set_enabled(self, enabled: bool) -> IndexState:
        with self._database.writing() as tx:
            if enabled:
                _require_opencv()
                settings.put(tx, "originals", "on")
                if originals.count(tx) < revisions.state(tx).image_count:
                    jobs.enqueue(tx, "originals", None)
            else:
                settings.delete(tx, "originals")
                originals.clear(tx)
                revisions.relabel(tx)
                self._index = None
        return self.state()

    def retry_unread(self) -> None:
        """Queues again the images without points, which may have been unreadable when their turn came."""
        with self._database.reading() as tx:
            if not (unread := originals.without_points(tx)):
                return
        with self._database.writing() as tx:
            for image_id in unread:
                originals.forget(tx, image_id)
            jobs.enqueue(tx, "originals", None)

    def complete(self) -> None:
        """Returns when the index, if it is on, holds every image."""
        self._queue.finish("originals")
        if error := self.state().error:
            raise Conflict(f"The index of originals could not be built. {error}")

    def lacks_images(self, tx: sa.Connection) -> bool:
        """Whether the index is on and lags behind. No writer needs to know of the index."""
        if not settings.get(tx, "originals"):
            self._index = self._whole_at = None
            return False
        library = revisions.state(tx)
        if library.revision != self._whole_at and originals.count(tx) >= library.image_count:
            self._whole_at = library.revision
        return library.revision != self._whole_at

    def build(self, run: Run) -> None:
        self.index().build(run)

    def find(self, picture: BinaryIO | str) -> schemas.Matches:
        """Takes a file, or the id of a stored query, of whose picture only a small copy is kept."""
        if isinstance(picture, str):
            content = self._queries.first_picture(picture)
        else:
            (upload := Upload.of_a_query(picture)).size()
            content = upload.content()
        if not (state := self.state()).enabled:
            raise Conflict(
                "The index of originals is off. Turn it on in the Duplicates view, with "
                '`likewise originals on`, or by PUT /originals with {"enabled": true}.'
            )
        return schemas.Matches(items=self.index().matches(content), pending=state.total - state.done)

    def index(self) -> "OriginalsIndex":
        _require_opencv()
        from likewise.app.copies.originals_index import OriginalsIndex

        with self._lock:
            self._index = index = self._index or OriginalsIndex(self._files)
        return index


def _require_opencv() -> None:
    if importlib.util.find_spec("cv2") is None:
        raise Conflict("Finding originals needs OpenCV, which has no build for macOS 12 or Windows on Arm.")
