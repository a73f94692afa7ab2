"""Makes the library match a feed: its pictures, its fields, and which products are among the results."""

from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from likewise.app.errors import Conflict, NotFound, TooLarge
from likewise.app.feeds import fetching
from likewise.app.feeds.feed import Feed, Mention, Problem, read_feed
from likewise.app.feeds.fetching import Fetched, Fetcher, Unfetchable
from likewise.app.feeds.fields import FieldWriter
from likewise.app.feeds.layouts import open_feed
from likewise.app.feeds.tables import find_by_name
from likewise.app.images.matching import is_address, path_in
from likewise.app.ingest.folders.sync import Counting
from likewise.app.ingest.uploads import Upload, Uploads
from likewise.app.text import counted
from likewise.features.errors import UndecodableImage
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import feeds, images
from likewise.storage.records.feeds import Source

RECHECKS = 2_000  # Asking for all of a large shop's pictures would take longer than the rest of a sync.
_BATCH = 64


@dataclass(frozen=True)
class SyncOptions:
    name: str = "default"
    columns: Sequence[str] = ()
    pictures: str | None = None
    rewrites: Sequence[str] = ()
    encoding: str | None = None
    decimal: str | None = None
    is_dry_run: bool = False
    allows_drop: bool = False
    rechecks_all: bool = False


@dataclass
class SyncSummary:
    """All but `products` and `unpublished` count pictures. A dry run counts those that it would download."""

    layout: str
    products: int
    unpublished: int
    downloaded: int = 0
    added: int = 0
    replaced: int = 0
    updated: int = 0
    unchanged: int = 0
    dropped: int = 0
    returned: int = 0
    problems: list[str] = field(default_factory=list)


class _Wanted(NamedTuple):
    mention: Mention
    address: str


@dataclass(frozen=True)
class FeedSync:
    database: Database
    uploads: Uploads

    def run(self, source: str, options: SyncOptions, progress: Counting) -> SyncSummary:
        """Syncs with the feed in a file or at an address. What is done stays done if it is interrupted."""
        beside = (
            source.partition("?")[0].rpartition("/")[0] if is_address(source) else str(Path(source).parent)
        )
        with ExitStack() as stack:
            fetcher = stack.enter_context(closing(Fetcher(options.pictures or beside, options.rewrites)))
            layout, table = open_feed(fetcher.feed(source), options.encoding, options.columns)
            feed = stack.enter_context(read_feed(layout, table, options.decimal))
            summary = SyncSummary(layout.title, len(feed.products), feed.unpublished)
            _Run(self.database, self.uploads, fetcher, feed, options, summary).run(progress)
            return summary


class _Run:
    def __init__(
        self,
        database: Database,
        uploads: Uploads,
        fetcher: Fetcher,
        feed: Feed,
        options: SyncOptions,
        summary: SyncSummary,
    ) -> None:
        self._database, self._uploads, self._fetcher = database, uploads, fetcher
        self._feed, self._options, self._summary = feed, options, summary
        with database.reading() as tx:
            self._sources, self._before = feeds.sources(tx), feeds.members(tx, options.name)
            keys = feed.keys | feeds.keys_of(tx, options.name)
        self._uses = Counter[int]()  # how many of the feed's pictures each image is
        self._writer = FieldWriter(
            database, keys, self._is_ours, options.name, dict(self._before), options.is_dry_run
        )
        self._predecessors: dict[tuple[str, str], str] = {}
        self._added: set[int] = set()
        self._pictured: set[str] = set()  # products

    def run(self, progress: Counting) -> None:
        self._refuse_a_great_drop()
        new, rechecked = self._sort_pictures()
        if self._options.is_dry_run:
            self._summary.downloaded = len(new)
            self._pictured.update(one.mention.product for one in new)
        else:
            with self._database.writing() as tx:
                feeds.put_keys(tx, self._options.name, self._writer.keys)
            self._fetch([*new, *rechecked], progress)
        self._writer.write(self._feed.entries())
        # A product keeps its old pictures while none of its new ones can be had.
        waiting, seen = self._feed.products - self._pictured, self._writer.seen
        gone = [
            i for i, was in self._before.items() if not (was.dropped or i in seen or was.product in waiting)
        ]
        if not self._options.is_dry_run:
            with self._database.writing() as tx:
                feeds.drop(tx, gone)
                feeds.put_keys(tx, self._options.name, self._feed.keys)
        self._sum_up(len(gone))

    def _is_ours(self, image_id: int) -> bool:
        return image_id in self._before or self._uses[image_id] > 0

    def _refuse_a_great_drop(self) -> None:
        present = {member.product for member in self._before.values() if not member.dropped}
        lost = len(present - self._feed.products)
        if 2 * lost > len(present) and not self._options.allows_drop:
            raise Conflict(
                f"The feed would drop {lost:,} of {counted(len(present), 'product')}, so nothing was "
                "changed. If that is right, add --allow-drop. If it is a second feed, give it a --feed-name."
            )

    def _sort_pictures(self) -> tuple[list[_Wanted], list[_Wanted]]:
        """Settles the pictures that the library has. Returns the others, and those to ask for again."""
        new, by_name, known, settled = [], [], {}, list[tuple[Mention, int]]()
        for mention in self._feed.mentions():
            if (address := self._fetcher.locate(mention.picture)) is None:
                by_name.append(mention)
            elif source := self._sources.get(address):
                settled.append((mention, source.image_id))
                known[address] = _Wanted(mention, address)
            else:
                new.append(_Wanted(mention, address))
        if by_name:
            found, problems = find_by_name(self._database, by_name)
            settled += [(mention, found[mention.picture]) for mention in by_name if mention.picture in found]
            self._feed.problems += problems
        self._settle(settled)
        # Shops mark a new version of a picture in its query, as in `?v=2`.
        for address, source in self._sources.items() if new else ():
            if address not in known and (member := self._before.get(source.image_id)):
                self._predecessors[member.product, address.partition("?")[0]] = address
        every = self._options.rechecks_all
        askable = [a for a, s in self._sources.items() if a in known and (every or s.etag or s.modified)]
        files = [a for a in askable if not is_address(a) and (every or self._has_changed(a))]
        addresses = list(filter(is_address, askable))[: None if every else RECHECKS]
        return new, [known[address] for address in (*files, *addresses)]

    def _has_changed(self, path: str) -> bool:
        with suppress(OSError):
            return fetching.stamp_of(path) != self._sources[path].etag
        return True

    def _settle(self, settled: Sequence[tuple[Mention, int]]) -> None:
        self._feed.settle({mention.picture: image_id for mention, image_id in settled})
        self._uses.update(image_id for _, image_id in settled)
        self._pictured.update(mention.product for mention, _ in settled)

    def _fetch(self, wanted: Sequence[_Wanted], progress: Counting) -> None:
        """Takes the pictures batch by batch, each while the next is being downloaded."""
        pool = ThreadPoolExecutor(fetching.AT_ONCE, thread_name_prefix="fetch")
        under_way, done = deque[list[tuple[_Wanted, Future[Fetched | None]]]](), 0
        try:
            for some in (*chunks(wanted, _BATCH), ()):
                asked = ((one, self._sources.get(one.address)) for one in some)
                under_way.append(
                    [(one, pool.submit(self._fetcher.picture, one.address, was)) for one, was in asked]
                )
                if len(under_way) > 1:
                    self._take(under_way[0])
                    progress(done := done + len(under_way.popleft()), len(wanted))
        finally:
            pool.shutdown(cancel_futures=True)
            for _, download in chain(*under_way):
                if not download.cancelled() and not download.exception() and (fetched := download.result()):
                    fetched.file.close()

    def _take(self, batch: Sequence[tuple[_Wanted, Future[Fetched | None]]]) -> None:
        """Stores a batch's pictures with their fields, and then the addresses that a sync resumes by."""
        arrived, checked = [], {}
        with ExitStack() as files:
            for one, download in batch:
                fetched = None
                try:
                    fetched = download.result()
                except Unfetchable as cause:
                    self._report(one, f"{cause}.")
                if fetched:
                    files.enter_context(fetched.file)
                    arrived.append((one, fetched))
                elif was := self._sources.get(one.address):
                    checked[one.address] = was
            self._summary.downloaded += len(arrived)
            stored = self._store(arrived)
        for one, fetched, image_id in stored:
            checked[one.address] = Source(image_id, fetched.etag, fetched.modified)
            if was := self._sources.get(one.address):
                self._uses[was.image_id] -= 1
        self._settle([(one.mention, image_id) for one, _, image_id in stored])
        self._writer.write(self._feed.entries([image_id for *_, image_id in stored]))
        with self._database.writing() as tx:
            gone = set(images.unknown(tx, (source.image_id for source in checked.values())))
            feeds.put_sources(tx, {a: source for a, source in checked.items() if source.image_id not in gone})

    def _store(self, arrived: Sequence[tuple[_Wanted, Fetched]]) -> list[tuple[_Wanted, Fetched, int]]:
        with self._database.reading() as tx:
            known = images.ids_by_hash(tx, (fetched.sha256 for _, fetched in arrived))
        stored, new, kept = [], [], set(known.values())
        for one, fetched in arrived:
            upload = Upload(_name_of(one.address), fetched.file)
            try:
                upload.size()
                image_id = known.get(fetched.sha256) or self._replaced(one, upload, kept)
            except (UndecodableImage, TooLarge) as cause:
                self._report(one, f"is refused: {str(cause).rstrip('.')}.")
            else:
                stored.append((one, fetched, image_id)) if image_id else new.append((one, fetched, upload))
        outcomes = self._uploads.add([upload for *_, upload in new]) if new else []
        for (one, fetched, _), outcome in zip(new, outcomes, strict=True):
            if outcome.id is None:
                self._report(one, f"is refused. {outcome.error}")
            else:
                stored.append((one, fetched, outcome.id))
                self._added.add(outcome.id)
        return stored

    def _replaced(self, one: _Wanted, upload: Upload, kept: set[int]) -> int | None:
        """Gives the image that this picture is a new version of its content, so that it keeps its marks."""
        is_known = one.address in self._sources
        stem = one.mention.product, one.address.partition("?")[0]
        if not (address := one.address if is_known else self._predecessors.pop(stem, None)):
            return None
        image_id = self._sources[address].image_id
        if self._uses[image_id] > is_known or image_id in kept:  # Another picture of the feed is still that.
            return None
        try:
            self._uploads.replace(image_id, upload)
        except (Conflict, NotFound):
            return None
        kept.add(image_id)
        with self._database.writing() as tx:
            feeds.forget_sources_of(tx, image_id)
        self._summary.replaced += 1
        return image_id

    def _report(self, one: _Wanted, cause: str) -> None:
        self._feed.problems.append(Problem(one.mention.line, f"{one.mention.picture[:300]!r} {cause}"))

    def _sum_up(self, dropped: int) -> None:
        summary, writer = self._summary, self._writer
        returned = {i for i in writer.seen if i in self._before and self._before[i].dropped}
        summary.added, summary.dropped, summary.returned = len(self._added), dropped, len(returned)
        summary.updated = len(writer.changed - self._added - returned)
        summary.unchanged = len(writer.seen - writer.changed)
        summary.problems = list(map(str, sorted({*self._feed.problems, *writer.problems})))


def _name_of(address: str) -> str:
    return path_in(address).rpartition("/")[2] if is_address(address) else Path(address).name
