"""Names a search by what it asks with, so that it is recognised when a file brings it back."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import sqlalchemy as sa

from likewise.app.common.descriptors import descriptors_named
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.records import descriptors, feedback, queries, revisions
from likewise.storage.records.clicks import ClickRecord
from likewise.storage.records.feedback import Feedback
from likewise.storage.records.queries import NO_WORDS, Edges, Words
from likewise.storage.records.vectors import EXAMPLE_VECTORS

MARKS, CLICKS, PAIRS, LABELS = "marks:", "clicks:", "pairs:", "labels:"
"""Each begins the subject of a decision. A query follows, a record's name, a lower id or a source."""
IMPORTED = "import-"
"""Begins the key of an imported click record. The rest is the record's name."""
CLICK_NAME = r"^[0-9a-f]{12,32}-[0-9]{1,18}$"


class Outside(NamedTuple):
    """An example from outside the library, with the vectors that its picture, if it has one, cannot give."""

    picture: bytes | None
    vectors: Mapping[str, Vectors]  # by descriptor name

    @property
    def digest(self) -> str:
        # Adding zero makes its two signs one, as storing may.
        rows = (name.encode() + (row + 0).tobytes() for name, row in sorted(self.vectors.items()))
        return content_hash(self.picture or b"".join(rows))


class Search(NamedTuple):
    inside: Sequence[int] = ()  # library images
    outside: Sequence[Outside] = ()
    words: Words = NO_WORDS
    boxes: Sequence[Edges] = ()  # of a thing inside pictures: one for each library image, and then each other

    @classmethod
    def of(cls, tx: sa.Connection, image_id: int | None, query_id: int | None) -> Self | None:
        """Reads the query of some feedback. One whose examples were all deleted is None."""
        if query_id is None:
            return cls([image_id]) if image_id else None
        if (query := queries.by_ids(tx, [query_id]).get(query_id)) is None:
            return None
        outside = [_outside(tx, part.id) for part in query.examples if not part.image_id]
        boxes = [part.box for part in sorted(query.examples, key=lambda part: not part.image_id) if part.box]
        return cls(query.image_ids, outside, query.words, boxes)

    @property
    def rest(self) -> str:
        """Digests the words, outside examples and boxes, alike in every library. Empty without any."""
        if not (self.outside or self.boxes or any(self.words)):
            return ""
        parts = [self.words, sorted({one.digest for one in self.outside}), *sorted(set(self.boxes))]
        return content_hash(json.dumps(parts).encode())

    @property
    def subject(self) -> str:
        return marks_subject(self.inside, self.rest)


def judgements_of(tx: sa.Connection, lens_id: int) -> list[tuple[Search, Feedback]]:
    """Lists a lens's judgements, oldest first, without those whose examples were all deleted."""
    judged = feedback.newest_first(tx, lens_id)[::-1]
    return [(search, entry) for entry in judged if (search := Search.of(tx, *entry.query))]


def by_subject(judged: Iterable[tuple[Search, Feedback]]) -> defaultdict[str, list[Feedback]]:
    found = defaultdict[str, list[Feedback]](list)
    for search, judgement in judged:
        found[search.subject].append(judgement)
    return found


def marks_subject(inside: Iterable[int], rest: str) -> str:
    return f"{MARKS}{' '.join(map(str, sorted(set(inside))))}:{rest}"


def parts_of(subject: str) -> tuple[list[int], str]:
    """Undoes `marks_subject`."""
    _, inside, rest = subject.split(":")
    return list(map(int, inside.split())), rest


def origin_of(tx: sa.Connection) -> str:
    """Gives what begins the names of the click records that this library made."""
    return content_hash(revisions.state(tx).library_id.encode())[:12]


def click_name(record: ClickRecord, origin: str) -> str:
    """Gives the name that a click record keeps through any number of exports and imports."""
    name = (record.key or "").removeprefix(IMPORTED)
    return name if name != record.key and re.fullmatch(CLICK_NAME, name) else f"{origin}-{record.id}"


def _outside(tx: sa.Connection, example_id: int) -> Outside:
    picture = queries.picture(tx, example_id)
    picture = None if picture is None or picture.startswith(queries.NO_PICTURE) else picture
    own = descriptors.every(tx)
    names = [name for name in own if not own[name].preprocessing] if picture else [*DESCRIPTORS, *own]
    held, vectors = EXAMPLE_VECTORS.fingerprints(tx, example_id) if names else set(), {}
    for name, one in descriptors_named(tx, names).items():
        if one.fingerprint in held:
            loaded = EXAMPLE_VECTORS.load(tx, [example_id], {one.fingerprint: one.size})[1]
            vectors[name] = loaded[one.fingerprint][0]
    return Outside(picture, vectors)
