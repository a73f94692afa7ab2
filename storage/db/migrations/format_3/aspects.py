"""Adds the aspects: their descriptors to the usual lenses, their shares, and queries by colour."""

import json
import logging
from collections.abc import Mapping
from itertools import count
from typing import Any

import sqlalchemy as sa
from alembic import op

from likewise.storage.arrays import pack, unpack

_log = logging.getLogger(__name__)
_CLASSICAL = ["palette", "outline"]
_NEURAL = ["dinov2-subject", "dinov2-colour", "dinov2-pattern", "dinov2-shape"]
# By the descriptors that format 2 gave a lens, or that its manual suggested.
_GAINS = {
    frozenset({"ccv", "histogram", "haralick", "hog"}): _CLASSICAL,
    frozenset({"dinov2-fast", "ccv", "histogram"}): _NEURAL,
    frozenset({"dinov2", "siglip", "ccv", "histogram"}): _NEURAL,
    frozenset({"dinov2-fast", "siglip", "ccv", "histogram"}): _NEURAL,
}
_lenses = sa.table(
    "lenses", sa.column("id"), *(sa.column(name, sa.JSON) for name in ("descriptors", "gained_descriptors"))
)
_metrics = sa.table(
    "metrics", sa.column("id"), sa.column("fingerprints", sa.JSON), sa.column("model", sa.LargeBinary)
)
_descriptors = sa.table("descriptors", sa.column("name"))
_settings = sa.table("settings", sa.column("name"), sa.column("value"))


def upgrade() -> None:
    """The service finds the lenses' versions 0 outdated when it opens the library, and builds them."""
    op.add_column("lenses", sa.Column("aspects", sa.JSON()))
    op.add_column("lenses", sa.Column("gained_descriptors", sa.JSON()))
    op.add_column("metrics", sa.Column("aspects", sa.JSON()))
    op.add_column("metrics", sa.Column("mix", sa.JSON()))
    op.add_column("queries", sa.Column("colour", sa.Text()))
    tx = op.get_bind()
    renamed = _rename_own_descriptors(tx)
    for lens_id, names, _ in tx.execute(sa.select(_lenses)).all():
        change = _lenses.update().where(_lenses.c.id == lens_id)
        tx.execute(change.values(descriptors=_upgraded(names, renamed)))
        if gained := _GAINS.get(frozenset(names)):
            tx.execute(change.values(gained_descriptors=gained))
    before_objects = _settings.c.name == "descriptors_before_objects"
    if stored := tx.scalar(sa.select(_settings.c.value).where(before_objects)):
        names = _upgraded(json.loads(stored), renamed)
        tx.execute(_settings.update().where(before_objects).values(value=json.dumps(names)))


def _upgraded(names: list[str], renamed: Mapping[str, str]) -> list[str]:
    return [renamed.get(name, name) for name in names] + _GAINS.get(frozenset(names), [])


def _rename_own_descriptors(tx: sa.Connection) -> dict[str, str]:
    """Moves the user's descriptors off the names that are built in now, and returns their new ones."""
    own, renamed = set(tx.scalars(sa.select(_descriptors.c.name))), {}
    for name in sorted(own.intersection(_CLASSICAL + _NEURAL)):
        renamed[name] = next(new for n in count() if (new := f"my-{name}{n or ''}") not in own)
        tx.execute(_descriptors.update().where(_descriptors.c.name == name).values(name=renamed[name]))
        _log.warning("Your descriptor %s is now named %s, as that name is built in.", name, renamed[name])

    def with_new_names(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {renamed.get(name, name): value for name, value in by_name.items()}

    def array_name(name: str) -> str:
        block, _, field = name.removeprefix("projection/").rpartition(".")
        return f"projection/{renamed[block]}.{field}" if block in renamed else name

    for row_id, fingerprints in tx.execute(sa.select(_metrics.c.id, _metrics.c.fingerprints)).all():
        if renamed.keys() & fingerprints:
            this = _metrics.c.id == row_id
            tx.execute(_metrics.update().where(this).values(fingerprints=with_new_names(fingerprints)))
            if model := tx.scalar(sa.select(_metrics.c.model).where(this)):
                description, arrays = unpack(model)
                description["fingerprints"] = with_new_names(description["fingerprints"])
                model = pack(description, {array_name(name): array for name, array in arrays.items()})
                tx.execute(_metrics.update().where(this).values(model=model))
    return renamed
