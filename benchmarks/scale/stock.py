"""Descriptors of real pictures, from which a library of any size is mixed."""

import hashlib
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.descriptions import cache_directory, pictures_in_class_folders
from benchmarks.labelled_set import QUERY_EVERY
from likewise.app.common.settings import usable_cores
from likewise.features.decoding.decode import SIDE, decode
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.learning.types import Floats, Rows

VARIANTS = 4
INGREDIENTS = 3


@dataclass(frozen=True)
class Stock:
    raw: dict[str, Floats]  # by descriptor: `VARIANTS` rows for each picture that is not held out
    classes: NDArray[np.str_]
    held_out: list[Path]

    def library(self, size: int) -> Path:
        """Names the directory in which a library of so many images of this stock is kept."""
        digest = hashlib.sha256(repr([DESCRIPTORS[name].fingerprint for name in self.raw]).encode())
        return cache_directory() / f"library-{len(self.classes)}-{digest.hexdigest()[:8]}-{size}"

    def queries(self, count: int) -> list[Path]:
        return [self.held_out[n] for n in np.linspace(0, len(self.held_out) - 1, count).astype(int)]

    def mixed(self, count: int, rng: np.random.Generator) -> tuple[NDArray[np.str_], dict[str, Floats]]:
        """Each is a mean, with random weights, of variants of one class: roughly a collage of them."""
        _, starts, of_row, sizes = np.unique(
            self.classes, return_index=True, return_inverse=True, return_counts=True
        )
        chosen = of_row[rng.integers(len(of_row), size=count)]
        rows: Rows = starts[chosen, None] + rng.integers(sizes[chosen, None], size=(count, INGREDIENTS))
        weights = rng.dirichlet(np.ones(INGREDIENTS), count).astype(np.float32)
        return self.classes[rows[:, 0]], {
            n: np.einsum("ij,ijk->ik", weights, v[rows]) for n, v in self.raw.items()
        }


def class_of(path: Path) -> str:
    return f"{path.parent.parent.name}/{path.parent.name}"


def stock_of(folders: Sequence[Path], descriptors: Sequence[str] = DEFAULT_DESCRIPTORS) -> Stock:
    paths = [path for folder in folders for path in pictures_in_class_folders(folder.resolve())]
    sources = [path for n, path in enumerate(paths) if n % QUERY_EVERY]
    recipe = sources, VARIANTS, [DESCRIPTORS[name].fingerprint for name in descriptors]
    cached = cache_directory() / f"stock-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}.npz"
    if not cached.exists():
        with ThreadPoolExecutor(usable_cores()) as pool:
            described = list(pool.map(partial(_variants, descriptors), range(len(sources)), sources))
        cached.parent.mkdir(parents=True, exist_ok=True)
        np.savez(draft := cached.with_suffix(".draft.npz"), *map(np.vstack, zip(*described, strict=True)))
        draft.replace(cached)
    with np.load(cached) as arrays:
        raw = dict(zip(descriptors, arrays.values(), strict=True))
    return Stock(raw, np.repeat([class_of(path) for path in sources], VARIANTS), paths[::QUERY_EVERY])


def _variants(descriptors: Sequence[str], seed: int, path: Path) -> list[Floats]:
    picture, chance = Image.fromarray(decode(path.read_bytes(), side=2 * SIDE).pixels), random.Random(seed)
    variants = [picture, *(_altered(picture, chance) for _ in range(VARIANTS - 1))]
    pixels = [np.array(ImageOps.contain(variant, (SIDE, SIDE))) for variant in variants]
    # Picture by picture, so that the aspects share the network's pass.
    rows = [[DESCRIPTORS[name].describe([one]) for name in descriptors] for one in pixels]
    return list(map(np.vstack, zip(*rows, strict=True)))


def _altered(picture: Image.Image, chance: random.Random) -> Image.Image:
    """A crop, perhaps flipped, in other brightness, saturation and white balance."""
    width, height = (round(side * chance.uniform(0.6, 1)) for side in picture.size)
    left, top = chance.randint(0, picture.width - width), chance.randint(0, picture.height - height)
    part = picture.crop((left, top, left + width, top + height))
    part = ImageEnhance.Color(ImageOps.mirror(part) if chance.random() < 0.5 else part).enhance(
        chance.uniform(0.7, 1.3)
    )
    brightness = chance.uniform(0.8, 1.2)
    gains = [brightness * chance.uniform(0.9, 1.1) for _ in "RGB"]
    return part.point([min(round(level * gain), 255) for gain in gains for level in range(256)])
