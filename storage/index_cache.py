"""Embedded vectors on disk, so that a start need not compute them again."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from . import mapped_arrays
from .cells import Cells
from .errors import StorageError
from .files import write_atomically
from .local_index import LocalIndex
from .segment import Segment

_log = logging.getLogger(__name__)

# Another process may have just written the file of a metric that it has yet to publish.
_GRACE_SECONDS = 60
_LAYOUT = 2
_SETTLED = ("ids", "vectors", "half_squares", "ascending_ids", "rows_by_id")


class IndexCache:
    """One file a metric, named by its token. Losing or damaging one costs only time."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def save(self, token: str, revision: int, index: LocalIndex) -> bool:
        arrays = {name: getattr(index.settled, name) for name in _SETTLED}
        arrays |= {"recent_ids": index.recent.ids, "recent_vectors": index.recent.vectors, "dead": index.dead}
        description = {"layout": _LAYOUT, "revision": revision}
        if cells := index.settled.cells:
            arrays |= {"centres": cells.centres, "starts": cells.starts}
            description |= {"budget": cells.budget, "fitted_to": cells.fitted_to}
        try:
            write_atomically(
                self._directory / token, mapped_arrays.pieces(description, arrays), durable=False
            )
        except StorageError as error:
            _log.warning("An index was not cached. %s", error)
            return False
        return True

    def load(self, token: str) -> tuple[int, LocalIndex] | None:
        """The library revision that the index reflects, and the index."""
        try:
            facts, arrays = mapped_arrays.read(self._directory / token)
        except FileNotFoundError:
            return None
        except (OSError, StorageError) as error:
            _log.warning("A cached index will be rebuilt. %s", error)
            return None
        if facts.get("layout") != _LAYOUT:
            return None
        cells = None
        if "centres" in arrays:
            cells = Cells(arrays["centres"], arrays["starts"], facts["budget"], facts["fitted_to"])
        settled = Segment(**{name: arrays[name] for name in _SETTLED}, cells=cells)
        recent = Segment.of(arrays["recent_ids"], arrays["recent_vectors"])
        return facts["revision"], LocalIndex(settled, recent, arrays["dead"])

    def keep_only(self, tokens: Collection[str]) -> None:
        for path in self._directory.glob("*"):
            with suppress(OSError):
                if path.name not in tokens and abs(time.time() - path.stat().st_mtime) > _GRACE_SECONDS:
                    path.unlink()
