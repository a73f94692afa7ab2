"""Brings a database to the current format."""

from pathlib import Path

import sqlalchemy as sa

from likewise.storage.errors import NewerFormat

# The id of the last migration. Knowing it spares every ordinary start the import of Alembic.
FORMAT_VERSION = 3
MIGRATIONS = Path(__file__).parent / "migrations"


def needs_upgrade(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table("alembic_version"):
        return True
    stored = int(connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or 0)
    if stored > FORMAT_VERSION:
        raise NewerFormat(
            f"This library has format {stored}, and this release of likewise reads formats up to "
            f"{FORMAT_VERSION}. Upgrade likewise; the library was left as it is."
        )
    return stored < FORMAT_VERSION


def upgrade(connection: sa.Connection) -> None:
    """Runs the outstanding migrations inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
