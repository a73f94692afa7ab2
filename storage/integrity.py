"""Whether a database is whole."""

import sqlalchemy as sa

from . import revisions
from .tables import images, trash

_MOST_FAULTS = 20


def database_faults(tx: sa.Connection) -> list[str]:
    if tx.dialect.name == "sqlite" and (faults := _faults_of_the_file(tx)):
        return faults
    counted = tx.execute(sa.select(sa.func.count()).select_from(images)).scalar_one()
    recorded = revisions.state(tx).image_count
    return [] if counted == recorded else [f"The library records {recorded:,} images and holds {counted:,}."]


def _faults_of_the_file(tx: sa.Connection) -> list[str]:
    structure = tx.exec_driver_sql(f"PRAGMA integrity_check({_MOST_FAULTS})").scalars()
    if faults := [f"The database is damaged: {fault}." for fault in structure if fault != "ok"]:
        return faults
    dangling = {(row[0], row[2]) for row in tx.exec_driver_sql("PRAGMA foreign_key_check")}
    return [f"Rows of {table} refer to {target} that are gone." for table, target in sorted(dangling)]


def uploaded_hashes(tx: sa.Connection) -> set[str]:
    """The originals that the library must hold."""
    return {key for t in (images, trash) for key in tx.scalars(sa.select(t.c.sha256).where(t.c.uploaded))}
