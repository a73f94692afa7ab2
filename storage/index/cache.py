"""Keeps indexes in mapped files, so that a start need not compute them again."""

import json
import logging
import mmap
import time
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likewise.storage.arrays import Arrays
from likewise.storage.errors import StorageError
from likewise.storage.files import write_atomically
from likewise.storage.index.ivf import Cells
from likewise.storage.index.local import LocalIndex, Segment

_log = logging.getLogger(__name__)
_ALIGNMENT = 64
_NUMBER_BYTES = 4
# A file that is cut short while it is mapped crashes the process, so only large ones are worth it.
_MAPPED_FROM_BYTES = 16_000_000
# Another process may have just written the file of a metric that it has yet to publish.
_GRACE_SECONDS = 60
_LAYOUT = 2
_MAIN = ("ids", "vectors", "half_squares", "ascending_ids", "rows_by_id")
_CELLS = ("centres", "starts", "members", "budgets")


class IndexCache:
    """Keeps one file a metric, named by its model_id. Losing or damaging one costs only time."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def save(self, model_id: str, revision: int, index: LocalIndex) -> bool:
        arrays = {name: getattr(index.main, name) for name in _MAIN}
        arrays |= {"recent_ids": index.recent.ids, "recent_vectors": index.recent.vectors, "dead": index.dead}
        description: dict[str, Any] = {"layout": _LAYOUT, "revision": revision, "blocks": index.main.blocks}
        for suffix, cells in zip(_suffixes(index.main.blocks), index.main.sortings, strict=False):
            arrays |= {name + suffix: array for name in _CELLS if (array := getattr(cells, name)) is not None}
            description |= {f"budget{suffix}": cells.budget, "fitted_to": cells.fitted_to}
        try:
            write_atomically(self._directory / model_id, _pieces(description, arrays), durable=False)
        except StorageError as error:
            _log.warning("An index was not cached. %s", error)
            return False
        return True

    def has(self, model_id: str) -> bool:
        return (self._directory / model_id).is_file()

    def load(self, model_id: str) -> tuple[int, LocalIndex] | None:
        """Loads the library revision that the index reflects, and the index."""
        try:
            facts, arrays = _read(self._directory / model_id)
        except FileNotFoundError:
            return None
        except (OSError, StorageError) as error:
            _log.warning("A cached index will be rebuilt. %s", error)
            return None
        if facts.get("layout") != _LAYOUT:
            return None
        blocks, sortings = tuple(facts.get("blocks", ())), []
        for suffix in _suffixes(blocks) if "centres" in arrays else ():
            own = {name: arrays[name + suffix] for name in _CELLS if name + suffix in arrays}
            sortings.append(
                Cells(**own, budget=facts[f"budget{suffix}"], fitted_to=facts["fitted_to"], blocks=blocks)
            )
        main = Segment(**{name: arrays[name] for name in _MAIN}, sortings=sortings, blocks=blocks)
        recent = Segment.of(arrays["recent_ids"], arrays["recent_vectors"])
        return facts["revision"], LocalIndex(main, recent, arrays["dead"])

    def keep_only(self, model_ids: Collection[str]) -> None:
        for path in self._directory.glob("*"):
            with suppress(OSError):
                if path.name not in model_ids and abs(time.time() - path.stat().st_mtime) > _GRACE_SECONDS:
                    path.unlink()


def _suffixes(blocks: Sequence[int]) -> list[str]:
    """Tells apart the names of the sortings' arrays."""
    return ["", *(f".{n}" for n in range(len(blocks)))]


def _pieces(description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Iterator[memoryview]:
    """Yields the header's length, the header as JSON, each array aligned, and a checksum of all that."""
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    header = json.dumps([description, layout]).encode()
    contents = [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for array in arrays.values()]
    checksum = 0
    for content in (memoryview(len(header).to_bytes(_NUMBER_BYTES) + header), *contents):
        for piece in (content, memoryview(bytes(-len(content) % _ALIGNMENT))):
            checksum = zlib.crc32(piece, checksum)
            yield piece
    yield memoryview(checksum.to_bytes(_NUMBER_BYTES))


def _read(path: Path) -> tuple[dict[str, Any], Arrays]:
    """Reads the description and the read-only arrays, or raises `OSError` or `StorageError`."""
    with path.open("rb") as file:
        is_large = path.stat().st_size >= _MAPPED_FROM_BYTES
        content = memoryview(
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
        )
    body, checksum = content[:-_NUMBER_BYTES], content[-_NUMBER_BYTES:]
    if len(body) < _ALIGNMENT or zlib.crc32(body) != int.from_bytes(checksum):
        raise StorageError(f"The file {path.name} is damaged.")
    end = _NUMBER_BYTES + int.from_bytes(body[:_NUMBER_BYTES])
    description, layout = json.loads(bytes(body[_NUMBER_BYTES:end]))
    arrays: Arrays = {}
    for name, (kind, shape) in layout.items():
        start = end + -end % _ALIGNMENT
        arrays[name] = np.frombuffer(body, kind, int(np.prod(shape)), start).reshape(shape)
        end = start + arrays[name].nbytes
    return description, arrays
