"""This process's copy of the index of originals, kept in sync with the database."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.features.errors import UndecodableImage
from likewise.features.originals.finding import Finder
from likewise.features.originals.points import Grey
from likewise.features.originals.vocabulary import POINT, Coded, Vocabulary
from likewise.features.originals.voting import Entry, InvertedFile
from likewise.storage.arrays import unpack
from likewise.storage.records import originals, revisions

_ROWS_AT_ONCE = 4_096
_SPARE_ENTRIES = 1_000


class OriginalsIndex:
    def __init__(self, files: ImageFiles) -> None:
        self.files, self.database = files, files.stores.database
        self._finder: Finder | None = None
        self._vocabulary_id = self._last_row = 0
        self._lock = threading.Lock()

    def current(self) -> tuple[int, Finder] | None:
        """Returns the vocabulary's id, and a finder with all that is indexed. None until indexing begins."""
        with self._lock, self.database.reading() as tx:
            if (number := originals.vocabulary_id(tx)) is None:
                return None
            # Images that have gone stay in memory, until they are half of it.
            most = 2 * revisions.state(tx).image_count + _SPARE_ENTRIES
            if self._finder is None or self._vocabulary_id != number or len(self._finder.index) > most:
                vocabulary = Vocabulary(**unpack(originals.vocabulary(tx))[1])
                self._finder = Finder(vocabulary, InvertedFile(), self.points, self.picture)
                self._vocabulary_id, self._last_row = number, 0
            while rows := originals.points_after(tx, self._last_row, _ROWS_AT_ONCE):
                entries = [Entry(i, bits, np.frombuffer(data, POINT)) for _, i, bits, data in rows]
                self._finder = replace(self._finder, index=self._finder.index.with_entries(entries))
                self._last_row = rows[-1][0]
            return number, self._finder

    def points(self, ids: Sequence[int]) -> dict[int, Coded]:
        with self.database.statements() as connection:
            return {i: np.frombuffer(data, POINT) for i, data in originals.points_of(connection, ids).items()}

    def picture(self, image_id: int) -> Grey | None:
        """Reads an image's thumbnail. None if that is lost or damaged."""
        try:
            content = self.files.thumbnail(image_id)[1]
        except (NotFound, UndecodableImage):
            return None
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE) if content else None
        return None if pixels is None else np.asarray(pixels, np.uint8)
