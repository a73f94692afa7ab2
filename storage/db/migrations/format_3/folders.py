"""Upgrades what is stored about folders."""

import base64

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import TRASH, TRASHED_ROWS, add_in_the_trash

_NEW_COLUMNS = {"gaps": sa.Text(), "deleted_sha256": sa.String(64)}

_locations = sa.table(
    "locations",
    sa.column("directory", sa.LargeBinary),
    sa.column("file_name", sa.LargeBinary),
    sa.column("image_id"),
    sa.column("modified_ns", sa.BigInteger),
)
_unwanted = sa.table("unwanted", sa.column("sha256"))


def upgrade() -> None:
    tx = op.get_bind()
    for name, kind in _NEW_COLUMNS.items():
        op.add_column("locations", sa.Column(name, kind))
    op.create_index(
        "ix_locations_deleted_sha256",
        "locations",
        ["deleted_sha256"],
        sqlite_where=sa.text("deleted_sha256 IS NOT NULL"),
        postgresql_where=sa.text("deleted_sha256 IS NOT NULL"),
    )
    # With a time that fits no file, the next import hashes the files of deleted images once.
    tx.execute(_locations.update().where(_locations.c.image_id.is_(None)).values(modified_ns=-1))
    add_in_the_trash(tx, "locations", *_NEW_COLUMNS)
    _let_missing_files_return(tx)


def _let_missing_files_return(tx: sa.Connection) -> None:
    """Stops keeping out the bytes and the paths of images that went to the trash as missing."""
    unmerged = tx.execute(sa.select(TRASH).where(TRASH.c.merged_into.is_(None)))
    missing = {entry.id: entry.sha256 for entry in unmerged if entry.image["missing"]}
    for sha256 in missing.values():
        tx.execute(_unwanted.delete().where(_unwanted.c.sha256 == sha256))
    for row in tx.execute(sa.select(TRASHED_ROWS).where(TRASHED_ROWS.c.table_name == "locations")).all():
        if row.trash_id in missing:
            path = [_locations.c[k] == base64.b64decode(row.content[k]) for k in ("directory", "file_name")]
            tx.execute(_locations.delete().where(_locations.c.image_id.is_(None), *path))
