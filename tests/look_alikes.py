"""Different pictures whose miniatures agree."""

import io
import random

from PIL import Image, ImageDraw, ImageFont


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def invoice(total, letters=12):
    page = Image.new("RGB", (420, 590), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(letters)
    draw.rectangle((0, 0, 420, 40), "#234")
    for line in range(12):
        draw.text((30, 70 + 30 * line), f"Bracket, steel, number {line}    12.30", "black", font)
    draw.text((300, 480), total, "black", font)
    return page


def stars(seed, colour="white"):
    chance, sky = random.Random(seed), Image.new("RGB", (900, 600), (6, 8, 16))
    for _ in range(40):
        ImageDraw.Draw(sky).circle((chance.randrange(900), chance.randrange(600)), 1, colour)
    return sky


def shirt(colour="#305090", button="#c02020"):
    ground = Image.new("RGB", (480, 640), "white")
    draw = ImageDraw.Draw(ground)
    draw.regular_polygon((240, 320, 200), 5, fill=colour)
    draw.circle((240, 300), 5, button)
    return ground
