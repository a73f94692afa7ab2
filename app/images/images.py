"""Lists, shows, tags and deletes the library's images."""

from collections.abc import Collection

import sqlalchemy as sa

from likewise.app.common.lookups import image_with_id
from likewise.app.common.schemas import thumbnail_path
from likewise.app.images.schemas import Image, Photo
from likewise.storage.records import images, photos, tags, variants


def presented(tx: sa.Connection, rows: Collection[images.Image]) -> list[Image]:
    """Turns rows into results, each with its tags, its variants and what the photo says of itself."""
    ids = [row.id for row in rows]
    tags_of, facts_of = tags.of_images(tx, ids), photos.facts_of(tx, ids)
    variants_of = variants.of_images(tx, ids)
    return [
        Image(
            **vars(row) | {"metadata": row.metadata or {}},
            date=row.dated_at,
            date_source=row.date_source,
            turned=row.turn != 1,
            thumbnail=thumbnail_path(row.id, row.version),
            tags=tags_of[row.id],
            photo=Photo.model_validate(facts_of[row.id]),
            variants=variants_of.get(row.id, []),
        )
        for row in rows
    ]


def read_image(tx: sa.Connection, image_id: int) -> Image:
    return presented(tx, [image_with_id(tx, image_id)])[0]
