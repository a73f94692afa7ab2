"""Gives images the fields that a feed has for them."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.shop.feeds.feed import Entry, Problem
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import Database
from likewise.storage.records import catalogue, feeds, price_changes, variants
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.feeds import Member

_AT_ONCE = 500


@dataclass
class FieldWriter:
    """Writes in short transactions, and only what differs. Metadata beyond the feed's `keys` stays."""

    database: Database
    keys: Collection[str]
    may_yield_id: Callable[[int], bool]  # whether another image may take this one's external id
    feed_name: str | None = None  # that the images then belong to
    members: dict[int, Member] = field(default_factory=dict)  # of that feed
    is_dry_run: bool = False
    seen: set[int] = field(default_factory=set)
    changed: set[int] = field(default_factory=set)
    problems: set[Problem] = field(default_factory=set)

    def write(self, entries: Iterable[Entry]) -> None:
        remaining = iter(entries)
        while some := list(islice(remaining, _AT_ONCE)):
            with self.database.reading() as tx:
                present = catalogue.fields_of(tx, (entry.image_id for entry in some))
                due = [e for e in some if e.image_id in present and self._is_due(tx, e, present[e.image_id])]
            self.seen.update(present)
            self.changed.update(entry.image_id for entry in due)
            if due and not self.is_dry_run:
                with self.database.writing() as tx:
                    self._store(tx, due)

    def _is_due(self, tx: sa.Connection, entry: Entry, present: CatalogueFields) -> bool:
        if self.members.get(entry.image_id) != _member(entry):
            return True
        wanted = self._fields(entry, present)
        if wanted["external_id"] != present["external_id"] and self._holders(tx, [entry])[1]:
            wanted["external_id"] = present["external_id"]
        return wanted != present

    def _store(self, tx: sa.Connection, entries: Sequence[Entry]) -> None:
        # Read again, since others may have written meanwhile.
        present = catalogue.fields_of(tx, (entry.image_id for entry in entries))
        entries = [entry for entry in entries if entry.image_id in present]
        (yielding, refused), earlier = self._holders(tx, entries), variants.aliases_of(tx, present)
        described = {}
        for entry in entries:
            own = present[entry.image_id]
            if entry.image_id in yielding or own["external_id"] in earlier[entry.image_id]:
                own["external_id"] = None
            described[entry.image_id] = self._fields(entry, own)
            if entry.image_id in refused:
                described[entry.image_id]["external_id"] = own["external_id"]
        if yielding:
            catalogue.move_external_ids(tx, dict.fromkeys(yielding))
        variants.put(tx, {entry.image_id: entry.variants for entry in entries})
        price_changes.put(tx, {entry.image_id: entry.changes for entry in entries})
        variants.put_aliases(tx, {entry.image_id: entry.names for entry in entries})
        catalogue.put_many(tx, described)
        if self.feed_name:
            feeds.put_members(tx, self.feed_name, joined := {e.image_id: _member(e) for e in entries})
            self.members |= joined

    def _holders(self, tx: sa.Connection, entries: Sequence[Entry]) -> tuple[set[int], set[int]]:
        """Finds the images that must give up their external id, and those that cannot have theirs."""
        wanting = {entry.names[0]: entry for entry in entries if entry.names}
        yielding, refused = set(), set()
        for name, holder in catalogue.ids_by_external_id(tx, wanting).items():
            if holder == (entry := wanting[name]).image_id:
                continue
            if self.may_yield_id(holder):
                yielding.add(holder)
            else:
                refused.add(entry.image_id)
                self.problems.add(
                    Problem(entry.line, f"image {holder} has the external id {name!r} already.")
                )
        return yielding, refused

    def _fields(self, entry: Entry, present: CatalogueFields) -> CatalogueFields:
        kept = {key: value for key, value in present["metadata"].items() if key not in self.keys}
        said = dict(entry.metadata)
        while said and _size(kept | said) > limits.METADATA_BYTES:
            largest = max(said, key=lambda key: _size({key: said[key]}))
            if said[largest] and any(largest in own for own in entry.variants):
                said[largest] = []  # Each variant still has its own value.
                continue
            del said[largest]
            cause = (
                f"`{largest}` is left out, as an image's metadata may take {limits.METADATA_BYTES:,} bytes."
            )
            self.problems.add(Problem(entry.line, cause))
        return CatalogueFields(
            external_id=entry.names[0] if entry.names else present["external_id"],
            group=entry.group or present["group"],
            metadata=kept | said,
        )


def _size(metadata: Mapping[str, Any]) -> int:
    return len(json.dumps(metadata, ensure_ascii=False).encode())


def _member(entry: Entry) -> Member:
    stored = json.dumps([entry.names, entry.variants, entry.changes], default=str)
    return Member(entry.product, content_hash(stored.encode())[:32], False)
