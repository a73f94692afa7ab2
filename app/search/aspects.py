"""The aspects of one search: the mix that ranks it, and in what way each hit is close."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from likewise.app.common.errors import InvalidRequest, NotYet
from likewise.app.common.text import listed
from likewise.app.lenses.aspects import require_aspects
from likewise.app.lenses.model import AspectModel
from likewise.app.lenses.views import View
from likewise.learning.metric.aspects import Mix, mix_of
from likewise.storage.arrays import Vectors
from likewise.storage.errors import Unavailable
from likewise.storage.index.base import Found
from likewise.storage.records import queries
from likewise.storage.records.vectors import IMAGE_VECTORS


def named_mix(weights: Mix | None, stored: queries.Query | None) -> Mix | None:
    """Gives the mix that a search asks for by its `aspects`, or by being a colour."""
    mix = mix_of(weights) if weights else None
    if stored and stored.colour:
        if others := [name for name in mix or () if name != "colour"]:
            raise InvalidRequest(f"A colour has no {listed(others)}. Leave out `aspects`.")
        return {"colour": 1.0}
    if mix and stored and any(stored.words):
        raise InvalidRequest("Words have no aspects. Leave out `aspects`, or `text`, `but` and `without`.")
    return mix


def model_for(view: View, mix: Mix) -> AspectModel:
    """Returns the model that can rank by a mix, or says how or when the lens gets it."""
    require_aspects(view.lens, mix)
    if view.aspects and mix.keys() <= view.aspects.blocks.sizes.keys():
        return view.aspects
    awaited = listed(name for name in mix if not (view.aspects and name in view.aspects.blocks.sizes))
    raise NotYet(
        f"The lens {view.lens.name!r} is still describing the library's {awaited}. {view.when_built()}"
    )


def outside_vectors(aspects: AspectModel, stored: queries.Query | None) -> tuple[Vectors, set[str]]:
    """Embeds a query's pictures from outside, and names the aspects that some lack. Those are zeros."""
    if not (stored and stored.outside_ids):
        return np.empty((0, aspects.model.width), np.float32), set()
    vectors = aspects.model.embed_raw(aspects.model.partial_raw(stored.vectors, stored.outside_ids))
    if not (is_lacking := np.isnan(vectors)).any():
        return vectors, set()
    lacking = {name for name, part in aspects.blocks.columns.items() if is_lacking[:, part].any()}
    return np.nan_to_num(vectors), lacking


def closeness_by_aspect(
    view: View, inside: Sequence[int], stored: queries.Query | None, hits: Sequence[int]
) -> list[dict[str, float]]:
    """Rates each hit in the aspects that it and the query have vectors of. It waits for no index."""
    rated: dict[int, dict[str, float]] = {}
    if (aspects := view.aspects) and hits and not (stored and stored.words.text):
        outside, lacking = outside_vectors(aspects, stored)
        names = [name for name in view.aspect_names if name not in lacking]
        names = [name for name in names if name == "colour" or not (stored and stored.colour)]
        ids, vectors = _at_once(view, aspects, list(dict.fromkeys([*inside, *hits])))
        # The query's own images lead, as far as they have vectors.
        own = len(set(inside).intersection(ids[: len(inside)].tolist()))
        if names and len(examples := np.concatenate([vectors[:own], outside])):
            table = np.column_stack([aspects.blocks.closeness(name, examples, vectors) for name in names])
            rows = map(dict, map(partial(zip, names), table.round(3).tolist()))
            rated = dict(zip(ids.tolist(), rows, strict=True))
    return [rated.get(hit, {}) for hit in hits]


def _at_once(view: View, aspects: AspectModel, ids: list[int]) -> Found:
    """Looks images up in the index, or while that is behind, embeds their raw vectors."""
    if snapshot := view.snapshots.if_current(aspects.model_id, aspects.model, view.library.revision):
        with suppress(Unavailable):
            return snapshot.index.lookup(np.array(ids, np.int64))
    with view.database.statements() as connection:
        return aspects.model.embed(connection, IMAGE_VECTORS, ids)
