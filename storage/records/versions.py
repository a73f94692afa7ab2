"""Metric versions: what a lens has learned, as packed arrays."""

from dataclasses import dataclass, fields
from datetime import datetime

import sqlalchemy as sa

from likewise.storage.db.tables import experiments, lenses, metrics

KEPT_MODELS = 10
FALLBACK = "fallback"  # the basis of a version 0 that has the default descriptors in place of a network


@dataclass(frozen=True)
class MetricVersion:
    lens_id: int
    version: int
    model_id: str  # names this very model in caches, even where version 0 is replaced
    fingerprints: dict[str, str]  # by descriptor name
    recipe: str
    note: str
    estimate: dict[str, float | None] | None
    judgements: int
    pairs: int
    image_count: int
    images_ever_added: int  # plus the vectors ever supplied for its descriptors
    created_at: datetime
    pruned: bool = False
    clicks: int = 0
    basis: str | None = None  # a digest of the feedback and the settings that it was learned from
    aspects: dict[str, float] | None = None  # the lens's setting when it was fitted
    mix: dict[str, float] | None = None  # each descriptor's share, if the learner has learned those


_SELECT = sa.select(*(metrics.c[field.name] for field in fields(MetricVersion)))
_ON_TRIAL = sa.exists().where(
    experiments.c.lens_id == metrics.c.lens_id,
    experiments.c.ended_at.is_(None),
    metrics.c.version.in_([experiments.c.challenger, experiments.c.baseline]),
)
_ONE = _SELECT.where(metrics.c.lens_id == sa.bindparam("lens"), metrics.c.version == sa.bindparam("number"))


def put(tx: sa.Connection, version: MetricVersion, model: bytes) -> None:
    same = (metrics.c.lens_id == version.lens_id) & (metrics.c.version == version.version)
    tx.execute(metrics.delete().where(same))
    tx.execute(metrics.insert(), vars(version) | {"model": model})


def get(tx: sa.Connection, lens_id: int, version: int) -> MetricVersion | None:
    row = tx.execute(_ONE, {"lens": lens_id, "number": version}).first()
    return MetricVersion(*row) if row else None


def of_lens(tx: sa.Connection, lens_id: int) -> list[MetricVersion]:
    select = _SELECT.where(metrics.c.lens_id == lens_id)
    return [MetricVersion(*row) for row in tx.execute(select.order_by(metrics.c.version))]


def prune(tx: sa.Connection, lens_id: int, active_version: int) -> None:
    """Drops the learned models but those in use, the newest, and the newest milestones. The rows stay."""
    learned = [version for version in of_lens(tx, lens_id) if version.version]
    kept = learned[-KEPT_MODELS:] + _milestones(learned)[-KEPT_MODELS:]
    old = [v.version for v in learned if not (v.pruned or v in kept or v.version == active_version)]
    doomed = metrics.update().where(metrics.c.lens_id == lens_id, metrics.c.version.in_(old), ~_ON_TRIAL)
    tx.execute(doomed.values(pruned=True, model=None))


def _milestones(learned: list[MetricVersion]) -> list[MetricVersion]:
    """Picks the versions that saw more feedback than the one before, and the last before each loss of some.

    Each withdrawal or correction makes a version, and a run of those must not push out the way back.
    """
    seen = [-1, *(version.pairs + version.clicks for version in learned)]
    return [
        version
        for version, before, own, after in zip(learned, seen, seen[1:], [*seen[2:], seen[-1]], strict=False)
        if before < own or before == own > after
    ]


def prune_with(tx: sa.Connection, fingerprint: str) -> None:
    """Drops the models of the versions that use a descriptor."""
    rows = tx.execute(sa.select(metrics.c.id, metrics.c.fingerprints).where(~metrics.c.pruned))
    doomed = [row.id for row in rows if fingerprint in row.fingerprints.values()]
    tx.execute(metrics.update().where(metrics.c.id.in_(doomed)).values(pruned=True, model=None))


def delete_learned(tx: sa.Connection, lens_id: int) -> None:
    tx.execute(metrics.delete().where(metrics.c.lens_id == lens_id, metrics.c.version > 0))


def model(tx: sa.Connection, model_id: str) -> bytes:
    return bytes(tx.execute(sa.select(metrics.c.model).where(metrics.c.model_id == model_id)).scalar_one())


def model_ids_in_use(tx: sa.Connection) -> set[str]:
    """Lists those of each lens's active and newest version, version 0 and experiment."""
    in_use = metrics.c.version.in_([lenses.c.active_version, lenses.c.adapted_version, 0])
    return set(tx.scalars(sa.select(metrics.c.model_id).join(lenses).where(in_use | _ON_TRIAL)))


def unlearned_model_ids(tx: sa.Connection) -> set[str]:
    return set(tx.scalars(sa.select(metrics.c.model_id).where(metrics.c.version == 0)))


def fingerprints_in_use(tx: sa.Connection) -> set[str]:
    """Lists those of every version that can be searched with."""
    stored = tx.scalars(sa.select(metrics.c.fingerprints).where(~metrics.c.pruned))
    return {key for fingerprints in stored for key in fingerprints.values()}
