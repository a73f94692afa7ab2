"""The library as embedded by each metric version."""

from typing import cast

from likewise.app.common.stores import Stores
from likewise.app.lenses.snapshots.base import Snapshots
from likewise.app.lenses.snapshots.local import LocalSnapshots
from likewise.storage.index.cache import IndexCache


def open_snapshots(stores: Stores) -> Snapshots:
    if not stores.settings.database_url:
        return LocalSnapshots(stores.database, IndexCache(stores.settings.data_dir / "indexes"))
    from likewise.app.lenses.snapshots.pgvector import PgvectorSnapshots  # needs the extra `cluster`
    from likewise.storage.db.postgres import PostgresDatabase

    return PgvectorSnapshots(cast(PostgresDatabase, stores.database))
