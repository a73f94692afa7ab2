"""Remembers the browser sessions that were signed out of."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime

from likewise.storage.db.base import Database
from likewise.storage.records import sessions


@dataclass(frozen=True)
class Sessions:
    """The ended sessions. Give it only those whose signature is right, or anyone could fill the table."""

    database: Database

    def end(self, session: str, expires: int) -> None:
        """Signs out. `expires` is the Unix time at which the session would have ended by itself."""
        if not self.has_ended(session):
            expires_at = datetime.fromtimestamp(expires, UTC).replace(tzinfo=None)
            with self.database.writing() as tx:
                sessions.add(tx, _digest(session), expires_at)

    def has_ended(self, session: str) -> bool:
        with self.database.reading() as tx:
            return sessions.contains(tx, _digest(session))


def _digest(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()
