"""Reads the boxes of a container such as HEIF and AVIF. A malformed property counts as absent."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from likewise.features.decoding.aspect import plausible_aspect
from likewise.features.decoding.colour import ColourCodes
from likewise.features.decoding.orientation import UPRIGHT, composed

Box = tuple[bytes, memoryview, bool]
"""Its kind, its body, and whether the data ends before it does."""

_TO_SAMPLE_ENTRIES = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
_SAMPLE_ENTRY_BYTES = 78


@dataclass(frozen=True)
class Properties:
    """How the primary picture is to be shown. Its pixels are stretched before they are turned."""

    colour_codes: ColourCodes | None = None
    pixel_aspect: float = 1
    orientation: int = UPRIGHT


def properties_of(content: bytes) -> Properties:
    """Reads the primary picture's own properties. A gain map or a thumbnail beside it has others."""
    found = Properties()
    with suppress(LookupError, struct.error):
        for kind, body, _ in _property_boxes(memoryview(content)):
            if kind == b"colr" and bytes(body[:4]) == b"nclx":
                found = replace(found, colour_codes=ColourCodes(*struct.unpack_from(">HH", body, 4)))
            elif kind == b"pasp":
                found = replace(found, pixel_aspect=plausible_aspect(*struct.unpack_from(">II", body)))
            elif kind in (b"irot", b"imir"):
                turn = (1, 8, 3, 6)[body[0] & 3] if kind == b"irot" else (4, 2)[body[0] & 1]
                found = replace(found, orientation=composed(found.orientation, turn))
    return found


def is_cut_short(content: bytes) -> bool:
    """Whether the box with the pixels reaches past the end. Other trailing data is no concern."""
    return any(kind == b"mdat" and is_cut for kind, _, is_cut in boxes(memoryview(content)))


def boxes(data: memoryview) -> Iterator[Box]:
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        start, size = (16, int.from_bytes(data[8:16])) if size == 1 else (8, size or len(data))
        if size < start:
            return
        yield kind, data[start:size], size > len(data)
        data = data[size:]


def _inside(data: memoryview, *path: bytes) -> memoryview:
    """Returns the body of the first box at a path, or nothing."""
    for wanted in path:
        data = next((body for kind, body, _ in boxes(data) if kind == wanted), data[:0])
    return data


def _property_boxes(file: memoryview) -> list[Box]:
    meta = _inside(file, b"meta")[4:]
    if not (primary := _inside(meta, b"pitm")):  # A sequence need not have a still picture.
        entry = _inside(_inside(file, *_TO_SAMPLE_ENTRIES)[8:], b"av01")
        return list(boxes(entry[_SAMPLE_ENTRY_BYTES:]))
    every, table = list(boxes(_inside(meta, b"iprp", b"ipco"))), _inside(meta, b"iprp", b"ipma")
    # The table lists each item's id, a count, and so many places, whose top bit is a flag.
    id_bytes, place_bytes, start = 4 if table[0] else 2, 1 + (table[3] & 1), 8
    while True:
        first = start + id_bytes + 1
        end = first + table[first - 1] * place_bytes
        if int.from_bytes(table[start : first - 1]) == int.from_bytes(primary[4:]):
            places = (int.from_bytes(table[at : at + place_bytes]) for at in range(first, end, place_bytes))
            return [every[n - 1] for place in places if (n := place % 2 ** (8 * place_bytes - 1))]
        start = end
