"""Wires the services of one library together. Routes, commands and tests all start here."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from app.analysis import Analyser
from app.services.adaptation import Adaptation
from app.services.catalogue import Catalogue
from app.services.checkup import Checkup
from app.services.duplicates import Duplicates
from app.services.feedback import Judgements
from app.services.feedback_export import FeedbackExport
from app.services.feedback_import import FeedbackImport
from app.services.folder_import import FolderImport
from app.services.folder_watch import FolderWatch
from app.services.grades import Grades
from app.services.jobs import Jobs
from app.services.label_pairs import LabelPairs
from app.services.lenses import Lenses
from app.services.maps import Maps
from app.services.neighbours import Neighbours
from app.services.pictures import Pictures
from app.services.products import Products
from app.services.queries import Queries
from app.services.recollections import Recollections
from app.services.redescription import Redescription
from app.services.search import Search
from app.services.sessions import Sessions
from app.services.stores import Stores, open_stores
from app.services.suggestions import Suggestions
from app.services.trash import Trash
from app.services.uploads import Uploads
from app.services.vector_export import VectorExport
from app.services.versions import Versions
from app.services.views import Views
from app.settings import Settings


@dataclass(frozen=True)
class Library:
    id: str
    stores: Stores
    catalogue: Catalogue
    pictures: Pictures
    duplicates: Duplicates
    uploads: Uploads
    folders: FolderImport
    queries: Queries
    views: Views
    search: Search
    suggestions: Suggestions
    maps: Maps
    judgements: Judgements
    grades: Grades
    label_pairs: LabelPairs
    feedback_export: FeedbackExport
    feedback_import: FeedbackImport
    lenses: Lenses
    versions: Versions
    jobs: Jobs
    watch: FolderWatch
    products: Products
    neighbours: Neighbours
    vector_export: VectorExport
    checkup: Checkup
    trash: Trash
    sessions: Sessions


@contextmanager
def open_library(settings: Settings) -> Iterator[Library]:
    """Jobs run only once `library.jobs` is started, or told to finish them."""
    with ExitStack() as on_close:
        stores = on_close.enter_context(open_stores(settings))
        database = stores.database
        analyser = Analyser(settings.decoders)
        on_close.callback(analyser.close)
        pictures = Pictures(stores, analyser)
        redescription = Redescription(stores, analyser, pictures)
        adaptation = Adaptation(stores, redescription)
        folders = FolderImport(stores, analyser, lambda: jobs.run_next("import"))
        trash = Trash(stores, analyser)
        jobs: Jobs = Jobs(
            database,
            {"build": adaptation.build, "adapt": adaptation.adapt, "import": folders.take_share},
            trash.expire,
        )
        on_close.callback(jobs.stop)
        lenses = Lenses(database)
        lenses.prepare()
        views = Views(database, stores.snapshots, adaptation)
        recollections = Recollections()
        # Searches in PostgreSQL spend part of their time waiting for it.
        search = Search(
            views, redescription, recollections, threading.Semaphore(6 if settings.database_url else 2)
        )
        watch = FolderWatch(folders, settings.data_dir)
        on_close.callback(watch.stop)
        on_close.callback(database.stop_waiting)
        catalogue = Catalogue(stores, recollections)
        yield Library(
            id=catalogue.library_id(),
            stores=stores,
            catalogue=catalogue,
            pictures=pictures,
            duplicates=Duplicates(database, pictures, analyser),
            uploads=Uploads(stores, analyser),
            folders=folders,
            queries=Queries(database, analyser, pictures),
            views=views,
            search=search,
            suggestions=Suggestions(views),
            maps=Maps(views),
            judgements=Judgements(database, search),
            grades=Grades(database),
            label_pairs=LabelPairs(database),
            feedback_export=FeedbackExport(database),
            feedback_import=FeedbackImport(database, analyser),
            lenses=lenses,
            versions=Versions(database),
            jobs=jobs,
            watch=watch,
            products=Products(database),
            neighbours=Neighbours(database, search),
            vector_export=VectorExport(database, views, redescription),
            checkup=Checkup(stores, analyser, pictures, redescription),
            trash=trash,
            sessions=Sessions(database),
        )
