"""Spreads the new files of an import over every process that runs jobs and can see the folder."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from likewise.app.ingest.folders.scan import FoundFile
from likewise.app.jobs.queue import Jobs
from likewise.storage.db.base import Database
from likewise.storage.records import jobs

FILES_A_BATCH = 200
_MOST_WAITING = 64
_POLL_SECONDS = 0.1

Json = dict[str, Any]


def share_out(
    database: Database, queue: Jobs, task: Json, files: Iterator[FoundFile]
) -> Iterator[tuple[list[FoundFile], Json | None]]:
    """Queues the files in batches, works on those too, and yields each batch with its result.

    One that failed has no result, nor has a last one that is too short to be worth a job. While it waits,
    it yields empty batches, so that the caller can stop.
    """
    waiting: dict[int, list[FoundFile]] = {}
    try:
        while True:
            while len(waiting) < _MOST_WAITING and (some := list(islice(files, FILES_A_BATCH))):
                if len(some) < FILES_A_BATCH:
                    yield some, None
                    break
                with database.writing() as tx:
                    waiting[jobs.enqueue_batch(tx, task | {"files": [f.as_json() for f in some]})] = some
            if not waiting:
                return
            if not queue.run_next("import"):
                time.sleep(_POLL_SECONDS)
            with database.reading() as tx:
                results = jobs.results(tx, waiting)
            _forget(database, list(results))
            yield [], None
            yield from ((waiting.pop(job_id), result) for job_id, result in results.items())
    finally:
        _forget(database, list(waiting))


def _forget(database: Database, ids: list[int]) -> None:
    if ids:
        with database.writing() as tx:
            jobs.forget(tx, ids)
