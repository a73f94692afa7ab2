"""Wires the services of one library together. Routes, commands and tests all start here."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.collections.collections import Collections
from likewise.app.collections.tasks import UpdateMembers
from likewise.app.collections.transfer import MarksTransfer
from likewise.app.common.cache import RevisionCache
from likewise.app.common.descriptors import Describers
from likewise.app.common.settings import Settings
from likewise.app.common.stores import open_stores
from likewise.app.copies.duplicates import Duplicates
from likewise.app.copies.originals import Originals
from likewise.app.copies.tasks import IndexOriginals
from likewise.app.feedback.judgements import Judgements
from likewise.app.feedback.marks import MarksByQuery
from likewise.app.feedback.pairs import Pairs
from likewise.app.feedback.transfer import FeedbackFiles
from likewise.app.images.images import Images
from likewise.app.images.sets.export import Export
from likewise.app.images.tasks import ExpireTrash
from likewise.app.images.trash import Trash
from likewise.app.ingest.folders.known_files import KnownFiles
from likewise.app.ingest.folders.sync import FolderImport
from likewise.app.ingest.replacements import Replacements
from likewise.app.ingest.rereading import Rereader
from likewise.app.ingest.tasks import ImportBatch, ReadSources, Reread, Watch
from likewise.app.ingest.uploads import Uploads
from likewise.app.jobs.queue import Jobs
from likewise.app.lenses.adaptation import Adaptation
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.lenses import Lenses
from likewise.app.lenses.objects import Objects
from likewise.app.lenses.own_descriptors import OwnDescriptors
from likewise.app.lenses.snapshots import open_snapshots
from likewise.app.lenses.tasks import Adapt, Build
from likewise.app.lenses.views import Views
from likewise.app.maintenance.check import Check
from likewise.app.regions.index import RegionsIndex
from likewise.app.regions.tasks import IndexRegions
from likewise.app.regions.things import Things
from likewise.app.search.explore import Explorer
from likewise.app.search.export import SearchExports
from likewise.app.search.queries import Queries
from likewise.app.search.search import Search
from likewise.app.shop.catalogue import CatalogueImport
from likewise.app.shop.events import Events
from likewise.app.shop.feeds.sync import FeedSync
from likewise.app.shop.storefront import Storefront
from likewise.app.shop.tasks import ChangePrices, ExpireVisits
from likewise.app.shop.tickets import Signer
from likewise.app.shop.traffic import Traffic
from likewise.app.status.status import Status
from likewise.storage.records import revisions
from likewise.storage.records import settings as stored_settings


class Library:
    """The stores and the services of one open library."""

    def __init__(self, settings: Settings, on_close: ExitStack) -> None:
        self.stores = stores = on_close.enter_context(open_stores(settings))
        database, cache = stores.database, RevisionCache()
        snapshots = open_snapshots(stores)
        on_close.callback(snapshots.close)
        self.analyser = analyser = Analyser(settings.decoders, Describers(database).named)
        on_close.callback(analyser.close)
        self.files = files = ImageFiles(stores, analyser)
        self.jobs = jobs = Jobs(database)
        on_close.callback(jobs.stop)

        # Lenses
        backfill = Backfill(database, analyser, files)
        adaptation = Adaptation(stores, snapshots, backfill)
        self.views = views = Views(database, snapshots)
        self.lenses = Lenses(database, jobs, views, cache, adaptation.refit_outgrown)
        self.lenses.prepare()
        self.objects = Objects(database, self.lenses)
        self.descriptors = OwnDescriptors(database, adaptation.refit_outgrown)
        jobs.add(Build(adaptation), Adapt(adaptation))

        # Images
        with database.reading() as tx:
            self.id = revisions.state(tx).library_id
        self.images = Images(files, cache)
        self.trash = Trash(files, lambda ids: self.known_files.follow(ids))
        jobs.add(ExpireTrash(self.trash))

        # Ingest
        self.uploads = Uploads(stores, analyser, adaptation.refit_outgrown)
        self.replacements = Replacements(self.uploads)
        rereader = Rereader(files)
        self.folders = FolderImport(stores, analyser, self.trash, rereader, jobs, self.lenses)
        self.known_files = KnownFiles(database, self.folders, cache)
        self.watch = Watch(replace(self.folders, defers_networks=True))
        jobs.add(ImportBatch(self.folders, views), self.watch, ReadSources(self.watch), Reread(rereader))

        # Copies
        self.queries = Queries(database, analyser, files)
        self.duplicates = Duplicates(files)
        self.originals = Originals(files, self.queries, jobs)
        jobs.add(IndexOriginals(self.originals))

        # Regions
        self.regions = RegionsIndex(files, jobs)
        self.things = Things(self.queries, self.regions, self.originals)
        jobs.add(IndexRegions(self.regions))

        # Search. In PostgreSQL it spends part of its time waiting, so more may run at once.
        turns = threading.Semaphore(6 if settings.database_url else 2)
        self.search = Search(self.queries, views, backfill, cache, turns, self.things)
        self.explorer = Explorer(views)
        self.search_exports = SearchExports(database, self.lenses, self.search, backfill, analyser)

        # Feedback
        self.judgements = Judgements(database, self.queries, self.search)
        self.marks = MarksByQuery(database, self.queries)
        self.pairs = Pairs(database)
        self.feedback_files = FeedbackFiles(database, analyser)

        # Collections
        self.collections = Collections(database, self.search, self.things)
        self.export = partial(Export, files, self.collections.chances)
        self.marks_transfer = MarksTransfer(database)
        jobs.add(UpdateMembers(database, views, self.things))

        # A shop
        self.catalogue_import = CatalogueImport(database)
        self.feed_sync = FeedSync(database, self.uploads, jobs, self.lenses)
        self.traffic = Traffic(database, views)
        on_close.callback(self.traffic.flush)
        with database.reading() as tx:
            signer = Signer(stored_settings.get(tx, "storefront_secret") or secrets.token_hex())
        self.storefront = Storefront(database, self.search, signer, self.traffic)
        self.events = Events(database, signer, self.traffic)
        jobs.add(ChangePrices(database), ExpireVisits(database))

        # The library as a whole
        self.check = Check(files, backfill, snapshots, jobs, self.regions, self.originals)
        self.status = Status(database, jobs, self.images, self.known_files, self.watch, self.objects)
        on_close.callback(database.stop_waiting)


@contextmanager
def open_library(settings: Settings) -> Iterator[Library]:
    """Opens a library, or creates it. Its jobs run only once `jobs` is started, or told to finish them."""
    with ExitStack() as on_close:
        yield Library(settings, on_close)
