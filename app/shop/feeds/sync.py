"""Makes the library match a feed: its pictures, its fields, and which products are among the results."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from likewise.app.common.counting import Counting
from likewise.app.common.errors import Conflict, NotFound, TooLarge
from likewise.app.common.text import counted
from likewise.app.images.matching import is_address, path_in
from likewise.app.ingest.replacements import Replacements
from likewise.app.ingest.uploads import Upload, Uploads
from likewise.app.jobs.queue import Jobs
from likewise.app.lenses.lenses import Lenses
from likewise.app.shop.feeds import fetching
from likewise.app.shop.feeds.feed import NO_PICTURE, Ending, Feed, read_feed
from likewise.app.shop.feeds.fetching import Fetched, Fetcher, Unfetchable
from likewise.app.shop.feeds.fields import FieldWriter
from likewise.app.shop.feeds.old_pictures import OldPictures, Placeholders
from likewise.app.shop.schemas import SyncOptions, SyncSummary
from likewise.features.errors import UndecodableImage
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import feeds, images, sources, variants
from likewise.storage.records.feeds import Memory, Source

RECHECKS = 2_000  # Asking for all of a large shop's pictures would take longer than the rest of a sync.
_BATCH = 64
_HELD_BYTES = 1_000_000_000  # of downloads that wait in the temporary folder to be compared
_IF_RIGHT = "If it is right, sync once with --force."
_PLACEHOLDER = f"is taken for a placeholder, since it would replace several different pictures. {_IF_RIGHT}"


class _Wanted(NamedTuple):
    picture: str
    product: str  # the first that names it
    address: str
    known: Source | None


_Arrivals = Sequence[tuple[_Wanted, Fetched | None]]
"""None stands for a picture that is unchanged, or cannot be had."""


@dataclass(frozen=True)
class FeedSync:
    database: Database
    uploads: Uploads
    jobs: Jobs
    lenses: Lenses

    def run(self, source: str, options: SyncOptions, progress: Counting) -> SyncSummary:
        """Syncs with the feed in a file or at an address, and returns once that is searchable.

        What is done stays done if it is interrupted. No route may call it, since it fetches any address.
        """
        with (
            closing(Fetcher(source, options.pictures, options.rewrite)) as fetcher,
            read_feed(fetcher.feed(), options) as feed,
        ):
            summary = _Sync(self, fetcher, feed, options).run(progress)
        if summary.added or summary.replaced:
            self.lenses.wait_until_searchable()
        if not options.dry_run:
            self.jobs.finish("collect")
        return summary


class _Sync:
    def __init__(self, service: FeedSync, fetcher: Fetcher, feed: Feed, options: SyncOptions) -> None:
        self._database, self._uploads = service.database, service.uploads
        self._fetcher, self._feed, self._options = fetcher, feed, options
        self._summary = SyncSummary(
            layout=feed.layout.title, products=len(feed.products), unpublished=feed.unpublished
        )
        with self._database.reading() as tx:
            self._sources, self._before = feeds.sources(tx), feeds.members(tx, options.name)
            self._memory = feeds.memory_of(tx, options.name)
            self._of_others = feeds.of_other_feeds(tx, options.name)
            self._old = OldPictures(feed, self._before, variants.products_shown(tx))
        keys = feed.keys.union(self._memory.keys)
        self._writer = FieldWriter(
            self._database, feed, keys, options.name, dict(self._before), options.dry_run
        )
        remembered = {} if options.force else self._memory.placeholders or {}
        self._placeholders = Placeholders(self._uploads.analyser, self._uploads.stores.thumbnails, remembered)
        self._predecessors: dict[tuple[str, str], int] = {}  # images, by product and address without query
        self._added: set[int] = set()

    def run(self, progress: Counting) -> SyncSummary:
        options, feed, writer = self._options, self._feed, self._writer
        if not options.force:
            self._refuse_a_loss()
        wanted = self._sort_pictures()
        self._old.match(self._hints(wanted))
        if not options.force and (placeholder := self._old.named_for_most()):
            feed.report(placeholder, _PLACEHOLDER)
            feed.settle(placeholder, None)
            wanted = [one for one in wanted if one.picture != placeholder]
        excused = {NO_PICTURE} if options.force else set()
        if options.dry_run:  # It takes it that the new pictures can be had.
            excused.update(new := [one.picture for one in wanted if not one.known])
            self._summary.downloaded = len(new)
        else:
            self._remember(self._memory._replace(keys=sorted(writer.keys)))
            self._fetch(wanted, progress)
            self._distrust_a_picture_of_most()
        self._report_pictures_of_other_feeds()
        self._old.stand_in(excused)
        writer.write()
        gone = [i for i, was in self._before.items() if not (was.dropped or i in writer.seen)]
        if not options.dry_run:
            self._remember(Memory(sorted(feed.keys), vars(feed.ending), self._placeholders.memory()), gone)
        return self._summed_up(len(gone))

    def _remember(self, memory: Memory, gone: Sequence[int] = ()) -> None:
        with self._database.writing() as tx:
            feeds.drop(tx, gone)
            feeds.put_memory(tx, self._options.name, memory)

    def _refuse_a_loss(self) -> None:
        present = self._old.of_products.keys()
        lost = len(present - self._feed.products)
        ending = Ending(**self._memory.ending) if self._memory.ending else None
        if self._feed.ending.looks_cut(ending, loses_products=lost > 0):
            raise Conflict(
                "The feed seems to be cut off in its last row, so nothing was changed. If it is whole, end "
                "it with a line break, or sync once with --force."
            )
        if 2 * lost > len(present) and not self._options.allow_drop:
            raise Conflict(
                f"The feed would drop {lost:,} of {counted(len(present), 'product')}, so nothing was "
                "changed. If that is right, add --allow-drop. If it is a second feed, give it a --feed-name."
            )

    def _sort_pictures(self) -> list[_Wanted]:
        """Settles the pictures that the library has. Returns the others, and those to ask for again."""
        new, by_name, known = [], [], {}
        for picture, (first, *_) in self._feed.mentions.items():
            if (address := self._fetcher.locate(picture)) is None:
                by_name.append(picture)
            elif source := self._sources.get(address):
                self._feed.settle(picture, source.image_id)
                known[address] = _Wanted(picture, first.product, address, source)
            else:
                new.append(_Wanted(picture, first.product, address, None))
        if by_name:
            self._feed.find_by_name(self._database, by_name)
        every, files, addresses = self._options.recheck_all, [], []
        for address, source in self._sources.items():
            if address not in known:
                # Shops mark a new version of a picture in its query, as in `?v=2`.
                if member := self._before.get(source.image_id):
                    self._predecessors[member.product, address.partition("?")[0]] = source.image_id
            elif not is_address(address):
                if every or fetching.stamp_of(address) != source.etag:
                    files.append(known[address])
            elif every or source.has_validator:
                addresses.append(known[address])
        return new + files + addresses[: None if every else RECHECKS]

    def _hints(self, wanted: Sequence[_Wanted]) -> dict[int, int]:
        """Finds, by showing, the image that had its address but for the query, or else its SKU."""
        stems = {one.picture: one.address.partition("?")[0] for one in wanted if not one.known}
        with self._database.reading() as tx:
            named = variants.ids_by_alias(tx, (one.names[0] for one in self._feed.showings if one.names))
        hints = {}
        for showing in self._feed.showings:
            by_name = named.get(showing.names[0]) if showing.names else None
            image_id = self._predecessors.get((showing.product, stems.get(showing.picture, "")), by_name)
            if image_id in self._before:
                hints[showing.number] = image_id
        return hints

    def _report_pictures_of_other_feeds(self) -> None:
        """Reports the pictures that another feed's product loses, since an image belongs to one feed."""
        for image_id, (other, product) in self._of_others.items():
            for picture in () if product in self._feed.products else self._feed.pictures_of.get(image_id, ()):
                loss = f"was the picture of {product[:200]!r} in the feed {other!r}"
                self._feed.report(picture, f"{loss}. Put products that share a picture into one feed.")

    def _distrust_a_picture_of_most(self) -> None:
        """Forgets where most products' first picture came from, so that the next sync asks there again."""
        feed, image_id = self._feed, self._old.shown_for_most()
        if self._options.force:
            self._placeholders.accepted = image_id
        elif image_id and image_id != self._placeholders.accepted:
            with self._database.writing() as tx:
                feeds.forget_sources_of(tx, image_id)
            picture = min(feed.pictures_of[image_id], key=feed.mentions.__getitem__)
            feed.report(picture, f"is taken for a placeholder, as most products' first picture. {_IF_RIGHT}")

    def _fetch(self, wanted: Sequence[_Wanted], progress: Counting) -> None:
        """Takes the pictures. Those that may replace an image wait until they can be compared."""
        feed, at_stake = self._feed, self._old.at_stake()
        beside_old = at_stake.keys() | {one.picture for one in feed.showings if self._old.of(one.product)}
        replacing = [one for one in wanted if one.picture in beside_old]
        adding = [one for one in wanted if one.picture not in beside_old]
        held, size, done = list[tuple[_Wanted, Fetched | None]](), 0, 0
        pool = ThreadPoolExecutor(fetching.AT_ONCE, thread_name_prefix="fetch")
        batches = (*chunks(replacing, _BATCH), *chunks(adding, _BATCH), ())
        try:
            # Each batch is taken while the next is being downloaded.
            for downloads, _ in pairwise(pool.map(self._download, some) for some in batches):
                held += (batch := list(downloads))
                size += sum(fetched.downloaded_bytes or 0 for _, fetched in batch if fetched)
                done += len(batch)
                if size > _HELD_BYTES or done >= len(replacing):
                    self._compare(held, {} if self._options.force else at_stake)
                    for some in chunks(held, _BATCH):
                        self._take(some)
                    held, size = [], 0
                progress(done, len(wanted))
        finally:
            self._fetcher.give_up()
            pool.shutdown(cancel_futures=True)

    def _download(self, one: _Wanted) -> tuple[_Wanted, Fetched | None]:
        try:
            return one, self._fetcher.picture(one.address, one.known)
        except Unfetchable as cause:
            self._feed.report(one.picture, f"{cause}.")
            return one, None

    def _compare(self, arrivals: _Arrivals, at_stake: dict[str, int]) -> None:
        known = self._images_among(arrivals)
        still_there, replacing = set(known.values()), []
        for one, fetched in arrivals:
            image_id, own = at_stake.get(one.picture), self._old.of(one.product)
            if fetched and image_id and image_id not in still_there and known.get(fetched.sha256) not in own:
                replacing.append((fetched, image_id))
        with self._database.reading() as tx:
            old = images.briefs(tx, [image_id for _, image_id in replacing])
        self._placeholders.note([(fetched, old[i]) for fetched, i in replacing if i in old], len(arrivals))

    def _images_among(self, arrivals: _Arrivals) -> dict[str, int]:
        with self._database.reading() as tx:
            found = images.ids_by_hash(tx, (fetched.sha256 for _, fetched in arrivals if fetched))
            films = sources.without_a_picture(tx, found.values())
        return {sha256: image_id for sha256, image_id in found.items() if image_id not in films}

    def _take(self, batch: _Arrivals) -> None:
        """Stores a batch's pictures with their fields, and then the addresses that a sync resumes by."""
        checked = {one.address: one.known for one, _ in batch if one.known}
        arrived = {one: fetched for one, fetched in batch if fetched}
        self._summary.downloaded += len(arrived)
        with ExitStack() as files:
            stored = self._store(arrived, files)
        for one, image_id in stored.items():
            source = Source(image_id, arrived[one].etag, arrived[one].modified)
            # A failing server may leave out its validators, and must still be asked again.
            if one.known and one.known.has_validator and not source.has_validator:
                source = source._replace(etag=f'"{arrived[one].sha256}"')
            checked[one.address] = source
            self._feed.settle(one.picture, image_id)
        self._writer.write(stored.values())
        with self._database.writing() as tx:
            gone = set(images.unknown(tx, (source.image_id for source in checked.values())))
            feeds.put_sources(tx, {a: source for a, source in checked.items() if source.image_id not in gone})

    def _store(self, arrived: dict[_Wanted, Fetched], files: ExitStack) -> dict[_Wanted, int]:
        """Makes images of the files that are neither placeholders nor unreadable, and gives their ids."""
        known, report = self._images_among(list(arrived.items())), self._feed.report
        stored, new, kept = {}, {}, set(known.values())
        changed = {
            one: f for one, f in arrived.items() if known.get(f.sha256) not in self._old.of(one.product)
        }
        placeholders = self._placeholders.among(list(changed.values()))
        for one, fetched in arrived.items():
            files.callback(fetched.discard)
            if one in changed and fetched.sha256 in placeholders:
                report(one.picture, _PLACEHOLDER)
            elif one in changed and fetched.sha256 in self._placeholders.doubted:
                report(one.picture, "is left for the next sync, as many other pictures are placeholders.")
            else:
                path = Path(path_in(one.address) if is_address(one.address) else one.address)
                upload = Upload(
                    path.name, files.enter_context(fetched.path.open("rb")), may_be_a_source=False
                )
                try:
                    upload.size()
                    if image_id := known.get(fetched.sha256) or self._replace(one, upload, kept):
                        stored[one] = image_id
                    else:
                        new[one] = upload
                except (UndecodableImage, TooLarge) as cause:
                    report(one.picture, f"is refused: {str(cause).rstrip('.')}.")
        for one, outcome in zip(new, self._uploads.add(list(new.values())) if new else [], strict=True):
            if outcome.id is None:
                report(one.picture, f"is refused. {outcome.error}")
            else:
                stored[one] = outcome.id
                self._added.add(outcome.id)
        return stored

    def _replace(self, one: _Wanted, upload: Upload, kept: set[int]) -> int | None:
        """Gives the picture to the image that it is a new version of, if any, which so keeps its marks."""
        stem = one.product, one.address.partition("?")[0]
        image_id = one.known.image_id if one.known else self._predecessors.pop(stem, None)
        if not image_id or image_id in kept or len(self._feed.pictures_of[image_id]) > bool(one.known):
            return None  # Another picture of the feed may still be that image.
        with suppress(Conflict, NotFound):
            Replacements(self._uploads).replace(image_id, upload)
            kept.add(image_id)
            with self._database.writing() as tx:
                feeds.forget_sources_of(tx, image_id)
            self._summary.replaced += 1
            return image_id
        return None

    def _summed_up(self, dropped: int) -> SyncSummary:
        summary, writer = self._summary, self._writer
        returned = {i for i in writer.seen if i in self._before and self._before[i].dropped}
        summary.added, summary.dropped, summary.returned = len(self._added), dropped, len(returned)
        summary.updated = len(writer.changed - self._added - returned)
        summary.unchanged = len(writer.seen - writer.changed)
        summary.problems = list(map(str, sorted(self._feed.problems)))
        summary.is_complete = all(problem.is_harmless for problem in self._feed.problems)
        return summary
