"""Computes all that is kept of a file where it is decoded, so that its pixels need not travel."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Picture, Pixels, decode, encode_jpeg
from likewise.features.decoding.facts.values import Facts
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.features.duplicates.candidates import Sketch, sketch
from likewise.features.errors import UndecodableImage


@dataclass(frozen=True)
class Analysis:
    format: str
    media_type: str
    width: int
    height: int
    facts: Facts
    thumbnail: bytes
    sketch: Sketch
    vectors: dict[str, NDArray[np.float32]]  # by fingerprint
    pixels: Pixels | None = None  # only on request, for a network that would have them decoded again


def decode_or_analyse(
    content: bytes | list[bytes],
    analyse_with: Collection[str] | None = None,
    with_pixels: bool = False,
    **options: Any,
) -> Picture | Analysis | list[Analysis | None]:
    """Decodes, and analyses too if `analyse_with` names descriptors. In a list, a refusal gives None."""
    if not isinstance(content, list):
        picture = decode(content, **options)
        if analyse_with is None:
            return picture
        return replace(_analyses([picture], analyse_with)[0], pixels=picture.pixels if with_pixels else None)
    pictures = {}
    for place, each in enumerate(content):
        with suppress(UndecodableImage):
            pictures[place] = decode(each, **options)
    analyses = dict(zip(pictures, _analyses(list(pictures.values()), analyse_with or ()), strict=True))
    return [analyses.get(place) for place in range(len(content))]


def _analyses(pictures: list[Picture], descriptors: Collection[str]) -> list[Analysis]:
    """Runs each step for all pictures in turn, while its code is in the processor's caches."""
    pixels = [picture.pixels for picture in pictures]
    thumbnails = list(map(encode_jpeg, pixels))
    sketches = list(map(sketch, pixels))
    vectors = {DESCRIPTORS[name].fingerprint: DESCRIPTORS[name].describe(pixels) for name in descriptors}
    return [
        Analysis(
            **dict(vars(picture), pixels=None),
            thumbnail=thumbnails[row],
            sketch=sketches[row],
            vectors={fingerprint: rows[row] for fingerprint, rows in vectors.items()},
        )
        for row, picture in enumerate(pictures)
    ]
