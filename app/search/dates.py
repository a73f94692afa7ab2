"""Orders a search's results by date."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from likewise.app.search.schemas import SearchBody
from likewise.storage.records import images


def by_date(
    tx: sa.Connection, ids: Sequence[int], body: SearchBody, left_out: Collection[int]
) -> dict[int, str]:
    """Picks the body's page of `ids`, which are nearest first, with their dates. Ties keep their order."""
    found = images.by_ids(tx, set(ids).difference(left_out))
    present = (found[image_id] for image_id in ids if image_id in found)
    page = sorted(present, key=lambda image: image.dated_at, reverse=body.order == "desc")[: body.k]
    return {image.id: image.dated_at.isoformat() for image in page}
