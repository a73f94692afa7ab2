"""Whether two pictures show the same, pixel by pixel, but for what resizing and recompression do.

Those leave a fine noise wherever there is detail, and keep an area's mean colour. So the noise is measured
on the pair itself, and no place may differ by much more: an exact re-save is held to almost nothing.
"""

from collections.abc import Callable
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, ImageStat
from scipy.ndimage import binary_erosion, uniform_filter

from likewise.features.decoding.decode import Pixels

Floats = NDArray[np.float32]

SIDE = 2_048
REVISION = 2
"""Raise it with any change to the verdicts, which are stored."""

_MOST_FINE_GAP = 40
_MOST_CHROMA_NOISE = 22
_MOST_SHIFT = 0.3
_DECODER_NOISE = 4
_RESAMPLINGS = [Image.Resampling[name] for name in ("LANCZOS", "BILINEAR", "BOX", "NEAREST")]
_BLOCK = 8
_OVERVIEW_SIDE = 128


def overview(pixels: Pixels) -> NDArray[np.uint8]:
    """Returns a vector that is fine enough to tell which of many look-alikes is closest."""
    picture = Image.fromarray(pixels)
    grey = picture.convert("L").resize((_OVERVIEW_SIDE,) * 2, Image.Resampling.BILINEAR)
    colour = picture.resize((_OVERVIEW_SIDE // 4,) * 2, Image.Resampling.BILINEAR)
    return np.frombuffer(grey.tobytes() + colour.tobytes(), np.uint8)


def distance(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> int:
    """Returns two overviews' greatest difference, since one changed word must outweigh noise all over."""
    return int((np.maximum(a, b) - np.minimum(a, b)).max())


def are_copies(first: Pixels, second: Pixels) -> bool:
    """Compares at the smaller one's size. Tolerances are in levels of 255."""
    small, large = map(Image.fromarray, sorted((first, second), key=np.size))
    a, *a_chroma = small.convert("YCbCr").split()
    b, *b_chroma = _fitted(large, small).convert("YCbCr").split()
    if (fine_gap := _gap(a, b, 1)) > _MOST_FINE_GAP:
        return False
    chromas = list(zip(a_chroma, b_chroma, strict=True))
    # The decoder's quick way of reducing a large picture moves edges by a fraction of a pixel.
    noise = _noise(a, b) + _DECODER_NOISE * (max(large.size) >= SIDE)
    # JPEG keeps colour at half the size. That spills into brightness where a vivid colour clips.
    chroma_noise = min(max(_noise(*pair) for pair in chromas), 8 * noise, _MOST_CHROMA_NOISE)
    return (
        fine_gap <= 5 + 1.1 * noise + 0.2 * chroma_noise
        and _gap(a, b, 3) <= 3.5 + 0.4 * noise + 0.15 * chroma_noise
        and _gap(a, b, 8) <= 2.5 + 0.25 * noise + 0.15 * chroma_noise
        and all(
            _gap(*pair, 2) <= 4 + min(noise, 4) + max(0.7 * noise, 1.3 * chroma_noise)
            and _gap(*pair, 8) <= 2 + min(noise / 3, 1) + max(0.15 * noise, 0.4 * chroma_noise)
            for pair in chromas
        )
        and all(_shade_gap(*pair) <= 2.5 + min(noise / 8, 1) for pair in [(a, b), *chromas])
        and (min(a.size) < _BLOCK or _shift(a, b) <= _MOST_SHIFT)
        and (min(a.size) < _BLOCK or small.size != large.size or _grain(a, b) <= 0.8 + 0.2 * noise)
    )


def _fitted(large: Image.Image, small: Image.Image) -> Image.Image:
    """Resizes `large` to the size of `small`, in the way that comes closest to it."""
    if large.size == small.size:
        return large
    ways: list[Callable[[Image.Image], Image.Image]] = [
        methodcaller("resize", small.size, method) for method in _RESAMPLINGS
    ]
    factor = max(1, round(large.width / small.width))
    if tuple(-(-side // factor) for side in large.size) == small.size:
        ways.append(methodcaller("reduce", factor))
    grey, wanted = large.convert("L"), small.convert("L")
    return min(ways, key=lambda way: ImageStat.Stat(ImageChops.difference(way(grey), wanted)).sum2[0])(large)


def _blocks(values: Floats) -> Floats:
    return np.asarray(Image.fromarray(values).reduce(_BLOCK))


def _variances(values: Floats) -> Floats:
    return np.asarray(np.maximum(_blocks(values * values) - _blocks(values) ** 2, 0))


def _noise(first: Image.Image, second: Image.Image) -> float:
    """Returns the spread of the difference in the blocks where both have the most detail."""
    a, b = (np.asarray(each, np.float32) for each in (first, second))
    detail = np.minimum(_variances(a), _variances(b))
    detailed = detail >= np.quantile(detail, 0.999) / 16
    return float(np.sqrt(np.quantile(_variances(a - b)[detailed], 0.9)))


def _gap(a: Image.Image, b: Image.Image, radius: float) -> int:
    """Returns the greatest difference after a blur."""
    step = max(1, int(radius // 2))
    a, b = (each.reduce(step).filter(ImageFilter.GaussianBlur(radius / step)) for each in (a, b))
    return int(np.asarray(ImageChops.difference(a, b)).max())


def _shade_gap(first: Image.Image, second: Image.Image) -> float:
    """Returns the greatest difference of an area that is plain in both, where no edge excuses it."""
    a, b = (np.asarray(each, np.float32) for each in (first, second))
    plain = np.maximum(_variances(a), _variances(b)) <= 2
    areas = binary_erosion(plain, np.ones((3, 3)))
    return float(np.abs(uniform_filter(_blocks(a - b), 3))[areas].max(initial=0))


def _shift(first: Image.Image, second: Image.Image) -> float:
    """Estimates by how many pixels one is moved against the other, as between the frames of a burst."""
    a, b = (np.asarray(each.filter(ImageFilter.GaussianBlur(1)), np.float32) for each in (first, second))
    mean, change = (a + b) / 2, (a - b)[1:-1, 1:-1]
    slopes = (mean[1:-1, 2:] - mean[1:-1, :-2]) / 2, (mean[2:, 1:-1] - mean[:-2, 1:-1]) / 2
    return float(max(abs((s * change).sum()) / ((s * s).sum() + 0.25 * s.size) for s in slopes))


def _grain(first: Image.Image, second: Image.Image) -> float:
    """Estimates the sensor noise that each has and the other lacks. Copying only takes some away."""
    a, b = (np.asarray(each, np.float32) for each in (first, second))
    a, b = (each[:-1, :-1] - each[1:, :-1] - each[:-1, 1:] + each[1:, 1:] for each in (a, b))
    own = np.minimum(_blocks(a * a), _blocks(b * b)) - _blocks(a * b)
    return float(np.sqrt(np.quantile(own, 0.25).clip(0))) / 2
