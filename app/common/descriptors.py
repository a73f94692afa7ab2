"""Finds a library's descriptors by name: the built-in ones, and the user's own."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from likewise.features.descriptors.base import Descriptor
from likewise.features.descriptors.neural.lazy import Lazy
from likewise.features.descriptors.own import OwnDescriptor, Preprocessing, network_of
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.features.errors import UnknownDescriptor
from likewise.storage.db.base import Database
from likewise.storage.records import descriptors


def descriptors_named(tx: sa.Connection, names: Iterable[str]) -> dict[str, Descriptor]:
    """Raises `UnknownDescriptor` for a name that the library lacks. The user's come without their models."""
    known = DESCRIPTORS
    if not known.keys() >= set(names := list(names)):
        known = {**known, **{name: _defined(one) for name, one in descriptors.every(tx).items()}}
    for unknown in (name for name in names if name not in known):
        raise UnknownDescriptor(f"unknown descriptor {unknown!r}: choose from {', '.join(known)}")
    return {name: known[name] for name in names}


def supplied_among(tx: sa.Connection, names: Iterable[str]) -> dict[str, str]:
    """Picks the descriptors whose vectors the user supplies, and gives their fingerprints."""
    own = descriptors.every(tx) if (others := [name for name in names if name not in DESCRIPTORS]) else {}
    return {name: own[name].fingerprint for name in others if name in own and not own[name].preprocessing}


def computed_among(tx: sa.Connection, names: Iterable[str]) -> dict[str, str]:
    """Picks the descriptors that likewise computes from a picture, and gives their fingerprints."""
    found = descriptors_named(tx, names)
    supplied = supplied_among(tx, found)
    return {name: descriptor.fingerprint for name, descriptor in found.items() if name not in supplied}


@dataclass(frozen=True)
class Describers:
    """Finds descriptors that can describe. A user's model is loaded on first use, and then kept."""

    database: Database
    _with_models: dict[str, Descriptor] = field(default_factory=dict)

    def named(self, name: str) -> Descriptor:
        if name in DESCRIPTORS:
            return DESCRIPTORS[name]
        with self.database.statements() as connection:
            found = descriptors_named(connection, [name])[name]
        if not isinstance(found, OwnDescriptor) or (preprocessing := found.preprocessing) is None:
            return found
        network = Lazy(lambda: network_of(self._model(found), preprocessing), f"the model of {name}")
        return self._with_models.setdefault(found.fingerprint, replace(found, network=network))

    def _model(self, descriptor: Descriptor) -> bytes:
        with self.database.reading() as tx:
            return descriptors.model(tx, descriptor.fingerprint)


def _defined(stored: descriptors.Definition) -> OwnDescriptor:
    preprocessing = Preprocessing(**stored.preprocessing) if stored.preprocessing else None
    return OwnDescriptor.of(stored.name, stored.size, stored.fingerprint, preprocessing)
