"""Makes the library match a feed: its pictures, its fields, and which products are among the results."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from likewise.app.common.errors import Conflict, NotFound, TooLarge
from likewise.app.common.text import counted
from likewise.app.images.matching import is_address, path_in
from likewise.app.ingest.folders.sync import Counting
from likewise.app.ingest.uploads import Upload, Uploads
from likewise.app.shop.feeds import fetching
from likewise.app.shop.feeds.addresses import without_password
from likewise.app.shop.feeds.endings import Ending
from likewise.app.shop.feeds.feed import NO_PICTURE, Feed, Mention, Problem, read_feed
from likewise.app.shop.feeds.fetching import Fetched, Fetcher, Unfetchable
from likewise.app.shop.feeds.fields import FieldWriter
from likewise.app.shop.feeds.layouts import open_feed
from likewise.app.shop.feeds.looks import Looks
from likewise.app.shop.feeds.old_pictures import OldPictures
from likewise.app.shop.feeds.placeholders import Placeholders, named_for_most, shown_for_most
from likewise.app.shop.feeds.tables import find_by_name
from likewise.features.errors import UndecodableImage
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import feeds, images, variants
from likewise.storage.records.feeds import Memory, Source

RECHECKS = 2_000  # Asking for all of a large shop's pictures would take longer than the rest of a sync.
_BATCH = 64
_HELD_BYTES = 1_000_000_000  # of downloads that wait in the temporary folder to be compared
_IF_RIGHT = "If it is right, sync once with --force."
_PLACEHOLDER = f"is taken for a placeholder, since it would replace several different pictures. {_IF_RIGHT}"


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
    is_forced: bool = False  # Nothing is taken for a failure.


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
    is_complete: bool = True  # The library has all that the feed can give.


class _Wanted(NamedTuple):
    mention: Mention
    address: str


_Arrivals = Sequence[tuple[_Wanted, Fetched | None]]
"""None stands for a picture that is unchanged, or cannot be had."""


@dataclass(frozen=True)
class FeedSync:
    database: Database
    uploads: Uploads

    def run(self, source: str, options: SyncOptions, progress: Counting) -> SyncSummary:
        """Syncs with the feed in a file or at an address. What is done stays done if it is interrupted."""
        with ExitStack() as stack:
            fetcher = stack.enter_context(closing(Fetcher(source, options.pictures, options.rewrites)))
            layout, table = open_feed(fetcher.feed(), options.encoding, options.columns)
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
            self._memory = feeds.memory_of(tx, options.name)
            self._of_others = feeds.of_other_feeds(tx, options.name)
            sharing = variants.products_shown(tx)
        shown = {i: member.product for i, member in self._before.items() if not member.dropped}
        self._old = OldPictures(
            [*((p, i) for i, p in shown.items()), *((p, i) for p, i in sharing if i in shown)]
        )
        self._showings = feed.showings()
        self._image_ids: dict[str, int] = {}  # of the feed's pictures
        self._uses = Counter[int]()  # how many of those each image is
        keys = feed.keys.union(self._memory.keys)
        self._writer = FieldWriter(
            database, keys, self._is_ours, options.name, dict(self._before), options.is_dry_run
        )
        self._predecessors: dict[tuple[str, str], str] = {}
        looks = Looks(uploads.analyser, uploads.stores.thumbnails)
        self._placeholders = Placeholders(looks, {} if options.is_forced else self._memory.placeholders or {})
        self._added: set[int] = set()

    def run(self, progress: Counting) -> None:
        options, feed = self._options, self._feed
        if not options.is_forced:
            self._refuse_a_loss()
        new, rechecked = self._sort_pictures()
        self._old.match(self._showings, self._image_ids, self._hints())
        if not options.is_forced and (placeholder := named_for_most(self._showings, self._old.in_place_of)):
            self._report(next(one for one in feed.mentions() if one.picture == placeholder), _PLACEHOLDER)
            new, rechecked = (
                [w for w in some if w.mention.picture != placeholder] for some in (new, rechecked)
            )
            self._image_ids.pop(placeholder, None)
        feed.settle(self._image_ids)
        if options.is_dry_run:
            self._summary.downloaded = len(new)
        else:
            self._remember(self._memory._replace(keys=sorted(self._writer.keys)))
            self._fetch([*new, *rechecked], progress)
            self._distrust_a_picture_of_most()
        self._report_pictures_of_other_feeds()
        self._keep_old_pictures({one.mention.picture for one in new} if options.is_dry_run else set())
        self._writer.write(feed.entries())
        gone = [i for i, was in self._before.items() if not (was.dropped or i in self._writer.seen)]
        if not options.is_dry_run:
            with self._database.writing() as tx:
                feeds.drop(tx, gone)
            self._remember(Memory(sorted(feed.keys), vars(feed.ending), self._placeholders.memory()))
        self._sum_up(len(gone))

    def _remember(self, memory: Memory) -> None:
        with self._database.writing() as tx:
            feeds.put_memory(tx, self._options.name, memory)

    def _is_ours(self, image_id: int) -> bool:
        return image_id in self._before or self._uses[image_id] > 0

    def _refuse_a_loss(self) -> None:
        present = self._old.of_products.keys()
        lost = len(present - self._feed.products)
        ending = Ending(**self._memory.ending) if self._memory.ending else None
        if self._feed.ending.looks_cut(ending, loses_products=lost > 0):
            raise Conflict(
                "The feed seems to be cut off in its last row, so nothing was changed. If it is whole, end "
                "it with a line break, or sync once with --force."
            )
        if 2 * lost > len(present) and not self._options.allows_drop:
            raise Conflict(
                f"The feed would drop {lost:,} of {counted(len(present), 'product')}, so nothing was "
                "changed. If that is right, add --allow-drop. If it is a second feed, give it a --feed-name."
            )

    def _sort_pictures(self) -> tuple[list[_Wanted], list[_Wanted]]:
        """Notes the pictures that the library has. Returns the others, and those to ask for again."""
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
        self._image_ids = {mention.picture: image_id for mention, image_id in settled}
        self._uses.update(self._image_ids.values())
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

    def _hints(self) -> dict[int, int]:
        """Finds the image that had a showing's address but for its query, or else its SKU."""
        with self._database.reading() as tx:
            named = variants.ids_by_alias(tx, (showing.name for showing in self._showings if showing.name))
        hints = {}
        for showing in self._showings:
            image_id = named.get(showing.name or "")
            if showing.picture not in self._image_ids:
                stem = (self._fetcher.locate(showing.picture) or "").partition("?")[0]
                if address := self._predecessors.get((showing.product, stem)):
                    image_id = self._sources[address].image_id
            if image_id in self._before:
                hints[showing.number] = image_id
        return hints

    def _keep_old_pictures(self, expected: set[str]) -> None:
        """A dry run takes it that the `expected` pictures can be had."""
        excused = expected | {NO_PICTURE} if self._options.is_forced else expected
        failed = [s for s in self._showings if s.picture not in self._image_ids and s.picture not in excused]
        shown = (
            (s.product, self._image_ids[s.picture]) for s in self._showings if s.picture in self._image_ids
        )
        self._old.keep(self._feed, failed, shown)

    def _report_pictures_of_other_feeds(self) -> None:
        """An image belongs to one feed, so the other's product loses it."""
        for mention in self._feed.mentions() if self._of_others else ():
            other, product = self._of_others.get(self._image_ids.get(mention.picture, 0), ("", ""))
            if other and product not in self._feed.products:
                loss = f"was the picture of {product[:200]!r} in the feed {other!r}"
                self._report(mention, f"{loss}. Put products that share a picture into one feed.")

    def _distrust_a_picture_of_most(self) -> None:
        """Forgets where it came from, so that the next sync asks there again."""
        image_id = shown_for_most(self._showings, self._image_ids)
        if self._options.is_forced:
            self._placeholders.accepted = image_id
        elif image_id and image_id != self._placeholders.accepted:
            with self._database.writing() as tx:
                feeds.forget_sources_of(tx, image_id)
            mention = next(m for m in self._feed.mentions() if self._image_ids.get(m.picture) == image_id)
            self._report(mention, f"is taken for a placeholder, as most products' first picture. {_IF_RIGHT}")

    def _fetch(self, wanted: Sequence[_Wanted], progress: Counting) -> None:
        """Takes the pictures. Those that may replace an image wait until they can be compared."""
        earlier = self._old.in_place_of
        left = {s.picture: i for s in self._showings if (i := earlier.get(s.number)) and not self._uses[i]}
        at_stake = left | self._image_ids
        beside_old = at_stake.keys() | {s.picture for s in self._showings if self._old.of(s.product)}
        replacing = [one for one in wanted if one.mention.picture in beside_old]
        adding = [one for one in wanted if one.mention.picture not in beside_old]
        pool, done = ThreadPoolExecutor(fetching.AT_ONCE, thread_name_prefix="fetch"), 0
        try:
            held, size = list[tuple[_Wanted, Fetched | None]](), 0
            for batch in self._downloads(pool, replacing):
                held += batch
                size += sum(fetched.downloaded_bytes or 0 for _, fetched in batch if fetched)
                done += len(batch)
                if size > _HELD_BYTES or done == len(replacing):
                    self._compare(held, at_stake)
                    for some in chunks(held, _BATCH):
                        self._take(some)
                    held, size = [], 0
                progress(done, len(wanted))
            for batch in self._downloads(pool, adding):
                self._take(batch)
                progress(done := done + len(batch), len(wanted))
        finally:
            self._fetcher.give_up()
            pool.shutdown(cancel_futures=True)

    def _downloads(self, pool: ThreadPoolExecutor, wanted: Sequence[_Wanted]) -> Iterator[_Arrivals]:
        """Yields the pictures batch by batch, each while the next is being downloaded."""
        under_way = deque[list[tuple[_Wanted, Future[Fetched | None]]]]()
        for some in (*chunks(wanted, _BATCH), ()):
            asked = ((one, self._sources.get(one.address)) for one in some)
            under_way.append(
                [(one, pool.submit(self._fetcher.picture, one.address, was)) for one, was in asked]
            )
            if len(under_way) > 1:
                yield [(one, self._result(one, download)) for one, download in under_way.popleft()]

    def _result(self, one: _Wanted, download: Future[Fetched | None]) -> Fetched | None:
        try:
            return download.result()
        except Unfetchable as cause:
            self._report(one.mention, f"{cause}.")
            return None

    def _compare(self, arrivals: _Arrivals, at_stake: dict[str, int]) -> None:
        known = self._images_among(arrivals)
        still_there, replacing = set(known.values()), []
        for one, fetched in () if self._options.is_forced else arrivals:
            image_id, own = at_stake.get(one.mention.picture), self._old.of(one.mention.product)
            if fetched and image_id and image_id not in still_there and known.get(fetched.sha256) not in own:
                replacing.append((fetched, image_id))
        with self._database.reading() as tx:
            old = images.briefs(tx, [image_id for _, image_id in replacing])
        self._placeholders.note([(fetched, old[i]) for fetched, i in replacing if i in old], len(arrivals))

    def _images_among(self, arrivals: _Arrivals) -> dict[str, int]:
        with self._database.reading() as tx:
            return images.ids_by_hash(tx, (fetched.sha256 for _, fetched in arrivals if fetched))

    def _take(self, batch: _Arrivals) -> None:
        """Stores a batch's pictures with their fields, and then the addresses that a sync resumes by."""
        checked = {one.address: was for one, _ in batch if (was := self._sources.get(one.address))}
        arrived = [(one, fetched) for one, fetched in batch if fetched]
        self._summary.downloaded += len(arrived)
        with ExitStack() as files:
            stored = self._store(arrived, files)
        for one, fetched, image_id in stored:
            etag = fetched.etag
            if was := self._sources.get(one.address):
                self._uses[was.image_id] -= 1
                # A failing server may leave out its validators, and must still be asked again.
                if (was.etag or was.modified) and not (etag or fetched.modified):
                    etag = f'"{fetched.sha256}"'
            checked[one.address] = Source(image_id, etag, fetched.modified)
        self._feed.settle(settled := {one.mention.picture: image_id for one, _, image_id in stored})
        self._image_ids |= settled
        self._uses.update(settled.values())
        self._writer.write(self._feed.entries(list(settled.values())))
        with self._database.writing() as tx:
            gone = set(images.unknown(tx, (source.image_id for source in checked.values())))
            feeds.put_sources(tx, {a: source for a, source in checked.items() if source.image_id not in gone})

    def _store(
        self, arrived: Sequence[tuple[_Wanted, Fetched]], files: ExitStack
    ) -> list[tuple[_Wanted, Fetched, int]]:
        known = self._images_among(arrived)
        stored, new, kept = [], [], set(known.values())
        changed = {
            one: f for one, f in arrived if known.get(f.sha256) not in self._old.of(one.mention.product)
        }
        placeholders = self._placeholders.among(list(changed.values()))
        for one, fetched in arrived:
            files.callback(fetched.discard)
            if one in changed and fetched.sha256 in placeholders:
                self._report(one.mention, _PLACEHOLDER)
                continue
            if one in changed and fetched.sha256 in self._placeholders.doubted:
                self._report(
                    one.mention, "is left for the next sync, as many other pictures are placeholders."
                )
                continue
            upload = Upload(_name_of(one.address), files.enter_context(fetched.path.open("rb")))
            try:
                upload.size()
                image_id = known.get(fetched.sha256) or self._replaced(one, upload, kept)
            except (UndecodableImage, TooLarge) as cause:
                self._report(one.mention, f"is refused: {str(cause).rstrip('.')}.")
            else:
                stored.append((one, fetched, image_id)) if image_id else new.append((one, fetched, upload))
        outcomes = self._uploads.add([upload for *_, upload in new]) if new else []
        for (one, fetched, _), outcome in zip(new, outcomes, strict=True):
            if outcome.id is None:
                self._report(one.mention, f"is refused. {outcome.error}")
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

    def _report(self, mention: Mention, cause: str) -> None:
        picture = without_password(mention.picture)[:300]
        self._feed.problems.append(Problem(mention.line, f"{picture!r} {cause}"))

    def _sum_up(self, dropped: int) -> None:
        summary, writer = self._summary, self._writer
        returned = {i for i in writer.seen if i in self._before and self._before[i].dropped}
        summary.added, summary.dropped, summary.returned = len(self._added), dropped, len(returned)
        summary.updated = len(writer.changed - self._added - returned)
        summary.unchanged = len(writer.seen - writer.changed)
        problems = sorted({*self._feed.problems, *writer.problems})
        summary.problems = list(map(str, problems))
        summary.is_complete = all(problem.is_harmless for problem in problems)


def _name_of(address: str) -> str:
    return path_in(address).rpartition("/")[2] if is_address(address) else Path(address).name
