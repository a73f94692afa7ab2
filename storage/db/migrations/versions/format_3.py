"""Mends what format 2 stored wrongly, or marks it to be read again. The steps are in `../format_3/`."""

from likewise.storage.db.migrations.format_3 import (
    aspects,
    copies,
    feedback,
    folders,
    hierarchies,
    lenses,
    partners,
    photos,
    regions,
    shop,
    sources,
    uploads,
)

revision = "3"
down_revision = "2"


def upgrade() -> None:
    shop.upgrade()
    copies.upgrade()
    folders.upgrade()
    photos.upgrade()
    feedback.upgrade()
    lenses.upgrade()
    aspects.upgrade()
    partners.upgrade()
    uploads.upgrade()
    hierarchies.upgrade()
    regions.upgrade()
    sources.upgrade()
