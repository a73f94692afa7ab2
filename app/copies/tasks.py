"""The background work of the index of originals."""

from likewise.app.jobs.indexes import Indexing


class IndexOriginals(Indexing):
    kind, title = "originals", "Indexing originals"
