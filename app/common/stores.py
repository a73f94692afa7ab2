"""Opens the places where a library keeps its rows and files."""

import importlib.util
import re
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from likewise.app.common.settings import DATABASE_FILE, Settings
from likewise.features.errors import how_to_install
from likewise.storage.blobs.base import BlobStore
from likewise.storage.blobs.registry import BLOB_STORES
from likewise.storage.db.base import Database
from likewise.storage.db.sqlite import SqliteDatabase
from likewise.storage.errors import StorageError
from likewise.storage.records import revisions
from likewise.storage.records import settings as stored_settings


@dataclass(frozen=True)
class Stores:
    settings: Settings  # by which another process opens the same ones
    database: Database
    originals: BlobStore
    thumbnails: BlobStore

    def ping(self) -> None:
        """Raises `StorageError` unless the stores answer."""
        with self.database.reading() as tx:
            revisions.state(tx)
        self.originals.ping()


@contextmanager
def open_stores(settings: Settings) -> Iterator[Stores]:
    with closing(open_database(settings)) as database:
        with database.reading() as tx:
            if stored_settings.get(tx, "move") == "under way":
                raise StorageError("A library is being moved into this database. Let `likewise move` finish.")
            blobs = blob_stores(settings, revisions.state(tx).library_id)
        _agree_on_blob_store(database, settings)
        yield Stores(settings, database, *blobs)


def open_database(settings: Settings, application_name: str | None = None) -> Database:
    if settings.database_url:
        _require("psycopg", "PostgreSQL")
        from likewise.storage.db.postgres import PostgresDatabase

        return PostgresDatabase(settings.database_url, application_name)
    home = settings.data_dir
    try:
        home.mkdir(parents=True, exist_ok=True)
        return SqliteDatabase(home / DATABASE_FILE)
    except OSError as error:
        raise StorageError(f"{home} cannot be used as the data directory: {error.strerror}.") from error


def blob_stores(settings: Settings, library_id: str) -> tuple[BlobStore, BlobStore]:
    """Opens the stores of originals and of thumbnails."""
    root = str(settings.data_dir)
    if settings.storage_url:
        if not re.match(r"s3://[^/]", settings.storage_url):
            raise StorageError("LIKEWISE_STORAGE_URL must be like s3://BUCKET or s3://BUCKET/PREFIX.")
        _require("boto3", "S3")
        # Under the library's own name, so that no other library's sweep can take its files for orphans.
        root = f"{blob_place(settings)}/{library_id}"
    store = BLOB_STORES["s3" if settings.storage_url else "file"]
    return store(f"{root}/originals", True), store(f"{root}/thumbnails", False)


def blob_place(settings: Settings) -> str:
    """Names the place of the files, as a library records it."""
    return settings.storage_url.rstrip("/") if settings.storage_url else "file"


def _agree_on_blob_store(database: Database, settings: Settings) -> None:
    """Refuses a replica with another setting, whose uploads the others could not find."""
    with database.reading() as tx:
        if (stored_settings.get(tx, "blob_store") or "file") == blob_place(settings):
            return
    with database.writing() as tx:
        agreed = stored_settings.get(tx, "blob_store")
        if agreed not in (None, "file", blob_place(settings)):
            raise StorageError(f"This library keeps its files in S3. Set LIKEWISE_STORAGE_URL to {agreed}.")
        if agreed in (None, "file") and revisions.state(tx).image_count:
            raise StorageError(
                "This library keeps its files on disk. Unset LIKEWISE_STORAGE_URL, or move it."
            )
        stored_settings.put(tx, "blob_store", blob_place(settings))


def _require(package: str, what: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise StorageError(f"Support for {what} is optional: {how_to_install('cluster')}.")


def shared_token(settings: Settings) -> str:
    with closing(open_database(settings)) as database, database.writing() as tx:
        if not (token := stored_settings.get(tx, "access_token")):
            stored_settings.put(tx, "access_token", token := secrets.token_urlsafe(32))
        return token
