"""Stores what all the processes of a library must agree on."""

from typing import Literal

import sqlalchemy as sa

from likewise.storage.db.tables import settings

Name = Literal["blob_store", "access_token", "move"]


def get(tx: sa.Connection, name: Name) -> str | None:
    value: str | None = tx.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return value


def put(tx: sa.Connection, name: Name, value: str) -> None:
    tx.execute(settings.delete().where(settings.c.name == name))
    tx.execute(settings.insert().values(name=name, value=value))
