"""Says what a set is of, for the heading of its contact sheet and the name of its file."""

from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.common.text import clean
from likewise.app.images.schemas import SetQuery
from likewise.app.images.selection import ids_of
from likewise.storage.records import images, queries


@dataclass(frozen=True)
class Subject:
    title: str | None
    words: str | None = None  # the query
    image_ids: tuple[int, ...] = ()  # its examples in the library
    query_ids: tuple[str, ...] = ()  # the stored queries that may hold pictures from outside


def subject_of(tx: sa.Connection, title: str | None, query: SetQuery | None) -> Subject:
    """Passes over any part of the query that is gone: a result outlasts its examples."""
    if query is None:
        return Subject(title)
    stored = [kept for public_id in query.query_ids if (kept := queries.by_public_id(tx, public_id, ()))]
    ids = [*ids_of(tx, query.image_ids, if_known=True), *(i for one in stored for i in one.image_ids)]
    found = images.briefs(tx, ids)
    ids = [image_id for image_id in dict.fromkeys(ids) if image_id in found]
    said = [queries.Words(query.text, query.but, query.without), *(one.words for one in stored)]
    text, but, without = (next(filter(None, each), None) for each in zip(*said, strict=True))
    colour = next((one.colour for one in stored if one.colour), None)
    first = found[ids[0]].name.rsplit(".", 1)[0] if ids else None
    others = len(ids) + sum(len(one.outside_ids) for one in stored) - 1
    like = f"Like {first} and {others} more" if others else f"Like {first}"
    outside = f"Like {others + 1} pictures" if others > 0 else "Like a picture"
    head = text or (f"Colour {colour}" if colour else like if first else outside)
    words = clean(", ".join(filter(None, (head, but and f"but {but}", without and f"without {without}"))))
    has_words = text or but or without
    return Subject(title or words, words if has_words else None, tuple(ids), tuple(query.query_ids))
