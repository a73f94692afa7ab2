"""Converts pixels to the channels that descriptors start from: grey, quantised HSV, and Lab."""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels, checked_pixels
from likewise.features.descriptors.jit import kernel

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(np.float32)
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_STEPS = 8_191  # of the table of Lab's cube root
_TO_STEPS = (_STEPS * _TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_SHARES = np.linspace(0, 1, _STEPS + 1, dtype=np.float32)
_ROOTS = np.where(_SHARES > 0.008856, np.cbrt(_SHARES), 7.787 * _SHARES + 16 / 116)


def grey_levels(pixels: Pixels) -> NDArray[np.uint8]:
    """Returns each pixel's brightness, of shape (height, width), as Pillow's mode L has it."""
    pixels = checked_pixels(pixels)
    grey = np.empty(pixels.shape[:2], np.uint8)
    _fill_grey(pixels.ravel(), grey.ravel())
    return grey


def hsv_bins(pixels: Pixels, hues: int, levels: int) -> NDArray[np.uint16]:
    """Returns each pixel's bin `(hue * levels + saturation) * levels + value`, of shape (height, width).

    The bins of each axis are equally wide. Hue 0 is centred on red, so that reds are not split in two.
    """
    pixels = checked_pixels(pixels)
    bins = np.empty(pixels.shape[:2], np.uint16)
    _fill_hsv_bins(pixels.ravel(), hues, levels, bins.ravel())
    return bins


def lab_colours(pixels: Pixels) -> NDArray[np.float32]:
    """Converts sRGB to CIELAB, in which distances are roughly the differences that people see."""
    pixels = checked_pixels(pixels)
    colours = np.empty(pixels.shape, np.float32)
    _fill_lab(pixels.reshape(-1, 3), _LINEAR, _TO_STEPS, _ROOTS, colours.reshape(-1, 3))
    return colours


def shrunk(pixels: Pixels, side: int, samples: int) -> Pixels:
    """Squeezes a picture into a small square. A cell is the mean of `samples` by `samples` of its pixels."""
    pixels, cells = checked_pixels(pixels), np.empty((side, side, 3), np.uint8)
    _fill_cells(pixels, np.empty(side * samples, np.uint32), cells)
    return cells


@kernel("void(uint8[:, ::1], float32[::1], float32[:, ::1], float32[::1], float32[:, ::1])")
def _fill_lab(
    pixels: NDArray[np.uint8],
    linear: NDArray[np.float32],
    to_steps: NDArray[np.float32],
    roots: NDArray[np.float32],
    colours: NDArray[np.float32],
) -> None:
    m, half = to_steps, np.float32(0.5)
    for at in range(len(pixels)):
        red, green, blue = linear[pixels[at, 0]], linear[pixels[at, 1]], linear[pixels[at, 2]]
        x = roots[np.uint32(m[0, 0] * red + m[0, 1] * green + m[0, 2] * blue + half)]
        y = roots[np.uint32(m[1, 0] * red + m[1, 1] * green + m[1, 2] * blue + half)]
        z = roots[np.uint32(m[2, 0] * red + m[2, 1] * green + m[2, 2] * blue + half)]
        colours[at, 0], colours[at, 1], colours[at, 2] = 116 * y - 16, 500 * (x - y), 200 * (y - z)


@kernel("void(uint8[:, :, ::1], uint32[::1], uint8[:, :, ::1])")
def _fill_cells(pixels: NDArray[np.uint8], columns: NDArray[np.uint32], cells: NDArray[np.uint8]) -> None:
    (height, width, _), count = pixels.shape, len(columns)
    samples = count // len(cells)
    share = 1 / samples**2
    for n in range(count):
        columns[n] = 3 * ((2 * n + 1) * width // (2 * count))
    flat, rows = pixels.reshape(-1), columns[:samples].copy()
    for y in range(len(cells)):
        for n in range(samples):
            rows[n] = 3 * width * ((2 * (y * samples + n) + 1) * height // (2 * count))
        for x in range(len(cells)):
            red = green = blue = 0
            for row in rows:
                for n in range(x * samples, (x + 1) * samples):
                    at = row + columns[np.uint32(n)]
                    red += flat[np.uint32(at)]
                    green += flat[np.uint32(at + 1)]
                    blue += flat[np.uint32(at + 2)]
            for channel, total in enumerate((red, green, blue)):
                cells[y, x, channel] = total * share + 0.5


@kernel("void(uint8[::1], uint8[::1])")
def _fill_grey(samples: NDArray[np.uint8], grey: NDArray[np.uint8]) -> None:
    for index in range(len(grey)):
        red, green, blue = samples[3 * index], samples[3 * index + 1], samples[3 * index + 2]
        grey[index] = (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16  # ITU-R 601, as in Pillow


@kernel("void(uint8[::1], int64, int64, uint16[::1])")
def _fill_hsv_bins(samples: NDArray[np.uint8], hues: int, levels: int, bins: NDArray[np.uint16]) -> None:
    # All in float32 and free of jumps, so that the loop compiles to vector instructions.
    zero, one, two, four, six = np.float32(0), np.float32(1), np.float32(2), np.float32(4), np.float32(6)
    hue_count, level_count = np.float32(hues), np.float32(levels)
    for index in range(len(bins)):
        red = np.float32(samples[3 * index])
        green = np.float32(samples[3 * index + 1])
        blue = np.float32(samples[3 * index + 2])
        brightest = max(red, green, blue)
        chroma = brightest - min(red, green, blue)
        angle = blue - red + two * chroma if green == brightest else red - green + four * chroma
        angle = green - blue if red == brightest else angle
        hue = np.floor((angle * hue_count + (one + two) * chroma) / max(six * chroma, one))
        hue += hue_count if hue < zero else zero
        saturation = min(np.floor(chroma * level_count / max(brightest, one)), level_count - one)
        value = np.floor(brightest * level_count / np.float32(256))
        bins[index] = np.int32((hue * level_count + saturation) * level_count + value)
