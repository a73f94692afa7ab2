"""Decides which descriptors the lenses need, and when a lens must be built."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from likewise.app.common.descriptors import computed_among, descriptors_named
from likewise.app.lenses.model import unfitted_model
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, NEURAL
from likewise.storage.records import descriptors, jobs, lenses, revisions, settings, versions
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import IMAGE_VECTORS
from likewise.storage.records.versions import FALLBACK, MetricVersion

# Up to this size a lens is fitted in about a second, so it can follow the library closely.
SMALL_LIBRARY = 5_000
# Beyond this size, most of an adaptation would go into reading raw vectors again.
_LARGE_LIBRARY = 50_000
_DEBOUNCE = timedelta(seconds=0.5)


def is_small(tx: sa.Connection) -> bool:
    return revisions.state(tx).image_count <= SMALL_LIBRARY


def is_large(tx: sa.Connection) -> bool:
    return revisions.state(tx).image_count > _LARGE_LIBRARY


def networks_among(descriptors: Iterable[str]) -> list[str]:
    return [name for name in descriptors if name in NEURAL]


def needed_by(tx: sa.Connection, lens: Lens) -> list[str]:
    """Lists the lens's descriptors, and those of the version that searches use until it is built."""
    active = versions.get(tx, lens.id, lens.active_version)
    return list(dict.fromkeys([*lens.descriptors, *(active.fingerprints if active else ())]))


def needed_by_any(tx: sa.Connection) -> list[str]:
    """Lists what all lenses compute, and the default descriptors, which cost less than decoding again."""
    names = (name for lens in lenses.every(tx) for name in needed_by(tx, lens))
    return list(computed_among(tx, [*DEFAULT_DESCRIPTORS, *names]))


def wanted_by(tx: sa.Connection, lens: Lens) -> list[str]:
    """Lists what a lens's jobs describe. A network that it has given up would only delay its next version."""
    return [n for n in needed_by(tx, lens) if n in lens.descriptors or lens.pinned or n not in NEURAL]


def waiting_images(tx: sa.Connection, lens: Lens, descriptors: Iterable[str]) -> set[int]:
    """Finds the images that lack the vector of a network among `descriptors`, and are to get it."""
    networks = set(networks_among(descriptors)).intersection(needed_by(tx, lens))
    # An image that arrives without one queues a build, so an idle lens is spared the scan.
    is_busy = any(job.lens_id == lens.id for job in jobs.pending(tx))
    if not networks or not (is_busy or jobs.last_error(tx, lens.id, "build")):
        return set()
    return {image for name in networks for image in IMAGE_VECTORS.lacking(tx, NEURAL[name].fingerprint)}


def is_paused(tx: sa.Connection, lens: Lens) -> bool:
    """Whether the lens's work waits for the networks, which the user has paused."""
    return bool(settings.get(tx, "networks_paused") and waiting_images(tx, lens, wanted_by(tx, lens)))


def fingerprints_of(tx: sa.Connection, lens: Lens) -> dict[str, str]:
    return {name: one.fingerprint for name, one in descriptors_named(tx, lens.descriptors).items()}


def arrivals(tx: sa.Connection, fingerprints: Mapping[str, str]) -> int:
    """Counts the images ever added, and the vectors ever supplied for these descriptors."""
    return revisions.state(tx).images_ever_added + descriptors.arrivals(tx, fingerprints.values())


def growth(tx: sa.Connection, version: MetricVersion) -> float:
    """Counts what has arrived since the version was fitted, as a fraction of the images that it saw."""
    return (arrivals(tx, version.fingerprints) - version.images_ever_added) / max(version.image_count, 1)


def unlearned_is_stale(tx: sa.Connection, lens: Lens) -> bool:
    unlearned = versions.get(tx, lens.id, 0)
    if unlearned is None or unlearned.fingerprints != fingerprints_of(tx, lens):
        return True
    if unlearned.aspects != lens.aspects:
        return True
    return growth(tx, unlearned) >= (0.05 if is_small(tx) else 0.25)


def unlearned_is_outgrown(tx: sa.Connection, lens: Lens) -> bool:
    """Whether version 0 is missing, or has seen too little of the library to wait for a build."""
    unlearned = versions.get(tx, lens.id, 0)
    return unlearned is None or not revisions.state(tx).image_count or growth(tx, unlearned) >= 1


def is_built(tx: sa.Connection, lens: Lens) -> bool:
    """Whether no build is due. An image that arrives without a vector queues one."""
    is_queued = any((job.lens_id, job.kind) == (lens.id, "build") for job in jobs.pending(tx))
    return not (is_queued or jobs.last_error(tx, lens.id, "build") or unlearned_is_stale(tx, lens))


def last_learned(tx: sa.Connection, lens: Lens) -> MetricVersion | None:
    """Reads what the last adaptation learned. Work is due by it: no job can renew a pinned version."""
    return versions.get(tx, lens.id, lens.adapted_version) if lens.adapted_version else None


def learned_is_stale(tx: sa.Connection, lens: Lens) -> bool:
    """Whether the lens last learned with other descriptors or aspects than the user has since given it."""
    if (learned := last_learned(tx, lens)) is None:
        return False
    own = fingerprints_of(tx, lens)
    gained = {name: own[name] for name in lens.gained_descriptors or ()}
    return gained | learned.fingerprints != own or learned.aspects != lens.aspects


def schedule_build(tx: sa.Connection, lens: Lens, arrived: Sequence[Collection[str]] = ()) -> None:
    """Queues a build if one is due. `arrived` has the fingerprints that each new image came with."""
    needed = computed_among(tx, needed_by(tx, lens)).values() if arrived else ()
    some_lack = any(key not in described for described in arrived for key in needed)
    if some_lack or unlearned_is_stale(tx, lens) or learned_is_stale(tx, lens):
        jobs.enqueue(tx, "build", lens.id, _DEBOUNCE)
    blank = versions.get(tx, lens.id, 0) if some_lack else None
    if blank and not blank.image_count and networks_among(blank.fingerprints):
        # In the transaction of a library's first pictures, so that no search finds them all waiting.
        model, model_id = unfitted_model(), secrets.token_hex(16)
        fallback = replace(blank, model_id=model_id, fingerprints=model.fingerprints, basis=FALLBACK)
        versions.put(tx, fallback, model.packed())


def retry_build(tx: sa.Connection, *chosen: Lens) -> None:
    """Queues each lens's failed build again: its cause, such as a missing model, may have been mended."""
    for lens in chosen:
        if jobs.last_error(tx, lens.id, "build"):
            jobs.enqueue(tx, "build", lens.id)


def queue_adaptation(tx: sa.Connection, lens: Lens, *, after_a_pause: bool = False) -> None:
    """Queues an adaptation. A pause is longer than that between two marks on one page."""
    jobs.enqueue(tx, "adapt", lens.id, _DEBOUNCE * (4 if after_a_pause else 1))


def schedule_builds(tx: sa.Connection, arrived: Sequence[Collection[str]] = ()) -> None:
    for lens in lenses.every(tx):
        schedule_build(tx, lens, arrived)
