"""From any pixel mode and colour profile to opaque 8-bit sRGB.

It takes two steps, so that the costly colour conversion runs on the reduced picture.
"""

import io
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from .colour_codes import from_colour_codes
from .ground import WHITE
from .levels import to_8_bits


def to_resizable(image: Image.Image) -> Image.Image:
    """The same picture in a mode that Pillow can average: L, LA, RGB, RGBA, CMYK or LAB."""
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image)
    if image.mode == "LAB":
        return image.convert("RGB")
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def to_srgb(
    image: Image.Image,
    icc_profile: bytes | None,
    colour_codes: tuple[int, int] | None = None,
    ground: int = WHITE,
) -> Image.Image:
    alpha = None
    if image.mode in ("LA", "RGBA"):
        alpha, image = image.getchannel("A"), image.convert(image.mode.removesuffix("A"))
    if icc_profile:
        # A broken profile, or one for another colour space, is ignored.
        with suppress(ImageCms.PyCMSError, OSError, TypeError, ValueError):
            image = _transform_to_srgb(icc_profile, image.mode).apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if colour_codes and not icc_profile:
        image = from_colour_codes(image, *colour_codes)
    if alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, (ground,) * 3), alpha)


@lru_cache(maxsize=8)
def _transform_to_srgb(icc_profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    """Building one takes longer than decoding, and all photos of a camera share their profile."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
    # Without its one-pixel cache, threads can share the transform.
    return ImageCms.buildTransform(
        source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
    )


def _from_deep_grey(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    grey = Image.fromarray(to_8_bits(values))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
