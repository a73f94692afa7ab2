"""Mends what format 2 stored wrongly, or marks it to be read again. The steps are in `../format_3/`."""

from likewise.storage.db.migrations.format_3 import (
    caches,
    copies,
    feedback,
    folders,
    labels,
    lenses,
    photos,
    shop,
    vectors,
)

revision = "3"
down_revision = "2"


def upgrade() -> None:
    shop.upgrade()
    copies.upgrade()
    folders.upgrade()
    photos.upgrade()
    caches.upgrade()
    feedback.upgrade()
    labels.upgrade()
    vectors.upgrade()
    lenses.upgrade()
