"""The library's counters, and what changed since a revision."""

from dataclasses import dataclass

import sqlalchemy as sa

from likewise.storage.db.tables import images, library, removals


@dataclass(frozen=True)
class LibraryState:
    revision: int
    label_revision: int
    image_count: int
    images_ever_added: int
    library_id: str  # random, and the same for the library's whole life


_STATE = sa.select(library)


def state(tx: sa.Connection) -> LibraryState:
    return LibraryState(*tx.execute(_STATE).one())


def advance(tx: sa.Connection, *, added: int = 0, removed: int = 0) -> int:
    """Counts a change, and returns its revision."""
    change = library.update().values(
        revision=library.c.revision + 1,
        image_count=library.c.image_count + (added - removed),
        images_ever_added=library.c.images_ever_added + added,
    )
    return int(tx.execute(change.returning(library.c.revision)).scalar_one())


def relabel(tx: sa.Connection) -> None:
    """Counts a change that leaves the vectors as they are."""
    tx.execute(library.update().values(label_revision=library.c.label_revision + 1))


def changes_since(tx: sa.Connection, revision: int) -> tuple[list[int], list[int]]:
    """Lists the ids of the images that were added or replaced, and of those that were deleted."""
    changed = tx.scalars(sa.select(images.c.id).where(images.c.revision > revision))
    removed = tx.scalars(sa.select(removals.c.image_id).where(removals.c.revision > revision))
    return sorted(changed), list(removed)
