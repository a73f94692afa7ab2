"""Turns a position in a sorted list into a page's `next_cursor`, and back."""

import base64
from collections.abc import Sequence
from typing import TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

from likewise.app.common.errors import InvalidRequest

Position = TypeVar("Position")


def cursor_after(positions: Sequence[object], limit: int) -> str | None:
    """Takes the positions of a page's items, and of one more unless it is the last page."""
    return base64.urlsafe_b64encode(to_json(positions[limit - 1])).decode() if positions[limit:] else None


def position_in(cursor: str | None, kind: TypeAdapter[Position]) -> Position | None:
    try:
        return kind.validate_json(base64.urlsafe_b64decode(cursor)) if cursor else None
    except ValueError:
        raise InvalidRequest("The cursor is not a `next_cursor` of this list in this order.") from None
