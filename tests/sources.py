"""Videos and documents, made of the scenes in `photos.py`."""

import io
from functools import cache

import av
from PIL import Image, ImageDraw, ImageOps

from tests.photos import scene

SIZE, RATE = (320, 180), 20
_QUICK = {
    "libx264": {"preset": "ultrafast", "bf": "2", "g": "20"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8"},
}


def frame(seed, size=SIZE):
    """What the shot of this seed shows."""
    return ImageOps.fit(scene(seed), size)


def encoded(frames, container="mp4", codec="libx264", *, metadata=(), options=None, set_up=lambda _: None):
    """Encodes pictures, each with its time in seconds."""
    frames, buffer = list(frames), io.BytesIO()
    width, height = frames[0][1].size
    with av.open(buffer, "w", container, options or {}) as output:
        output.metadata.update(metadata)
        stream = output.add_stream(codec, RATE, _QUICK.get(codec), width=width, height=height, bit_rate=10**6)
        set_up(stream)
        for seconds, picture in frames:
            made = av.VideoFrame.from_image(picture)
            made.pts = round(seconds * RATE)
            output.mux(stream.encode(made))
        output.mux(stream.encode())
    return buffer.getvalue()


def timed(pictures):
    return [(number / RATE, picture) for number, picture in enumerate(pictures)]


@cache
def video(*seeds, seconds=1, container="mp4", codec="libx264"):
    """Has a still shot for each seed. Chromium plays it only as `webm` with `libvpx`."""
    shots = map(frame, seeds)
    return encoded(timed(shot for shot in shots for _ in range(round(seconds * RATE))), container, codec)


def page(*seeds, text="a line of words about what this page shows"):
    """Has a picture for each seed, three in a row, above lines of text."""
    sheet = Image.new("RGB", (827, 1169), "white")
    for place, seed in enumerate(seeds):
        sheet.paste(scene(seed).resize((220, 165)), (60 + 245 * (place % 3), 60 + 200 * (place // 3)))
    for y in range(900, 1100, 26):
        ImageDraw.Draw(sheet).text((60, y), f"{text} {y}", "black", font_size=16)
    return sheet


def document(pages, file_format="PDF", **options):
    """Saves pictures as the pages of a scan."""
    first, *rest = pages
    dates = {"creationDate": None, "modDate": None, "resolution": 100} if file_format == "PDF" else {}
    first.save(buffer := io.BytesIO(), file_format, save_all=True, append_images=rest, **dates | options)
    return buffer.getvalue()


@cache
def pdf(*seeds):
    """Has a page for each seed, which its scene fills. So it yields one image a page."""
    return document(map(scene, seeds))


@cache
def tiff(*seeds):
    return document(map(scene, seeds), "TIFF", compression="tiff_lzw")
