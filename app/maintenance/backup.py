"""Backs a library up to one tar file, and restores it."""

import io
import json
import os
import shutil
import tarfile
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from likewise.app.common.counting import Counting
from likewise.app.common.drafts import drafted, scratch_in
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.settings import DATABASE_FILE, Settings
from likewise.app.common.stores import Stores
from likewise.app.common.text import counted
from likewise.storage import maintenance
from likewise.storage.blobs.base import file_hash, is_sound
from likewise.storage.blobs.files import FileBlobStore
from likewise.storage.db.sqlite import SqliteDatabase, copy_database
from likewise.storage.errors import BlobMissing, NewerFormat
from likewise.storage.records import queries, revisions, settings

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class BackupSummary:
    images: int
    originals: int
    lost: list[str]  # hashes of originals that were already damaged or gone when the backup was made


def back_up(stores: Stores, target: Path, progress: Counting) -> BackupSummary:
    """Saves the library as it was at one moment, whatever is written meanwhile."""
    if stores.settings.database_url:
        raise Conflict("A library in PostgreSQL is backed up with pg_dump and a copy of its files.")
    if target.exists():
        raise Conflict(f"{target} exists already, and a backup never replaces a file.")
    with (
        scratch_in(target.parent, f"Cannot write {target}", create=True) as scratch,
        drafted(target, scratch, replace=False) as draft,
        tarfile.open(fileobj=draft, mode="w") as archive,
    ):
        return _write(stores, archive, scratch / DATABASE_FILE, progress)


def restore(source: Path, place: Settings) -> BackupSummary:
    """Restores a backup. It checks every byte, and puts nothing in place unless all is well."""
    if place.database_url or place.storage_url:
        raise Conflict(
            "A backup is restored to a directory. Unset LIKEWISE_DATABASE_URL and LIKEWISE_STORAGE_URL."
        )
    data_dir = place.data_dir
    if any((data_dir / name).exists() for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal")):
        raise Conflict(f"{data_dir} holds a library already. Restore into a new directory with --data.")
    with scratch_in(data_dir, f"Cannot restore {source}", create=True) as scratch:
        try:
            with tarfile.open(source) as archive:
                summary = _unpack(archive, scratch)
        except (tarfile.TarError, EOFError, KeyError, ValueError, TypeError) as error:
            raise InvalidRequest(f"{source} is damaged, cut short or no backup of likewise.") from error
        # Indexes left by a later state of the same library would be taken for this one's.
        shutil.rmtree(data_dir / "indexes", ignore_errors=True)
        # The database comes last: until it is there, the directory is no library and can be restored into.
        for original in scratch.glob("originals/*/*"):
            (target := data_dir / original.relative_to(scratch)).parent.mkdir(parents=True, exist_ok=True)
            original.replace(target)
        (scratch / DATABASE_FILE).replace(data_dir / DATABASE_FILE)
    return summary


def _write(stores: Stores, archive: tarfile.TarFile, copy: Path, progress: Counting) -> BackupSummary:
    kept: set[str] = set()

    def keep(hashes: set[str]) -> None:
        for done, sha256 in enumerate(sorted(hashes), 1):
            with suppress(BlobMissing), stores.originals.open(sha256) as file:
                if file_hash(file) == sha256:
                    _add(archive, f"originals/{sha256}", file)
                    kept.add(sha256)
            progress(done, len(hashes))

    with stores.database.reading() as tx:
        first = maintenance.hashes(tx, uploaded=True)
    keep(first)
    with ExitStack() as view:
        # Writers wait only while the few originals that arrived meanwhile are copied.
        with stores.database.writing():
            tx = view.enter_context(stores.database.reading())
            needed = maintenance.hashes(tx, uploaded=True)
            keep(needed - kept)
        copy_database(tx, copy)
        summary = BackupSummary(revisions.state(tx).image_count, len(needed & kept), sorted(needed - kept))
    with closing(SqliteDatabase(copy)) as database, database.writing() as tx:
        queries.delete_unsorted(tx)
    archive.add(copy, DATABASE_FILE)
    manifest = {"format": FORMAT, "database_sha256": _file_hash(copy), "lost": summary.lost}
    _add(archive, MANIFEST, io.BytesIO(json.dumps(manifest).encode()))
    return summary


def _add(archive: tarfile.TarFile, name: str, file: BinaryIO) -> None:
    member = tarfile.TarInfo(name)
    member.size = file.seek(0, os.SEEK_END)
    file.seek(0)
    archive.addfile(member, file)


def _unpack(archive: tarfile.TarFile, scratch: Path) -> BackupSummary:
    """Unpacks and verifies the archive. No name from the archive becomes a path."""
    manifest = json.load(_member(archive, MANIFEST))
    if manifest["format"] > FORMAT:
        raise NewerFormat("A later release of likewise made this backup. Upgrade likewise.")
    with (scratch / DATABASE_FILE).open("wb") as copy:
        shutil.copyfileobj(_member(archive, DATABASE_FILE), copy)
        copy.flush()
        os.fsync(copy.fileno())
    if _file_hash(scratch / DATABASE_FILE) != manifest["database_sha256"]:
        raise InvalidRequest("The database in the backup is damaged.")
    with closing(SqliteDatabase(scratch / DATABASE_FILE)) as database, database.writing() as tx:
        if faults := maintenance.database_faults(tx):
            raise InvalidRequest(faults[0])
        settings.put(tx, "blob_store", "file")
        wanted = maintenance.hashes(tx, uploaded=True) - set(manifest["lost"])
        summary = BackupSummary(revisions.state(tx).image_count, len(wanted), manifest["lost"])
    originals = FileBlobStore(str(scratch / "originals"), durable=True)
    for member in archive:
        sha256 = member.name.removeprefix("originals/")
        if sha256 in wanted:
            # The copy is what is verified, since a compressed archive is slow to go back in.
            originals.put_file(sha256, _member(archive, member))
            if is_sound(originals, sha256):
                wanted.remove(sha256)
    if wanted:
        raise InvalidRequest(f"The backup is damaged: {counted(len(wanted), 'original')} changed or gone.")
    return summary


def _member(archive: tarfile.TarFile, member: str | tarfile.TarInfo) -> BinaryIO:
    if (file := archive.extractfile(member)) is None:
        raise KeyError(member)
    return cast("BinaryIO", file)


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_hash(file)
