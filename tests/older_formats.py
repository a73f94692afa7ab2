"""Makes a library of format 2 with further rows, in SQLite or in PostgreSQL."""

import sqlite3
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from likewise.storage.db.schema import MIGRATIONS


@contextmanager
def format_2_in(folder):
    """Opens its database as a build of SQLite does that leaves deleted rows in the file."""
    with zipfile.ZipFile(Path(__file__).parent / "fixtures/format_2.zip") as archive:
        archive.extractall(folder)
    with closing(sqlite3.connect(folder / "likewise.db")) as database, database:
        database.execute("PRAGMA secure_delete = OFF")
        yield database


def copy_to_postgres(folder, url):
    """Gives an empty database the same format and rows."""
    source = sa.create_engine(f"sqlite:///{folder / 'likewise.db'}", poolclass=sa.NullPool)
    target = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "2")
        (tables := sa.MetaData()).reflect(new)
        for table in tables.sorted_tables:
            if sa.inspect(old).has_table(table.name):
                new.execute(table.delete())
                for column in table.c:
                    if isinstance(column.type, sa.JSON):
                        column.type = sa.JSON(none_as_null=True)
                if rows := old.execute(table.select()).mappings().all():
                    new.execute(table.insert(), rows)
        for name, last in old.execute(sa.text("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")):
            new.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(name, "id"), last)))
