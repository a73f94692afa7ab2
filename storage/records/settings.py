"""Stores what all the processes of a library must agree on."""

from typing import Literal, get_args

import sqlalchemy as sa

from likewise.storage.db.tables import settings

Choice = Literal["objects_declined", "descriptors_before_objects", "networks_paused", "originals", "regions"]
"""What the user has chosen, which goes wherever the library goes."""

Name = Literal["blob_store", "access_token", "storefront_secret", "last_unsorted_query", "move"] | Choice


def get(tx: sa.Connection, name: Name) -> str | None:
    value: str | None = tx.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return value


def put(tx: sa.Connection, name: Name, value: str) -> None:
    delete(tx, name)
    tx.execute(settings.insert().values(name=name, value=value))


def delete(tx: sa.Connection, name: Name) -> None:
    tx.execute(settings.delete().where(settings.c.name == name))


def choices(tx: sa.Connection) -> dict[Choice, str]:
    return {name: value for name in get_args(Choice) if (value := get(tx, name)) is not None}
