"""Spreads the new files of an import over every process that runs jobs and can see the folder."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from likewise.app.ingest.folders.scan import FoundFile
from likewise.storage.db.base import Database
from likewise.storage.records import jobs

FILES_A_BATCH = 200
_MOST_WAITING = 64
_POLL_SECONDS = 0.1

Result = dict[str, Any]


@dataclass
class Batching:
    database: Database
    root: Path
    with_deleted: bool
    defers_networks: bool
    work_on_one: Callable[[], bool]  # False if no batch waits for this process
    _waiting: dict[int, list[FoundFile]] = field(default_factory=dict)

    def leftovers(
        self, files: Iterable[FoundFile], count: Callable[[Result, int], None]
    ) -> Iterator[FoundFile]:
        """Queues the files in batches, and yields those that none took in, for the caller to read.

        `count` is told each result, and how many files it accounts for.
        """
        remaining = iter(files)
        try:
            while True:
                while len(self._waiting) < _MOST_WAITING and (some := list(islice(remaining, FILES_A_BATCH))):
                    if len(some) < FILES_A_BATCH:
                        yield from some
                        break
                    with self.database.writing() as tx:
                        task = _task(self.root, self.with_deleted, some)
                        job_id = jobs.enqueue_batch(tx, task | {"defers_networks": self.defers_networks})
                    self._waiting[job_id] = some
                if not self._waiting:
                    return
                if not self.work_on_one():
                    time.sleep(_POLL_SECONDS)
                yield from self._collected(count)
        finally:
            self._forget(list(self._waiting))

    def _collected(self, count: Callable[[Result, int], None]) -> Iterator[FoundFile]:
        with self.database.reading() as tx:
            results = jobs.results(tx, self._waiting)
        files = {job_id: self._waiting.pop(job_id) for job_id in results}
        self._forget(list(results))
        count({}, 0)  # which may stop the import
        for job_id, result in results.items():
            left = [files[job_id][n] for n in result["left"]] if result else files[job_id]
            count(result or {}, len(files[job_id]) - len(left))
            yield from left

    def _forget(self, ids: list[int]) -> None:
        if ids:
            with self.database.writing() as tx:
                jobs.forget(tx, ids)


def root_and_files(task: dict[str, Any]) -> tuple[Path, list[FoundFile]]:
    return _path(task["root"]), [FoundFile(_path(path), *facts) for path, *facts in task["files"]]


def _task(root: Path, with_deleted: bool, files: Iterable[FoundFile]) -> dict[str, Any]:
    """Describes a batch as JSON. Paths go as hexadecimal bytes, because they need not be text."""
    listed = [(os.fsencode(file.path).hex(), file.byte_size, file.modified_ns) for file in files]
    return {"root": os.fsencode(root).hex(), "with_deleted": with_deleted, "files": listed}


def _path(text: str) -> Path:
    return Path(os.fsdecode(bytes.fromhex(text)))
