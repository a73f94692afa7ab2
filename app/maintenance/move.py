"""Copies a library from SQLite and local files to PostgreSQL and S3. The source is left as it is."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from likewise.app.common.counting import Counting
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.settings import DATABASE_FILE, TOKEN_FILE, Settings
from likewise.app.common.stores import blob_place, blob_stores, open_database
from likewise.app.common.text import listed
from likewise.app.maintenance.backup import BackupSummary
from likewise.storage import maintenance
from likewise.storage.blobs.base import BlobStore, is_sound
from likewise.storage.db.base import Database, chunks
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import revisions
from likewise.storage.records import settings as stored_settings

_FILES_AT_ONCE = 8


def move(settings: Settings, progress: Counting) -> BackupSummary:
    """Copies and verifies the library. Until then the target refuses to open, and a new run resumes."""
    if not settings.database_url:
        raise InvalidRequest("Set LIKEWISE_DATABASE_URL to the database that the library moves to.")
    if not (settings.data_dir / DATABASE_FILE).exists():
        raise NotFound(f"There is no library in {settings.data_dir}.")
    with (
        closing(open_database(replace(settings, database_url=None))) as source,
        closing(open_database(settings, "likewise move")) as target,
        source.writing() as tx,  # Nothing may change the source meanwhile.
    ):
        library = revisions.state(tx)
        was_in = stored_settings.get(tx, "blob_store")
        at_source = replace(settings, storage_url=None if was_in == "file" else was_in)
        old = blob_stores(at_source, library.library_id)
        new = blob_stores(settings, library.library_id)
        new[0].ping()
        _begin(tx, target)
        done = 0
        total = library.image_count + sum(maintenance.row_count(tx, table) for table in maintenance.COPIED)

        def count(more: int) -> None:
            nonlocal done
            progress(done := min(done + more, total), total)

        originals, lost = _copy_files(tx, old, new, count)
        _copy_rows(tx, target, count)
        carried: dict[Any, str] = {"blob_store": blob_place(settings), "move": "done"}
        carried |= stored_settings.choices(tx)
        with suppress(FileNotFoundError):
            carried["access_token"] = (settings.data_dir / TOKEN_FILE).read_text().strip()
        if secret := stored_settings.get(tx, "storefront_secret"):  # Visitors are known by it.
            carried["storefront_secret"] = secret
        with target.writing() as finishing:
            maintenance.copy_counters(tx, finishing)
            for name, value in carried.items():
                stored_settings.put(finishing, name, value)
            finishing.execute(sa.text("ANALYZE"))
    return BackupSummary(library.image_count, originals, lost)


def _begin(source: sa.Connection, target: Database) -> None:
    from likewise.storage.db.postgres import is_used_by_a_process  # of an optional extra

    with target.writing() as tx:
        there = revisions.state(tx)
        is_ours = there.library_id == revisions.state(source).library_id
        if is_ours and stored_settings.get(tx, "move") == "under way":
            return
        if is_ours:
            raise Conflict("The library has been moved to this database already.")
        if there.images_ever_added or stored_settings.get(tx, "move"):
            raise Conflict("The database holds another library. Give an empty one.")
        if is_used_by_a_process(tx):
            raise Conflict("Stop the servers and workers that use this database, and then move the library.")
        maintenance.clear(tx)
        maintenance.copy_counters(source, tx)
        stored_settings.put(tx, "move", "under way")


def _copy_rows(source: sa.Connection, target: Database, count: Callable[[int], None]) -> None:
    """Copies and compares all rows. It starts afresh if the source changed after an interrupted run."""
    for is_afresh in (False, True):
        try:
            maintenance.copy_rows(source, target, count)
        except sa.exc.IntegrityError:
            if is_afresh:
                raise
        with target.reading() as tx:
            if not (differing := maintenance.differing_tables(source, tx)):
                return
        with target.writing() as tx:
            maintenance.clear(tx)
    raise StorageError(f"The copy differs from the library in {listed(differing)}, and was discarded.")


def _copy_files(
    tx: sa.Connection, old: Sequence[BlobStore], new: Sequence[BlobStore], count: Callable[[int], None]
) -> tuple[int, list[str]]:
    """Copies originals and thumbnails. Returns how many originals are intact, and the lost ones' hashes."""
    uploaded, lost = maintenance.hashes(tx, uploaded=True), []
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        for hashes in map(set, chunks(sorted(maintenance.hashes(tx)), 200)):
            keys = sorted(hashes & uploaded)
            sound = pool.map(partial(_copy_original, old[0], new[0]), keys)
            lost += [key for key, is_copied in zip(keys, sound, strict=True) if not is_copied]
            list(pool.map(partial(_copy_thumbnail, old[1], new[1]), new[1].absent(hashes)))
            count(len(hashes))
    return len(uploaded) - len(lost), lost


def _copy_original(old: BlobStore, new: BlobStore, key: str) -> bool:
    if not is_sound(new, key):
        if not is_sound(old, key):
            return False
        with old.open(key) as file:
            new.put_file(key, file)
        if not is_sound(new, key):
            raise StorageError(f"The object store does not give back the file {key} as it was stored.")
    return True


def _copy_thumbnail(old: BlobStore, new: BlobStore, key: str) -> None:
    with suppress(BlobMissing), old.open(key) as file:
        new.put(key, file.read())
