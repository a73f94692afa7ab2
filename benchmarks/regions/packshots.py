"""Whether a packshot alone finds its product: pasted small into scenes, and photographed in a store."""

import random
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image
from scipy.ndimage import binary_closing, binary_fill_holes

from benchmarks.regions.boxed_set import BoxedSet, average_precision, indexed
from benchmarks.tables import print_header, print_row
from likewise.features.decoding.decode import encode_jpeg

PASTES = 20
SHARE = 1 / 3  # of a scene's short side, for the product's long one
_WHITE = 245


def measure(shelf: Path, scenes: BoxedSet, *, verified: bool) -> None:
    packshots = sorted((shelf / "catalogue").iterdir())
    counts = _in_scenes(packshots, scenes.pictures, verified=verified)
    print_header("packshots", f"pastes among the first {PASTES}", "fewest", "mAP of photos in a store")
    in_store = fmean(_in_store(packshots, shelf, verified=verified))
    print_row(str(len(packshots)), f"{fmean(counts):.1f} of {PASTES}", str(min(counts)), f"{in_store:.3f}")


def _in_scenes(packshots: list[Path], scenes: list[Path], *, verified: bool) -> list[int]:
    """Puts each product into scenes of its own, which take the place of those without it."""
    counts, chance = [], random.Random(0)
    with indexed(scenes, verified=verified) as (library, ids):
        for packshot in packshots:
            product, chosen = _cut_out(packshot), chance.sample(scenes, PASTES)
            added = [one.id or 0 for one in library.add([_pasted(product, path, chance) for path in chosen])]
            library.index_regions()
            library.index_originals(verified)
            hits = library.search(packshot, PASTES, inside=True, exclude=[ids[path] for path in chosen])
            counts.append(sum(hit.id in added for hit in hits))
            library.delete(added, for_good=True)
    return counts


def _in_store(packshots: list[Path], shelf: Path, *, verified: bool) -> list[float]:
    photos = sorted(path for part in ("ask", "teach") for path in (shelf / part).glob("*/*"))
    with indexed(photos, verified=verified) as (library, ids):
        return [
            average_precision([hit.id for hit in library.search(packshot, 1000, inside=True)], wanted)
            for packshot in packshots
            if (wanted := {ids[path] for path in photos if path.parent.name == packshot.stem})
        ]


def _cut_out(packshot: Path) -> Image.Image:
    """Leaves out the white ground, which would give the paste away."""
    product = Image.open(packshot).convert("RGB")
    is_product = binary_fill_holes(binary_closing(np.asarray(product).min(axis=2) < _WHITE, iterations=3))
    product.putalpha(Image.fromarray(is_product).convert("L"))
    return product.crop(product.getbbox())


def _pasted(product: Image.Image, path: Path, chance: random.Random) -> bytes:
    scene = Image.open(path).convert("RGB")
    scale = SHARE * min(scene.size) / max(product.size)
    small = product.resize((round(scale * product.width), round(scale * product.height)))
    place = chance.randrange(scene.width - small.width), chance.randrange(scene.height - small.height)
    scene.paste(small, place, small)
    return encode_jpeg(np.asarray(scene))
