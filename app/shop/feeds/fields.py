"""Gives images the fields that a feed has for them."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.shop.feeds.feed import Entry, Feed
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import catalogue, feeds, variants
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.feeds import Member

_AT_ONCE = 500


@dataclass
class FieldWriter:
    """Writes in short transactions, and only what differs. Metadata beyond the `keys` stays."""

    database: Database
    feed: Feed
    keys: Collection[str]
    feed_name: str | None = None  # that the images then belong to
    members: dict[int, Member] = field(default_factory=dict)  # of that feed
    is_dry_run: bool = False
    seen: set[int] = field(default_factory=set)
    changed: set[int] = field(default_factory=set)

    def write(self, among: Iterable[int] | None = None) -> None:
        """Describes these images, or else all that show something of the feed."""
        ids = {*self.feed.image_ids.values(), *self.feed.stand_ins} if among is None else set(among)
        for some in chunks(sorted(ids), _AT_ONCE):
            with self.database.reading() as tx:
                present = catalogue.fields_of(tx, some)
                entries = {image_id: self.feed.entry(image_id) for image_id in sorted(present)}
                due = {i: entry for i, entry in entries.items() if self._is_due(tx, i, entry, present[i])}
            self.seen.update(present)
            self.changed.update(due)
            if due and not self.is_dry_run:
                with self.database.writing() as tx:
                    self._store(tx, due)

    def _is_due(self, tx: sa.Connection, image_id: int, entry: Entry, present: CatalogueFields) -> bool:
        if self.members.get(image_id) != _member(entry):
            return True
        wanted = self._fields(entry, present)
        if wanted["external_id"] != present["external_id"] and self._holders(tx, {image_id: entry})[1]:
            wanted["external_id"] = present["external_id"]
        return wanted != present

    def _store(self, tx: sa.Connection, due: Mapping[int, Entry]) -> None:
        present = catalogue.fields_of(tx, due)  # again, since others may have written meanwhile
        entries = {image_id: entry for image_id, entry in due.items() if image_id in present}
        (yielding, refused), earlier = self._holders(tx, entries), variants.aliases_of(tx, present)
        described = {}
        for image_id, own in present.items():
            if image_id in yielding or own["external_id"] in earlier[image_id]:
                own["external_id"] = None
            described[image_id] = self._fields(entries[image_id], own)
            if image_id in refused:
                described[image_id]["external_id"] = own["external_id"]
        if yielding:
            catalogue.move_external_ids(tx, dict.fromkeys(yielding))
        variants.put(tx, {i: entry.variants for i, entry in entries.items()})
        variants.put_aliases(tx, {i: entry.names for i, entry in entries.items()})
        feeds.put_price_changes(tx, {i: entry.changes for i, entry in entries.items()})
        catalogue.put_many(tx, described)
        if self.feed_name:
            feeds.put_members(tx, self.feed_name, joined := {i: _member(e) for i, e in entries.items()})
            self.members |= joined

    def _holders(self, tx: sa.Connection, entries: Mapping[int, Entry]) -> tuple[set[int], set[int]]:
        """Finds the feed's images that must give up their external id, and those that cannot have theirs."""
        wanting = {entry.names[0]: image_id for image_id, entry in entries.items() if entry.names}
        yielding, refused = set(), set()
        for name, holder in catalogue.ids_by_external_id(tx, wanting).items():
            if holder not in self.members and not self.feed.pictures_of[holder]:
                refused.add(wanting[name])
                cause = f"image {holder} has the external id {name!r} already."
                self.feed.note(entries[wanting[name]].first.line, cause)
            elif holder != wanting[name]:
                yielding.add(holder)
        return yielding, refused

    def _fields(self, entry: Entry, present: CatalogueFields) -> CatalogueFields:
        kept = {key: value for key, value in present["metadata"].items() if key not in self.keys}
        said, most = dict(entry.metadata), limits.METADATA_BYTES
        while said and kept | said != present["metadata"] and _size(kept | said) > most:
            largest = max(said, key=lambda key: _size({key: said[key]}))
            if said[largest] and any(largest in own for own in entry.variants):
                said[largest] = []  # Each variant still has its own value.
            else:
                del said[largest]
                cause = f"`{largest}` is left out, as an image's metadata may take {most:,} bytes."
                self.feed.note(entry.first.line, cause)
        return CatalogueFields(
            external_id=entry.names[0] if entry.names else present["external_id"],
            group=entry.first.group or present["group"],
            metadata=kept | said,
        )


def _size(metadata: Mapping[str, Any]) -> int:
    return len(json.dumps(metadata, ensure_ascii=False).encode())


def _member(entry: Entry) -> Member:
    stored = json.dumps([entry.names, entry.variants, entry.changes])
    return Member(entry.first.product, content_hash(stored.encode())[:32], False)
