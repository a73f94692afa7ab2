"""Gathers the facts that a file holds, from its EXIF, XMP and IPTC."""

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.ImageFile import ImageFile
from PIL.IptcImagePlugin import getiptcinfo
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.decoding.facts.xmp import from_xmp, keywords_of

_KEYWORDS, _DATE_CREATED, _TIME_CREATED, _CAPTION = 25, 55, 60, 120  # IPTC's datasets
_SUBDIRECTORIES = (IFD.Exif, IFD.GPSInfo)
_SETTINGS = ('{"', "<?xml", "<OME", "ImageJ=")  # what scientific programs keep in a TIFF's description

Tags = Mapping[int, Any]


def facts_of(image: Image.Image) -> Facts:
    """Reads what Pillow has found in an opened file. It never raises."""
    exif = iptc = NO_FACTS
    with suppress(Exception):  # The parsers raise nearly every built-in type on damaged input.
        if first := image.getexif():
            exif = _from_exif(first, *(_or_empty(first.get_ifd, ifd) for ifd in _SUBDIRECTORIES))
    with suppress(Exception):
        if image.format == "TIFF" or "photoshop" in image.info:
            iptc = _from_iptc(getiptcinfo(cast("ImageFile", image)) or {})
    return _gathered(exif, image.info.get("xmp") or image.info.get("XML:com.adobe.xmp"), iptc)


def tiff_facts(content: bytes) -> Facts:
    """Reads a file that is laid out as a TIFF, and that Pillow does not open. It never raises."""
    with suppress(Exception):
        first = tiff_directory(content)
        others = (_or_empty(lambda tag: tiff_directory(content, first[tag]), ifd) for ifd in _SUBDIRECTORIES)
        return _gathered(_from_exif(first, *others), first.get(Base.XMLPacket))
    return NO_FACTS


def cr3_facts(content: bytes) -> Facts:
    """Reads a CR3, which keeps each directory as a small TIFF in a box. It never raises."""

    def boxed(name: bytes) -> Tags:
        start = content.index(name, 0, 262_144) + 4
        return tiff_directory(content[start : start + 65536])

    with suppress(Exception):
        return _from_exif(*(_or_empty(boxed, name) for name in (b"CMT1", b"CMT2", b"CMT4")))
    return NO_FACTS


def tiff_directory(content: bytes, offset: int | None = None) -> Tags:
    """Reads a directory, by default the first. Olympus and Panasonic differ only in the magic number."""
    header = b"II+\0" + content[4:16] if b"+" in content[2:4] else b"II*\0" + content[4:8]
    tags, stream = ImageFileDirectory_v2(header, prefix=content[:2]), io.BytesIO(content)
    stream.seek(tags.next if offset is None else offset)
    tags.load(stream)
    return tags


def _or_empty(read: Callable[[Any], Tags], key: object) -> Tags:
    """Reads one directory of EXIF, so that a damaged one does not cost the others."""
    with suppress(Exception):
        return read(key)
    return {}


def _gathered(exif: Facts, packet: Any, iptc: Facts = NO_FACTS) -> Facts:
    """Combines the sources. The camera knows best when, where and with what, and editors what it shows."""
    if isinstance(packet, tuple) and len(packet) == 1:  # A TIFF tag of no stated type
        [packet] = packet
    packet = values.decoded(packet) if isinstance(packet, bytes) else packet
    xmp = from_xmp(packet) if isinstance(packet, str) else NO_FACTS
    if exif is xmp is iptc is NO_FACTS:
        return NO_FACTS
    # IPTC repeats XMP's keywords, but cut short, in an unknown encoding, or as they were before an edit.
    iptc = replace(iptc, keywords=(), hierarchies=()) if xmp.keywords else iptc
    shot, edited = Facts.combined([exif, xmp, iptc]), Facts.combined([xmp, iptc, exif])
    taken_at = shot.taken_at or shot.created_at
    return replace(
        shot,
        taken_at=taken_at,
        created_at=None,
        caption=edited.caption,
        rating=edited.rating,
        only_in_iptc=tuple(word for word in iptc.keywords if word not in exif.keywords) or None,
    )


def _from_exif(first: Tags, details: Tags, gps: Tags) -> Facts:
    """Reads the tags, except the plain `DateTime`: it dates the last edit."""

    def text(tag: int) -> str | None:
        return _text(details.get(tag) or first.get(tag))  # Some RAW files have all in the first directory.

    description = text(Base.ImageDescription) or ""
    return Facts(
        taken_at=values.moment(text(Base.DateTimeOriginal)) or values.moment(text(Base.DateTimeDigitized)),
        keywords=values.keywords(_windows_text(first.get(Base.XPKeywords)).split(";")),
        caption=values.caption(None if description.startswith(_SETTINGS) else description)
        or values.caption(_windows_text(first.get(Base.XPTitle))),
        rating=values.rating(first.get(Base.Rating)),
        camera=values.camera(text(Base.Make), text(Base.Model)),
        lens=values.lens(text(Base.LensModel)),
        place=values.place(
            values.degrees(gps.get(GPS.GPSLatitude), _text(gps.get(GPS.GPSLatitudeRef))),
            values.degrees(gps.get(GPS.GPSLongitude), _text(gps.get(GPS.GPSLongitudeRef))),
        ),
    )


def _text(value: object) -> str | None:
    """Decodes a tag anew: Pillow takes every text for Latin-1, and most programs write UTF-8."""
    if isinstance(value, str) and max(value, default="") <= "\xff":
        value = value.encode("latin-1")
    if isinstance(value, bytes):
        return values.decoded(value.partition(b"\0")[0])
    return value if isinstance(value, str) else None


def _windows_text(value: object) -> str:
    return value.decode("utf-16-le", "ignore").partition("\0")[0] if isinstance(value, bytes) else ""


def _from_iptc(records: Mapping[tuple[int, int], bytes | list[bytes]]) -> Facts:
    """Reads the datasets of record 2, as Pillow's `getiptcinfo` gives them."""

    def texts(dataset: int) -> list[str]:
        found = records.get((2, dataset), [])
        return [values.decoded(data) for data in (found if isinstance(found, list) else [found]) if data]

    day, time, caption = (next(iter(texts(n)), "") for n in (_DATE_CREATED, _TIME_CREATED, _CAPTION))
    keywords, hierarchies = keywords_of(texts(_KEYWORDS))
    return Facts(
        taken_at=values.moment(f"{day} {time}") or values.moment(day),
        keywords=keywords,
        hierarchies=hierarchies,
        caption=values.caption(caption),
    )
