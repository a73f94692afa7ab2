"""Estimates the memory that a picture takes to decode, from its header."""

import math
from dataclasses import dataclass

from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from likewise.features.box import Box
from likewise.features.errors import NeedsMemory, UndecodableImage

MAX_PIXELS = 300_000_000
MAX_MEMORY = 1_070_000_000
REDUCING_GAP = 3

# Bytes a pixel: what Pillow stores, what the way to a mode that it can average adds, and what a codec keeps.
_STORED = {"1": 1, "L": 1, "P": 1, "I;16": 2}
_CONVERTED = {"L": 0, "RGB": 0, "CMYK": 0, "1": 1, "I;16": 6, "I": 11, "F": 11}
_KEPT_BY_CODEC = {
    "WEBP": 12,
    "AVIF": 9,
    "GIF": 1,
    "BMP": 2,
    "JPEG2000": 18,
    "PPM": 6,
    "QOI": 8,
    "DDS": 8,
    "SGI": 6,
}


@dataclass(frozen=True)
class DecodeRequest:
    """Which part of a picture is wanted, how large, and how many bytes may be spent on it."""

    side: int
    crop: Box | None
    memory: int

    def afford(self, byte_count: float) -> None:
        if byte_count > self.memory:
            raise NeedsMemory(math.ceil(byte_count))

    def fitted_size(self, width: int, height: int) -> tuple[int, int]:
        scale = min(1.0, self.side / max(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def least_size(self, width: int, height: int) -> tuple[int, int]:
        """Returns the whole picture's size at which the wanted part has `side` pixels, however turned."""
        if not self.crop:
            return self.fitted_size(width, height)
        across, down = self.crop.right - self.crop.left, self.crop.bottom - self.crop.top
        extent = min(max(across * width, down * height), max(across * height, down * width))
        scale = self.side / max(extent, self.side)
        return math.ceil(width * scale), math.ceil(height * scale)

    def bytes_to_reduce(self, width: int, height: int) -> float:
        """Estimates the bytes of the copies between a loaded picture of this size and the result."""
        part = self.crop or Box(0, 0, 1, 1)
        pixels = width * height * (part.right - part.left) * (part.bottom - part.top)
        factor = max(1, max(width, height) // (self.side * REDUCING_GAP))
        coarse = pixels / factor**2 if factor > 1 or self.crop else 0
        half_resized = min(pixels, self.side * max(width, height) / factor)
        return 4 * ((pixels if self.crop else 0) + coarse + half_resized + min(pixels, 3 * self.side**2))


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UndecodableImage(
            f"too many pixels: {width} × {height}, where the limit is {MAX_PIXELS // 1_000_000} megapixels"
        )


def bytes_to_load(image: Image.Image) -> float:
    """Estimates the bytes of an opened file's pixels, in a mode that Pillow can average."""
    mode = "I;16" if image.mode.startswith("I;16") else image.mode
    stored = _STORED.get(mode, 4)
    each = stored + _CONVERTED.get(mode, 4) + _KEPT_BY_CODEC.get(image.format or "", 0)
    if "transparency" in image.info:
        each += 4 if mode == "P" else 8
    if image.format == "PNG" and getattr(image, "is_animated", False):
        each += 2 * stored
    # Row pointers and row buffers outweigh the pixels of a very thin picture.
    total = each * image.width * image.height + 32 * (image.width + image.height)
    if isinstance(image, TiffImageFile):
        is_turned = image.tag_v2.get(Base.Orientation, 1) != 1
        total += _strip_bytes(image) + is_turned * stored * image.width * image.height
    return total


def _strip_bytes(image: TiffImageFile) -> int:
    """Returns the size of a strip or tile, which libtiff unpacks at once. Some files have only one."""
    if not image.use_load_libtiff:
        return 0
    tags = image.tag_v2
    width, height = tags[Base.ImageWidth], tags[Base.ImageLength]
    rows = tags.get(Base.TileLength) or min(tags.get(Base.RowsPerStrip) or height, height)
    depth = max(tags.get(Base.BitsPerSample, (1,))) * tags.get(Base.SamplesPerPixel, 1) / 8
    return int(rows * tags.get(Base.TileWidth, width) * (4 if depth == 3 else depth))
