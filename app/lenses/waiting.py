"""Images that wait for a network, and the classical stand-in that finds them meanwhile."""

from collections.abc import Iterable

import sqlalchemy as sa

from likewise.app.lenses.model import fits_this_release
from likewise.app.lenses.scheduling import growth, needed_by
from likewise.features.descriptors.registry import NEURAL
from likewise.storage.records import jobs, revisions, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import IMAGE_VECTORS
from likewise.storage.records.versions import STAND_IN, MetricVersion

# A search describes so many itself, which takes about half a second with the smallest network.
FEW_WAITING = 8


def networks_among(descriptors: Iterable[str]) -> list[str]:
    return [name for name in descriptors if name in NEURAL]


def wanted_by(tx: sa.Connection, lens: Lens) -> list[str]:
    """Lists what a lens's jobs describe. A network that it has given up would only delay its next version."""
    return [n for n in needed_by(tx, lens) if n in lens.descriptors or lens.pinned or n not in NEURAL]


def waiting_images(tx: sa.Connection, lens: Lens, descriptors: Iterable[str]) -> frozenset[int]:
    """Finds the images that lack the vector of a network among `descriptors`, and are to get it."""
    networks = set(networks_among(descriptors)).intersection(needed_by(tx, lens))
    # An image that arrives without one queues a build, so an idle lens is spared the scan.
    is_busy = any(job.lens_id == lens.id for job in jobs.pending(tx))
    if not networks or not (is_busy or jobs.last_error(tx, lens.id, "build")):
        return frozenset()
    return frozenset().union(*(IMAGE_VECTORS.lacking(tx, NEURAL[name].fingerprint) for name in networks))


def stand_in_of(tx: sa.Connection, lens: Lens) -> MetricVersion | None:
    stand_in = versions.get(tx, lens.id, STAND_IN)
    return stand_in if stand_in and fits_this_release(stand_in) else None


def stand_in_is_due(tx: sa.Connection, lens: Lens) -> bool:
    """Whether searches need a stand-in, and there is none that has seen half of the library."""
    if not networks_among(needed := needed_by(tx, lens)):
        return False
    active, library = versions.get(tx, lens.id, lens.active_version), revisions.state(tx)
    if active is None or not (networks_among(active.fingerprints) or growth(active, library) >= 1):
        return False
    if (stand_in := stand_in_of(tx, lens)) and growth(stand_in, library) < 1:
        return False
    return len(waiting_images(tx, lens, needed)) > FEW_WAITING


def superseding_stand_in(tx: sa.Connection, lens: Lens) -> MetricVersion | None:
    """Reads the stand-in if it has seen twice the library that version 0 has, which waits to be refitted."""
    if (stand_in := stand_in_of(tx, lens)) and (unlearned := versions.get(tx, lens.id, 0)):
        added = stand_in.images_ever_added - unlearned.images_ever_added
        return stand_in if added >= max(unlearned.image_count, 1) else None
    return None
