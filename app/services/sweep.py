"""Removes stored bytes that no image refers to, such as those of an upload that was cut off."""

import time
from itertools import islice

from app.services.stores import Stores
from storage import images

_BATCH = 500


def sweep(stores: Stores, hours: float) -> int:
    """Of what was stored over so many `hours` ago. Returns how many files it removed.

    It deletes under the write lock, under which every upload makes sure of its bytes before it commits.
    """
    removed = 0
    for store in (stores.originals, stores.thumbnails):
        old = store.stored_before(time.time() - hours * 3600)
        while keys := set(islice(old, _BATCH)):
            with stores.database.reading() as tx:
                keys = images.unused_hashes(tx, keys)
            if keys:
                with stores.database.writing() as tx:
                    keys = images.unused_hashes(tx, keys)
                    keys -= store.delete(*keys)
                removed += len(keys)
    return removed
