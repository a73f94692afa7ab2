"""Lists a lens's metric versions, rolls back to one, and starts afresh."""

from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.common.lookups import lens_named
from likewise.app.common.schemas import Items
from likewise.app.lenses import schemas
from likewise.app.lenses.lenses import Lenses
from likewise.app.lenses.model import fits_this_release
from likewise.app.lenses.scheduling import needed_by_any
from likewise.app.lenses.views import learned_version
from likewise.storage.db.base import Database
from likewise.storage.records import (
    clicks,
    feedback,
    jobs,
    lenses,
    traffic,
    trash,
    versions,
)


@dataclass(frozen=True)
class Versions:
    database: Database
    lenses: Lenses

    def of_lens(self, name: str) -> Items[schemas.Version]:
        """Lists the versions, oldest first. Version 0 is there even before it is built."""
        with self.database.reading() as tx:
            lens = lens_named(tx, name)
            stored = [
                schemas.Version(
                    **vars(version),
                    metric_version=version.version,
                    active=version.version == lens.active_version,
                    usable=version.version == 0 or (not version.pruned and fits_this_release(version)),
                    descriptors=list(version.fingerprints),
                )
                for version in versions.of_lens(tx, lens.id)
            ]
        return Items[schemas.Version](items=stored or [schemas.Version(descriptors=lens.descriptors)])

    def pin(self, name: str, number: int) -> schemas.Lens:
        with self.database.writing() as tx:
            pin(tx, lens_named(tx, name), number)
        return self.lenses.get(name)

    def release(self, name: str) -> schemas.Lens:
        with self.database.writing() as tx:
            lens = lens_named(tx, name)
            lenses.update(tx, lens.id, active_version=lens.adapted_version, pinned=False)
            versions.prune(tx, lens.id, lens.adapted_version)
        return self.lenses.get(name)

    def reset(self, name: str) -> schemas.Lens:
        """Forgets all feedback and learning. The lens's settings stay, and its count of version numbers."""
        with self.database.writing() as tx:
            lens = lenses.reset(tx, lens_named(tx, name).id)
            feedback.delete_all(tx, lens.id)
            clicks.delete_all(tx, lens.id)
            trash.forget_feedback(tx, lens.id)
            traffic.delete_experiment(tx, lens.id)
            versions.delete_learned(tx, lens.id)
        return self.lenses.get(name)


def pin(tx: sa.Connection, lens: lenses.Lens, number: int) -> None:
    """Holds searches to a version, and ends an experiment that would show them another."""
    # Images that came since lack a descriptor that the lens has given up.
    if number and not learned_version(tx, lens, number).fingerprints.keys() <= set(needed_by_any(tx)):
        jobs.enqueue(tx, "build", lens.id)
    traffic.end_experiment(tx, lens.id)
    lenses.update(tx, lens.id, active_version=number, pinned=True)
    versions.prune(tx, lens.id, number)
