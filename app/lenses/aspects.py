"""The aspects of a lens: which it has, and what share each has in its ranking."""

from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from likewise.app.common.descriptors import descriptors_named
from likewise.app.common.errors import Conflict
from likewise.app.common.schemas import DEFAULT_LENS
from likewise.app.lenses.model import Model
from likewise.app.lenses.scheduling import networks_among
from likewise.features.descriptors.registry import (
    ASPECTS,
    DEFAULT_DESCRIPTORS,
    DESCRIPTORS,
    OBJECTS_LENS,
    aspects_among,
)
from likewise.learning.metric.aspects import Mix, mix_of, weighed_by
from likewise.storage.records import versions
from likewise.storage.records.lenses import Lens

_DIGITS = 4


def require_aspects(lens: Lens, wanted: Iterable[str]) -> None:
    """Raises `Conflict` for an aspect that none of the lens's descriptors sees, and says how to get it."""
    own, usual = (
        aspects_among(lens.descriptors),
        aspects_among(OBJECTS_LENS) | aspects_among(DEFAULT_DESCRIPTORS),
    )
    for aspect in (aspect for aspect in ASPECTS if aspect in wanted and aspect not in own):
        added = [usual[aspect]]
        command = f"lens set {lens.name} --descriptors {','.join([*lens.descriptors, *added])}"
        if lens.name == DEFAULT_LENS and networks_among(added) and not networks_among(lens.descriptors):
            command = "objects on"
        raise Conflict(
            f"The lens {lens.name!r} has no descriptor that sees {aspect}. Give it one: likewise {command}"
        )


def starting_shares(descriptors: Collection[str], aspects: Mix | None) -> Mix:
    """Gives each aspect's share to its best descriptor. It is empty for the usual start."""
    best = aspects_among(descriptors)
    return mix_of({name: (aspects or {}).get(aspect, 0) for aspect, name in best.items()})


def shares_in_use(tx: sa.Connection, lens: Lens) -> Mix:
    """Gives the share of each aspect that the lens has in the ranking of its active version."""
    by_descriptor = _learned_shares(tx, lens) or starting_shares(lens.descriptors, lens.aspects)
    if not by_descriptor:
        by_descriptor = {name: one.weight**2 for name, one in descriptors_named(tx, lens.descriptors).items()}
    summed: Mix = dict.fromkeys(aspects_among(lens.descriptors), 0.0)
    for name in by_descriptor.keys() & DESCRIPTORS.keys():
        if (aspect := DESCRIPTORS[name].aspect) and aspect in summed:
            summed[aspect] += by_descriptor[name]
    return rounded(dict.fromkeys(summed, 0.0) | (mix_of(summed) or mix_of(dict.fromkeys(summed, 1))))


def rounded(mix: Mapping[str, float]) -> Mix:
    """Rounds shares so that they still add up to 1."""
    shares = {name: round(share, _DIGITS) for name, share in mix.items()}
    if largest := max(shares, key=shares.__getitem__, default=None):
        shares[largest] = round(shares[largest] + 1 - sum(shares.values()), _DIGITS)
    return shares


def _learned_shares(tx: sa.Connection, lens: Lens) -> Mix | None:
    learned = versions.get(tx, lens.id, lens.active_version) if lens.active_version else None
    if learned is None or learned.mix or learned.pruned:
        return learned.mix if learned else None
    model = Model.unpacked(versions.model(tx, learned.model_id))
    return weighed_by(model.metric, model.projection.sizes)
