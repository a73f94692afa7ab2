"""Says where in its video or document an image is."""

from typing import Any

from likewise.app.common.schemas import Box
from likewise.storage.records.images import Brief, Image
from likewise.storage.records.trash import Trashed


def source_of(image: Image | Brief | Trashed) -> dict[str, Any] | None:
    """Gives the fields of an image's `source`, or None for a plain picture."""
    if (within := image.within) is None:
        return None
    source = {"id": image.source_id, "name": image.name, **within}
    if "page" in within:
        source["box"] = dict(zip(Box.model_fields, within["box"], strict=True)) if "box" in within else None
    return source
