"""The demo library: crops of ten photos in six tints, so that a lens can learn either notion.

The photos ship inside the scikit-image and scikit-learn wheels. We crop and recolour them.

- astronaut: Eileen Collins, by NASA, public domain
- cat: Stefan van der Walt, CC0
- coffee: Rachel Michetti, CC0
- coins: Brooklyn Museum Collection, no known copyright restrictions
- dahlia: vultilion (flickr.com/photos/vultilion), CC BY 2.0
- galaxies: the Hubble eXtreme Deep Field, by NASA, public domain
- pagoda: danielbuechele (flickr.com/photos/danielbuechele), CC BY 2.0
- pebbles: CC0Textures, CC0
- photographer: Lav Varshney, CC0
- rocket: SpaceX, public domain

CC BY 2.0 is at https://creativecommons.org/licenses/by/2.0/.
"""

import random
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

SIDE = 320
CROPS = 5


class Subject(NamedTuple):
    """A photo in an installed package. The focus is given as fractions of its width and height."""

    package: str
    file: str
    focus: tuple[float, float]


SUBJECTS = {
    "astronaut": Subject("scikit-image", "skimage/data/astronaut.png", (0.44, 0.25)),
    "cat": Subject("scikit-image", "skimage/data/chelsea.png", (0.53, 0.52)),
    "coffee": Subject("scikit-image", "skimage/data/coffee.png", (0.5, 0.42)),
    "coins": Subject("scikit-image", "skimage/data/coins.png", (0.5, 0.55)),
    "dahlia": Subject("scikit-learn", "sklearn/datasets/images/flower.jpg", (0.49, 0.54)),
    "galaxies": Subject("scikit-image", "skimage/data/hubble_deep_field.jpg", (0.5, 0.5)),
    "pagoda": Subject("scikit-learn", "sklearn/datasets/images/china.jpg", (0.33, 0.42)),
    "pebbles": Subject("scikit-image", "skimage/data/gravel.png", (0.5, 0.5)),
    "photographer": Subject("scikit-image", "skimage/data/camera.png", (0.47, 0.36)),
    "rocket": Subject("scikit-image", "skimage/data/rocket.jpg", (0.5, 0.62)),
}

# Hues in degrees.
TINTS = {"red": 358, "gold": 40, "green": 115, "teal": 178, "blue": 224, "purple": 290}


def write_demo_pictures(folder: Path) -> None:
    """Writes `<subject>/<subject>-<tint>-<n>.jpg`, the same bytes each time."""
    for name, subject in SUBJECTS.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        photo = _grey_photo(subject)
        chance = random.Random(name)
        for tint, hue in TINTS.items():
            for number in range(1, CROPS + 1):
                picture = _tinted(_random_crop(photo, subject.focus, chance), hue, chance)
                picture.save(folder / name / f"{name}-{tint}-{number}.jpg", quality=88)


def held_back() -> list[list[str]]:
    """Lists the files that each of several imports leaves out, so that the library opens on a varied screen.

    It shows the last added first, and one import adds a folder's files together. So each later import adds
    one picture of every subject, in different tints.
    """
    tints = list(TINTS)
    rows = [
        [f"{name}-{tints[(row + place) % len(tints)]}-{CROPS}.jpg" for place, name in enumerate(SUBJECTS)]
        for row in range(len(tints))
    ]
    return [[name for row in rows[first:] for name in row] for first in range(len(rows) + 1)]


def _grey_photo(subject: Subject) -> Image.Image:
    # Read as a file, since importing either package takes longer than writing all the pictures.
    with Image.open(str(distribution(subject.package).locate_file(subject.file))) as photo:
        return ImageOps.autocontrast(photo.convert("L"), cutoff=0.5)


def _random_crop(photo: Image.Image, focus: tuple[float, float], chance: random.Random) -> Image.Image:
    side = min(photo.size) * chance.uniform(0.68, 0.92)
    left, top = (
        min(max(centre * length + side * (chance.uniform(-0.08, 0.08) - 0.5), 0), length - side)
        for centre, length in zip(focus, photo.size, strict=True)
    )
    return photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box=(left, top, left + side, top + side))


def _tinted(grey: Image.Image, hue: int, chance: random.Random) -> Image.Image:
    """Shade and strength vary, or the colour descriptors would sort the tints without any learning."""
    shade = (hue + chance.uniform(-9, 9)) % 360
    saturation = chance.uniform(22, 62)
    shadow, midtone, highlight = (f"hsl({shade:.0f}, {saturation:.0f}%, {light}%)" for light in (6, 50, 97))
    return ImageOps.colorize(grey, shadow, highlight, midtone)
