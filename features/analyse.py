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


def analyse(
    content: bytes, descriptors: Collection[str], with_pixels: bool = False, **options: Any
) -> Analysis:
    """Decodes a file with these `options`, and analyses it."""
    picture = decode(content, **options)
    return replace(analyses_of([picture], descriptors)[0], pixels=picture.pixels if with_pixels else None)


def analyse_all(contents: list[bytes], descriptors: Collection[str], memory: int) -> list[Analysis | None]:
    """Analyses several files. One that is refused gives None."""
    pictures = {}
    for place, content in enumerate(contents):
        with suppress(UndecodableImage):
            pictures[place] = decode(content, memory=memory)
    analyses = dict(zip(pictures, analyses_of(list(pictures.values()), descriptors), strict=True))
    return [analyses.get(place) for place in range(len(contents))]


def analyses_of(pictures: list[Picture], descriptors: Collection[str]) -> list[Analysis]:
    """Runs each step for all pictures in turn, while its code is in the processor's caches."""
    pixels = [picture.pixels for picture in pictures]
    thumbnails = list(map(encode_jpeg, pixels))
    sketches = list(map(sketch, pixels))
    vectors = {DESCRIPTORS[name].fingerprint: DESCRIPTORS[name].describe(pixels) for name in descriptors}
    return [
        Analysis(
            **dict[str, Any](vars(picture), pixels=None),
            thumbnail=thumbnails[row],
            sketch=sketches[row],
            vectors={fingerprint: rows[row] for fingerprint, rows in vectors.items()},
        )
        for row, picture in enumerate(pictures)
    ]
