"""Describes the library's images from a table: a plain one row by row, and a shop's product by product."""

import io
from array import array
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import BinaryIO
from urllib.parse import unquote

import numpy as np

from likewise.app.common import limits
from likewise.app.common.csv_files import Table
from likewise.app.images.catalogue import FILE, OWN_ID, Catalogue, TableSummary, content_of
from likewise.app.images.matching import PathIndex, is_address
from likewise.app.shop.feeds.addresses import pictures_in, without_password
from likewise.app.shop.feeds.compression import unpacked
from likewise.app.shop.feeds.feed import Feed, Mention, Problem, read_feed
from likewise.app.shop.feeds.fields import FieldWriter
from likewise.app.shop.feeds.layouts import Layout, open_feed
from likewise.storage.db.base import Database, chunks


@dataclass(frozen=True)
class Tables:
    database: Database
    catalogue: Catalogue

    def import_table(
        self, file: BinaryIO, encoding: str | None, columns: Sequence[str] = (), decimal: str | None = None
    ) -> TableSummary:
        """Sets fields, and adds or fetches no picture."""
        content = unpacked(content_of(file), limits.CATALOGUE_BYTES)
        layout, table = open_feed(content, encoding, columns)
        if type(layout) is Layout and not (columns or decimal or _has_variants(table)):
            return self.catalogue.import_table(io.BytesIO(content), encoding)
        with read_feed(*open_feed(content, encoding, columns), decimal, with_unpublished=True) as feed:
            image_ids, unknown = find_by_name(self.database, feed.mentions())
            feed.settle(image_ids)
            writer = FieldWriter(self.database, feed.keys, set(image_ids.values()).__contains__)
            writer.write(feed.entries())
            return _summary(feed, unknown, writer)


def find_by_name(database: Database, mentions: Sequence[Mention]) -> tuple[dict[str, int], list[Problem]]:
    """Finds pictures among the library's images, and says of the others why not."""
    image_ids, problems = {}, []
    with database.reading() as tx, closing(PathIndex(tx)) as index:
        for some in chunks(mentions):
            plain = {
                picture: unquote(picture.partition("?")[0]) for picture, *_ in some if not is_address(picture)
            }
            found = index.find(tx, {*(mention.picture for mention in some), *plain.values()})
            for picture, line, _ in some:
                if isinstance(outcome := found[picture], int):
                    image_ids[picture] = outcome
                elif picture in plain and isinstance(image_id := found[plain[picture]], int):
                    image_ids[picture] = image_id
                else:
                    problems.append(Problem(line, f"{without_password(picture)[:300]!r} {outcome}"))
    return image_ids, problems


def _summary(feed: Feed, unknown: Sequence[Problem], writer: FieldWriter) -> TableSummary:
    summary = TableSummary(len(writer.seen), len({problem.line for problem in unknown}) + feed.skipped)
    for problem in sorted({*feed.problems, *unknown, *writer.problems}):
        summary.report(str(problem))
    return summary


def _has_variants(table: Table) -> bool:
    """Tells whether a product has a row without a picture, several in a cell, or several rows on one."""
    if FILE not in table.columns:
        return False
    digests = array("q")
    for row in table.rows:
        picture, owner = row.text(FILE), row.text("group") or row.text(OWN_ID) or row.text("sku")
        if len(pictures_in(picture)) > 1 or (row.text("group") and not picture and not row.is_cut):
            return True
        if picture and owner:
            digests.extend((hash((picture, row.text("group"))), hash(tuple(row.cells.values()))))
    pictures = np.unique(np.frombuffer(digests, np.int64).reshape(-1, 2), axis=0)[:, 0]
    return len(np.unique(pictures)) < len(pictures)
