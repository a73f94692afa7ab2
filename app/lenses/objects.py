"""The offer to recognise objects: giving the default lens a small network, and taking it back."""

import json
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from likewise.app.common.lookups import lens_named
from likewise.app.common.schemas import DEFAULT_LENS
from likewise.app.lenses.lenses import Lenses
from likewise.app.lenses.scheduling import networks_among
from likewise.app.lenses.schemas import LensBody
from likewise.features.descriptors.neural.checkpoints import has_runtime, require_extra
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, OBJECTS_LENS
from likewise.storage.db.base import Database
from likewise.storage.records import settings

ObjectsState = Literal["offered", "declined", "on", "other_network", "unavailable"]

_NETWORK = networks_among(OBJECTS_LENS)[0]  # The others read the same one.


@dataclass(frozen=True)
class Objects:
    database: Database
    lenses: Lenses

    def state(self) -> ObjectsState:
        with self.database.reading() as tx:
            networks, is_declined = networks_among(_descriptors(tx)), settings.get(tx, "objects_declined")
        if networks:
            return "on" if _NETWORK in networks else "other_network"
        if not has_runtime():
            return "unavailable"
        return "declined" if is_declined else "offered"

    def turn_on(self) -> None:
        """Gives the default lens the network, unless it has one. A lens that failed to get it tries again."""
        require_extra(_NETWORK)
        with self.database.writing() as tx:
            if is_new := not networks_among(before := _descriptors(tx)):
                settings.put(tx, "descriptors_before_objects", json.dumps(before))
                settings.delete(tx, "networks_paused")
        self.lenses.put(DEFAULT_LENS, LensBody(descriptors=list(OBJECTS_LENS)) if is_new else LensBody())

    def turn_off(self) -> None:
        """Declines the offer, and gives the lens back what it had. Descriptors that were added since stay."""
        with self.database.writing() as tx:
            settings.put(tx, "objects_declined", "yes")
            present, stored = _descriptors(tx), settings.get(tx, "descriptors_before_objects")
        if _NETWORK in present:
            before = json.loads(stored) if stored else DEFAULT_DESCRIPTORS
            added = (name for name in present if name not in OBJECTS_LENS)
            self.lenses.put(DEFAULT_LENS, LensBody.model_construct(descriptors=[*before, *added]))


def _descriptors(tx: sa.Connection) -> list[str]:
    return lens_named(tx, DEFAULT_LENS).descriptors
