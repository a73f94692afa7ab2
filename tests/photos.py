"""Pictures with enough detail for local features, and what happens to their copies."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps


def scene(seed, size=(384, 288)):
    """Overlapping shapes of all sizes, which have about the statistics of a photo."""
    return _drawn(seed, size).copy()


@cache
def _drawn(seed, size):
    rng, picture = np.random.default_rng(seed), Image.new("RGB", size, "grey")
    draw = ImageDraw.Draw(picture)
    for radius in np.sort(5 / rng.uniform(0.004, 1, 900) ** 0.5)[::-1]:
        centre = (*rng.uniform(0, size), radius)
        fill = tuple(rng.integers(0, 256, 3).tolist())
        draw.regular_polygon(tuple(map(float, centre)), int(rng.integers(3, 8)), int(rng.integers(360)), fill)
    return picture


def jpeg(picture):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def screenshot(picture):
    """The picture covers 0.1 to 0.9 of the width, and begins at a quarter of the height."""
    screen = Image.new("RGB", (800, 1600), "white")
    screen.paste(ImageOps.contain(picture, (640, 640)), (80, 400))
    for y in range(1000, 1600, 50):
        ImageDraw.Draw(screen).text(
            (30, y), "a line of words below the picture", "black", ImageFont.load_default(32)
        )
    return screen


def collage(*pictures):
    sheet = Image.new("RGB", (sum(picture.width for picture in pictures), pictures[0].height))
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (place * picture.width, 0))
    return sheet


def captioned(picture):
    picture = picture.copy()
    font = ImageFont.load_default(36)
    ImageDraw.Draw(picture).text(
        (10, 230), "SOME LARGE WORDS", "white", font, stroke_width=2, stroke_fill="black"
    )
    return picture
