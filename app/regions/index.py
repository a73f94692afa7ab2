"""Turns the index of regions on and off, builds it, and lends this process's copy of it."""

import io
import threading
from contextlib import suppress

import numpy as np
import sqlalchemy as sa
from PIL import Image

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import Conflict, NotFound
from likewise.app.jobs.indexes import index_state
from likewise.app.jobs.queue import Jobs
from likewise.app.jobs.schemas import IndexState
from likewise.app.jobs.task import Postponed, Run
from likewise.app.regions.held import Held
from likewise.features.descriptors.neural.aspects import DINOV2_FAST
from likewise.features.descriptors.neural.checkpoints import require_extra
from likewise.features.errors import UndecodableImage
from likewise.features.regions.codes import FINGERPRINT, REGION, Regions
from likewise.features.regions.segmentation import regions_of
from likewise.storage.db.base import chunks
from likewise.storage.records import images, jobs, regions, settings

OFF = (
    "The index of regions is off. Turn it on where you crop a picture on the page, with "
    '`likewise regions on`, or by PUT /regions with {"enabled": true}.'
)
_BATCH = 16  # about a second's work, which is all that a pause loses


class RegionsIndex:
    def __init__(self, files: ImageFiles, queue: Jobs) -> None:
        self._files, self._queue, self._database = files, queue, files.stores.database
        self._held: Held | None = None
        self._whole_at: regions.State | None = None
        self._lock = threading.Lock()

    def state(self) -> IndexState:
        with self._database.reading() as tx:
            state = regions.state(tx)
            done = regions.count(tx) if state.fingerprint == FINGERPRINT else 0
            return index_state(tx, "regions", done if state.fingerprint else None)

    def set_enabled(self, enabled: bool) -> IndexState:
        if enabled:
            require_extra(DINOV2_FAST.name)
        with self._database.writing() as tx:
            if not enabled:
                settings.delete(tx, "regions")
                regions.clear(tx)
            elif _begin(tx).image_count > regions.count(tx):
                jobs.enqueue(tx, "regions", None)
        return self.state()

    def complete(self) -> None:
        """Returns when the index, if it is on, holds every image."""
        self._queue.finish("regions")
        if error := self.state().error:
            raise Conflict(f"The index of regions could not be built. {error}")

    def retry_unread(self) -> None:
        """Queues again the images that could not be read when their turn came."""
        with self._database.reading() as tx:
            if not (unread := regions.without_codes(tx).tolist()):
                return
        with self._database.writing() as tx:
            for image_id in unread:
                regions.forget(tx, image_id)
            jobs.enqueue(tx, "regions", None)

    def lacks_images(self, tx: sa.Connection) -> bool:
        """Whether the index is on and lags behind. No writer needs to know of the index."""
        if not (state := regions.state(tx)).fingerprint:
            self._held = None
            return False
        if state != self._whole_at and state.fingerprint == FINGERPRINT and not lacking(tx):
            self._whole_at = state
        return state != self._whole_at

    def build(self, run: Run) -> None:
        """Indexes the newest images first. It commits batch by batch, and gives way when images arrive."""
        with self._database.writing() as tx:
            if not regions.state(tx).fingerprint:
                return
            revision = _begin(tx).revision
        with self._database.reading() as tx:
            ids = regions.unindexed(tx)[::-1].tolist()
        for number, batch in enumerate(chunks(ids, _BATCH)):
            run.progress(number * _BATCH / len(ids))
            run.give_way()
            with self._database.reading() as tx:
                before = images.briefs(tx, batch)
            codes = dict(zip(before, self._files.analyser.map(self._codes_of, before), strict=True))
            with self._database.writing() as tx:
                if (state := regions.state(tx)).fingerprint != FINGERPRINT:
                    return
                now = images.briefs(tx, regions.unindexed(tx, codes).tolist())
                regions.put(tx, {i: codes[i] for i in now if now[i].version == before[i].version})
            if state.revision != revision:
                raise Postponed

    def of_image(self, image_id: int) -> Regions | None:
        """Reads an image's regions, if it has any yet. Refuses while the index is off."""
        with self._database.statements() as connection:
            is_current = require_on(connection).fingerprint == FINGERPRINT
            codes = regions.of_image(connection, image_id) if is_current else None
        return np.frombuffer(codes, REGION) if codes else None

    def current(self) -> Held:
        """Returns all that is indexed. Refuses while the index is off."""
        with self._database.statements() as connection:
            if (held := self._held) and held.state == require_on(connection):
                return held
        with self._lock, self._database.reading() as tx:
            state = require_on(tx)
            if (held := self._held) and held.state == state:
                return held
            if held and not held.is_worth_keeping(tx, state):
                held = self._held = None
            self._held = held = Held.synced(self._database, tx, state, held)
            return held

    def divide(self, image_id: int) -> Regions:
        """Computes an image's regions from its thumbnail, or from its file if the thumbnail is damaged."""
        image, thumbnail = self._files.thumbnail(image_id)
        with suppress(UndecodableImage):
            return regions_in(thumbnail)
        with self._files.analyser.holding(image.picture_bytes):
            picture = self._files.analyser.decoders.decode(self._files.original(image_id), turn=image.turn)
        return regions_of(picture.pixels)

    def _codes_of(self, image_id: int) -> bytes:
        """An image that cannot be read must not hold up the index. It has no regions until a `check`."""
        with suppress(NotFound, UndecodableImage):
            return self.divide(image_id).tobytes()
        return b""


def regions_in(thumbnail: bytes) -> Regions:
    """Divides a JPEG of our own making. Raises `UndecodableImage` and `ModelUnavailable`."""
    try:
        pixels = np.asarray(Image.open(io.BytesIO(thumbnail), formats=["JPEG"]).convert("RGB"))
    except OSError as error:
        raise UndecodableImage("the thumbnail is damaged") from error
    return regions_of(pixels)


def require_on(tx: sa.Connection) -> regions.State:
    if not (state := regions.state(tx)).fingerprint:
        raise Conflict(OFF)
    return state


def lacking(tx: sa.Connection) -> int:
    """Counts the images that have no row."""
    return regions.state(tx).image_count - regions.count(tx)


def _begin(tx: sa.Connection) -> regions.State:
    """Turns the index on. Regions that were computed in another way are dropped."""
    if regions.state(tx).fingerprint != FINGERPRINT:
        regions.clear(tx)
        settings.put(tx, "regions", FINGERPRINT)
    return regions.state(tx)
