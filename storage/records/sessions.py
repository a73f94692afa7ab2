"""Stores the digests of sessions that were signed out of."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

import sqlalchemy as sa

from likewise.storage.db.base import fetch, now
from likewise.storage.db.tables import ended_sessions

# Past their expiry, so that a clock which is set back revives none.
_KEPT = timedelta(days=30)


def add(tx: sa.Connection, session: str, expires: int) -> None:
    """Ends a session, which would have ended by itself at the Unix time `expires`."""
    tx.execute(ended_sessions.delete().where(ended_sessions.c.expires_at < now() - _KEPT))
    if not contains(tx, session):
        expires_at = datetime.fromtimestamp(expires, UTC).replace(tzinfo=None)
        tx.execute(ended_sessions.insert().values(digest=_digest(session), expires_at=expires_at))


def contains(tx: sa.Connection, session: str) -> bool:
    return bool(fetch(tx, "SELECT 1 FROM ended_sessions WHERE digest = ?", _digest(session)))


def _digest(session: str) -> str:
    return sha256(session.encode()).hexdigest()
