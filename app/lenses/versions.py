"""A lens's metric versions: listing them, rolling back, and starting afresh."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from likewise.app.common.errors import Conflict, NotFound
from likewise.app.common.lookups import lens_named
from likewise.app.lenses.model import fits_this_release
from likewise.app.lenses.scheduling import needed_by_any
from likewise.learning.learners.base import NO_LEARNING
from likewise.storage.db.base import Database
from likewise.storage.records import (
    clicks,
    decisions,
    feedback,
    jobs,
    lenses,
    pairs,
    traffic,
    trash,
    versions,
)
from likewise.storage.records.lenses import Lens
from likewise.storage.records.versions import MetricVersion


@dataclass(frozen=True)
class VersionState:
    metric_version: int
    active: bool
    usable: bool
    descriptors: list[str]
    recipe: str = NO_LEARNING
    note: str = ""
    estimate: dict[str, float | None] | None = None
    judgements: int = 0
    pairs: int = 0
    clicks: int = 0
    created_at: datetime | None = None


@dataclass(frozen=True)
class Versions:
    database: Database

    def of_lens(self, name: str) -> list[VersionState]:
        """Lists the versions, oldest first. Version 0 is there even before it is built."""
        with self.database.reading() as tx:
            lens = lens_named(tx, name)
            stored = [_state(lens, version) for version in versions.of_lens(tx, lens.id)]
        return stored or [VersionState(0, active=True, usable=True, descriptors=lens.descriptors)]

    def pin(self, name: str, number: int) -> None:
        with self.database.writing() as tx:
            pin(tx, lens_named(tx, name), number)

    def release(self, name: str) -> None:
        with self.database.writing() as tx:
            lens = lens_named(tx, name)
            lenses.update(tx, lens.id, active_version=lens.adapted_version, pinned=False)
            versions.prune(tx, lens.id, lens.adapted_version)

    def reset(self, name: str) -> None:
        """Keeps the lens's settings, and its count of version numbers."""
        with self.database.writing() as tx:
            lens = lenses.reset(tx, lens_named(tx, name).id)
            feedback.delete_all(tx, lens.id)
            clicks.delete_all(tx, lens.id)
            pairs.delete_all(tx, lens.id)
            decisions.delete_all(tx, lens.id)
            trash.forget_feedback(tx, lens.id)
            traffic.delete_experiment(tx, lens.id)
            versions.delete_learned(tx, lens.id)


def pin(tx: sa.Connection, lens: Lens, number: int) -> None:
    """Holds searches to a version, and ends an experiment that would show them another."""
    # Images that came since lack a descriptor that the lens has given up.
    if number and not learned_version(tx, lens, number).fingerprints.keys() <= set(needed_by_any(tx)):
        jobs.enqueue(tx, "build", lens.id)
    traffic.end_experiment(tx, lens.id)
    lenses.update(tx, lens.id, active_version=number, pinned=True)
    versions.prune(tx, lens.id, number)


def learned_version(tx: sa.Connection, lens: Lens, number: int) -> MetricVersion:
    """Reads a version above 0, or says why it cannot be searched with."""
    version = versions.get(tx, lens.id, number)
    if version is None:
        raise NotFound(f"The lens {lens.name!r} has no metric version {number}.")
    if version.pruned:
        raise Conflict(f"Metric version {number} was pruned. The list of versions tells which are usable.")
    if not fits_this_release(version):
        advice = " Release the pin." if lens.pinned and number == lens.active_version else ""
        raise Conflict(
            f"Metric version {number} was learned on descriptors that an upgrade has changed.{advice}"
        )
    return version


def _state(lens: Lens, version: MetricVersion) -> VersionState:
    return VersionState(
        metric_version=version.version,
        active=version.version == lens.active_version,
        usable=version.version == 0 or (not version.pruned and fits_this_release(version)),
        descriptors=list(version.fingerprints),
        recipe=version.recipe,
        note=version.note,
        estimate=version.estimate,
        judgements=version.judgements,
        pairs=version.pairs,
        clicks=version.clicks,
        created_at=version.created_at,
    )
