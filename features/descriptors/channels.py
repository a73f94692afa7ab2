"""Converts pixels to the channels that descriptors start from: grey, and quantised HSV."""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels, checked_pixels
from likewise.features.descriptors.jit import kernel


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
