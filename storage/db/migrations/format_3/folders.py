"""Upgrades what is stored about folders."""

import base64
from typing import Any

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.columns import TRASH, TRASHED_ROWS, add_in_the_trash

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
    awaited = _let_missing_files_return(tx)
    for row in tx.execute(sa.select(TRASHED_ROWS).where(TRASHED_ROWS.c.table_name == "locations")).all():
        if row.trash_id in awaited:
            tx.execute(_locations.delete().where(_locations.c.image_id.is_(None), *_at_path(row.content)))


def _let_missing_files_return(tx: sa.Connection) -> set[int]:
    """Stops keeping out the bytes of images that went to the trash as missing, and returns their ids."""
    unmerged = tx.execute(sa.select(TRASH).where(TRASH.c.merged_into.is_(None)))
    missing = {entry.id: entry.sha256 for entry in unmerged if entry.image["missing"]}
    for sha256 in missing.values():
        tx.execute(_unwanted.delete().where(_unwanted.c.sha256 == sha256))
    return set(missing)


def _at_path(content: dict[str, Any]) -> list[sa.ColumnElement[bool]]:
    return [_locations.c[name] == base64.b64decode(content[name]) for name in ("directory", "file_name")]
