"""Finds and counts texts whatever their case, with the same answer from both databases.

Neither folds case beyond ASCII alike, so the spellings are looked up, and a filter then asks for those.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.containment import cased_characters
from likewise.storage.db.tables import hierarchies, photo_facts, tags

COLUMNS: Mapping[str, sa.Column[str]] = {
    "tag": tags.c.tag,
    "hierarchy": hierarchies.c.path,
    "camera": photo_facts.c.camera,
    "lens": photo_facts.c.lens,
}
_MOST_LOOKED_UP = 100  # For more texts, one pass over all values is quicker.
_LONGEST_FOLDING = 3
_LAST_CHARACTER = "\U0010ffff"


def stored(tx: sa.Connection, column: sa.Column[str], texts: Collection[str]) -> list[str]:
    """Lists the column's values that differ from one of the texts in case at most."""
    wanted = {text.casefold() for text in texts}
    is_indexed = any(index.columns[0] is column for index in column.table.indexes)
    if is_indexed and len(wanted) <= _MOST_LOOKED_UP:
        values = {value for text in wanted for value in _candidates(tx, column, text)}
    else:
        values = set(tx.scalars(sa.select(column).where(column.is_not(None)).distinct()))
    return sorted(value for value in values if value.casefold() in wanted)


def _candidates(tx: sa.Connection, column: sa.Column[str], folded: str) -> Iterator[str]:
    """Descends the index one character at a time, for as long as several values begin alike."""
    within = (column >= sa.bindparam("start")) & (column <= sa.bindparam("end"))
    ends = sa.select(
        *(sa.select(f(column)).where(within).scalar_subquery() for f in (sa.func.min, sa.func.max))
    )
    starts = [""]
    while starts:
        start = starts.pop()
        first, last = tx.execute(ends, {"start": start, "end": start + _LAST_CHARACTER}).one()
        if first is not None:
            yield first
        if first != last and (rest := folded[len(start.casefold()) :]):
            heads = {rest[:size] for size in range(1, _LONGEST_FOLDING + 1)}
            following = {rest[0]}.union(*(cased_characters().get(head, "") for head in heads))
            starts += [start + character for character in following]


def counts(tx: sa.Connection, column: sa.Column[str], *among: sa.ColumnElement[bool]) -> dict[str, int]:
    """Counts the images that a filter by each value finds, which are those of all its spellings."""
    select = sa.select(column, sa.func.count()).where(column.is_not(None), *among).group_by(column)
    found = {row[0]: row[1] for row in tx.execute(select)}
    alike = defaultdict[str, list[str]](list)
    for value in found:
        alike[value.casefold()].append(value)
    images = defaultdict[str, set[int]](set)  # One may have several spellings.
    for some in chunks([value for values in alike.values() if len(values) > 1 for value in values]):
        for image_id, value in tx.execute(
            sa.select(column.table.c.image_id, column).where(column.in_(some), *among)
        ):
            images[value.casefold()].add(image_id)
    return found | {value: len(ids) for folded, ids in images.items() for value in alike[folded]}
