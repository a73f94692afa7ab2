"""Stores the digests of sessions that were signed out of."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from likewise.storage.db.base import fetch, now
from likewise.storage.db.tables import ended_sessions

# Past their expiry, so that a clock which is set back revives none.
_KEPT = timedelta(days=30)


def add(tx: sa.Connection, digest: str, expires_at: datetime) -> None:
    tx.execute(ended_sessions.delete().where(ended_sessions.c.expires_at < now() - _KEPT))
    if not contains(tx, digest):
        tx.execute(ended_sessions.insert().values(digest=digest, expires_at=expires_at))


def contains(tx: sa.Connection, digest: str) -> bool:
    return bool(fetch(tx, "SELECT 1 FROM ended_sessions WHERE digest = ?", digest))
