"""Which vectors were made from a thumbnail while the original was offline, and are to be made again."""

from collections.abc import Sequence

import sqlalchemy as sa

from .tables import images, provisional_vectors, vectors


def mark(tx: sa.Connection, fingerprint: str, ids: Sequence[int]) -> None:
    if ids:
        tx.execute(provisional_vectors.insert(), [{"image_id": i, "fingerprint": fingerprint} for i in ids])


def renewable(tx: sa.Connection, fingerprint: str, among: Sequence[int] | None = None) -> list[int]:
    """The images with such a vector, but for those that are known to be missing."""
    select = sa.select(images.c.id).join(provisional_vectors)
    select = select.where(provisional_vectors.c.fingerprint == fingerprint, ~images.c.missing)
    return sorted(tx.scalars(select if among is None else select.where(images.c.id.in_(among))))


def discard(tx: sa.Connection, fingerprint: str, ids: Sequence[int]) -> None:
    """Deletes those of these images' vectors that are provisional."""
    marked = (provisional_vectors.c.fingerprint == fingerprint) & provisional_vectors.c.image_id.in_(ids)
    owners = sa.select(provisional_vectors.c.image_id).where(marked)
    tx.execute(vectors.delete().where(vectors.c.fingerprint == fingerprint, vectors.c.image_id.in_(owners)))
    tx.execute(provisional_vectors.delete().where(marked))
