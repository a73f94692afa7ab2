"""Photos with a cat or a cup pasted into them, for searches inside pictures."""

import io
from functools import cache

from PIL import Image, ImageOps

from likewise.features.photos import bundled_photo
from tests.photos import jpeg

SIZE = (384, 288)
EDGES = ("left", "top", "right", "bottom")
_THINGS = {"cat": ("chelsea.png", (90, 0, 390, 300)), "cup": ("coffee.png", (100, 0, 500, 400))}
_GROUNDS = ("china.jpg", "astronaut.png", "flower.jpg", "camera.png")
_PLACES = ((0.0625, 0.5, 0.375, 0.9375), (0.625, 0.0625, 0.9375, 0.5), (0.5625, 0.5, 0.875, 0.9375))

# The ids that they get in an empty library.
CATS, CUPS, EMPTY = [1, 2, 3, 4, 5], [6, 7, 8, 9], [10, 11, 12]


def place(number):
    return _PLACES[number % len(_PLACES)]


def box(edges):
    return dict(zip(EDGES, edges, strict=True))


def thing(name):
    file, part = _THINGS[name]
    return bundled_photo(file, "RGB").crop(part)


def pasted(picture, number):
    """Sets a picture, unless it is None, into the scene of this number, at the `place` of that."""
    centre = (number // len(_GROUNDS) % 4 / 3,) * 2
    ground = ImageOps.fit(bundled_photo(_GROUNDS[number % len(_GROUNDS)], "RGB"), SIZE, centering=centre)
    if picture:
        left, top, right, bottom = (round(e * side) for e, side in zip(place(number), SIZE * 2, strict=True))
        ground.paste(picture.resize((right - left, bottom - top)), (left, top))
    return ground


@cache
def scene_with(name, number):
    return jpeg(pasted(name and thing(name), number))


def twelve_scenes():
    shown = dict.fromkeys(CATS, "cat") | dict.fromkeys(CUPS, "cup") | dict.fromkeys(EMPTY)
    return {f"{name or 'scene'}-{n}.jpg": scene_with(name, n) for n, name in shown.items()}


def packshot(name):
    (ground := Image.new("RGB", (400, 400), "white")).paste(thing(name).resize((260, 260)), (70, 70))
    return jpeg(ground)


def opened(content):
    return Image.open(io.BytesIO(content))


def is_at(found, edges):
    """Whether the centre of a box that was found lies within these edges."""
    left, top, right, bottom = found.values() if isinstance(found, dict) else found
    return edges[0] <= (left + right) / 2 <= edges[2] and edges[1] <= (top + bottom) / 2 <= edges[3]
