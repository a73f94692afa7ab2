"""Derives an image's facts, keywords and date from all that is known of it.

Each source is stored as it was read, so one that changes or goes needs no other to be read again.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, time
from typing import NamedTuple

import sqlalchemy as sa

from likewise.features.decoding.facts.outside import date_in_name
from likewise.features.decoding.facts.values import Facts
from likewise.features.decoding.geometry import UPRIGHT, turn_between
from likewise.storage.db.base import chunks
from likewise.storage.records import images, partners, photos, tags
from likewise.storage.records.images import DateSource, Image
from likewise.storage.records.photos import Dates, Json, Photo, PhotoFacts
from likewise.storage.records.sources import with_parts


class _Sources(NamedTuple):
    """What is said of an image, the most trusted first."""

    xmp: Facts  # of sidecars
    embedded: Facts
    takeout: Facts
    copies: Facts


def wanted_turn(embedded: Facts, sidecars: Iterable[Json]) -> int:
    """Gives the turn that takes a picture from its file's orientation to that of its sidecars."""
    stated = _combined(place.get("xmp") for place in sidecars).orientation
    return turn_between(embedded.orientation or UPRIGHT, stated) if stated else UPRIGHT


def renew_facts(tx: sa.Connection, ids: Iterable[int], embedded: Mapping[int, Facts | None] = {}) -> int:
    """Brings images up to date with their sources, and returns how many changed.

    Call it after their names, paths, sidecars or merged copies change. `embedded` is of files just read.
    An image that is to be turned is left for rereading, since that needs its file.
    """
    changed = 0
    for some in chunks(sorted(with_parts(tx, ids))):
        stored, tagged = photos.by_ids(tx, some), tags.with_origins(tx, some)
        found, copies = images.by_ids(tx, some), photos.of_merged_copies(tx, some)
        sidecars = photos.of_sidecars(tx, list({image.file_id for image in found.values()}))
        rows, dates = dict[int, Photo](), dict[int, Dates]()
        given, withdrawn = list[tuple[int, str]](), list[tuple[int, str]]()
        unturned, paths = [], dict[int, set[str]]()
        for i, image in found.items():
            said = _Sources(
                _combined(place.get("xmp") for place in sidecars[image.file_id]),
                embedded.get(i) or Facts.from_json(stored[i].embedded),
                _combined(place.get("takeout") for place in sidecars[image.file_id]),
                _combined(copies[i]),
            )
            photo, dated, keywords = _derived(image, stored[i], said, tagged[i])
            paths[i] = _with_starts(path for source in said for path in source.hierarchies)
            known = {*tagged[i], *(stored[i].offered_keywords or ())}
            given += [(i, word) for word in keywords if word not in known]
            withdrawn += [
                (i, tag) for tag, was_given in tagged[i].items() if was_given and tag not in keywords
            ]
            if photo != stored[i]:
                rows[i] = photo
            if dated != (image.taken_at, image.dated_at, image.dated_from):
                dates[i] = dated
            if not image.source_id and wanted_turn(said.embedded, sidecars[image.file_id]) != image.turn:
                unturned.append(i)
        photos.UNTURNED.add(tx, unturned)
        photos.put(tx, rows)
        photos.put_dates(tx, dates)
        partners.renew(tx, some)
        tags.change_keywords(tx, given, withdrawn)
        tags.put_hierarchies(tx, paths)
        changed += len({*rows, *dates, *unturned})
    return changed


def left_by(tx: sa.Connection, image_id: int) -> Json:
    """Gives the facts that an image leaves to the one that it is merged into. Its keywords go as tags."""
    image, facts = images.by_ids(tx, [image_id])[image_id], photos.facts_of(tx, [image_id])[image_id]
    place = None if facts.latitude is None or facts.longitude is None else (facts.latitude, facts.longitude)
    left = Facts(
        caption=facts.caption, rating=facts.rating, camera=facts.camera, lens=facts.lens, place=place
    )
    return (
        left if image.date_source in ("file", "added") else replace(left, taken_at=image.dated_at)
    ).as_json()


def _with_starts(paths: Iterable[str]) -> set[str]:
    """Adds `a|b` for `a|b|c`. A single level is a tag already."""
    split = (path.split("|") for path in paths)
    return {"|".join(levels[:depth]) for levels in split for depth in range(2, len(levels) + 1)}


def _combined(stored: Iterable[Json | None]) -> Facts:
    return Facts.combined(map(Facts.from_json, stored))


def _derived(
    image: Image, stored: Photo, sources: _Sources, tagged: Collection[str]
) -> tuple[Photo, Dates, set[str]]:
    """Returns the image's row, its dates and its keywords."""
    said = Facts.combined(sources)
    keywords = set(said.keywords)
    if sources.xmp.keywords:  # IPTC gives way to XMP beside the file, as it does to XMP within.
        keywords -= {*(sources.embedded.only_in_iptc or ())} - {*sources.xmp.keywords}
    taken_at = image.taken_at or sources.embedded.taken_at
    named_at = date_in_name(image.name) or stored.named_at
    own_date = taken_at or (stored.own_date if image.dated_from else None) or image.dated_at
    source, dated_at = _best_date(taken_at, named_at, sources) or (None, own_date)
    dated_from = None if source == "taken" else source
    # A keyword that the user took off is remembered even while no source has it, or it would return with one.
    declined = (word for word in stored.offered_keywords or () if word not in tagged)
    photo = Photo(
        PhotoFacts(said.caption, said.rating or None, said.camera, said.lens, *(said.place or (None, None))),
        sources.embedded.as_json() or None,
        sorted({*keywords, *declined}) or None,
        named_at,
        own_date if dated_from else None,
    )
    return photo, Dates(taken_at, dated_at, dated_from), keywords


def _best_date(
    taken_at: datetime | None, named_at: datetime | None, sources: _Sources
) -> tuple[DateSource, datetime] | None:
    corrected = sources.xmp.taken_at
    # Most sidecars only repeat the camera's time, or its day.
    if taken_at and corrected in (taken_at, datetime.combine(taken_at, time.min)):
        corrected = None
    in_order: list[tuple[DateSource, datetime | None]] = [
        ("sidecar", corrected),
        ("taken", taken_at),
        ("sidecar", sources.xmp.created_at),
        ("takeout", sources.takeout.taken_at),
        ("name", named_at),
        ("copy", sources.copies.taken_at),
    ]
    return next(((source, date) for source, date in in_order if date), None)
