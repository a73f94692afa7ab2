"""Converts samples of any depth and colour space to opaque sRGB of 8 bits.

It takes two steps, so that the costly colour conversion runs on the reduced picture.
"""

import io
import struct
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFilter

_BT2020, _DISPLAY_P3 = 9, 12
_LINEAR, _PQ, _HLG = 8, 16, 18
_TO_SRGB_PRIMARIES = {
    _BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    _DISPLAY_P3: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)  # of BT.2020's primaries
_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1_000, 10_000
_KNEE, _BRIGHTEST = 0.8, 2  # in multiples of white: where highlights begin to roll off, and where they end
_STEPS_TO_WHITE = 4095
_ICC_TAG_TABLE = 128

WHITE, DARK = 255, 64

_SAMPLE_SIDE = 256
_PALE, _NEARLY_WHITE = 208, 230

_USUAL_WHITES = (1, 255, 65535)
_HUGE = 1e30
# What maps and instruments write for "no data", often without saying so.
_USUAL_NO_DATA = (-9999, -32767, -32768, -99999, -999999, -(2**31) + 1, -(2**31), 32767, 2**31 - 1, 2**32 - 1)


class ColourCodes(NamedTuple):
    """A colour space by the numbers of ITU-T H.273, as `nclx` and `cICP` give them."""

    primaries: int
    transfer: int
    is_full_range: bool = True

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)


def to_resizable(image: Image.Image) -> Image.Image:
    """Returns the same picture in a mode that Pillow can average: L, LA, RGB, RGBA, CMYK or LAB."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        grey = Image.fromarray(to_8_bits(values))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        return grey
    if image.mode == "LAB":
        return image.convert("RGB")
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def to_srgb(
    image: Image.Image, icc_profile: bytes | None, colour_codes: ColourCodes | None, ground: int
) -> Image.Image:
    """Converts a result of `to_resizable` to sRGB, and lays it on a grey `ground` if it has alpha."""
    alpha = None
    if image.mode in ("LA", "RGBA"):
        alpha, image = image.getchannel("A"), image.convert(image.mode.removesuffix("A"))
    stated = (colour_codes, _codes_in(icc_profile or b""))
    if hdr := next((codes for codes in stated if codes and codes.is_hdr), None):
        icc_profile, colour_codes = None, hdr
    if icc_profile:
        # A broken profile, or one for another colour space, is ignored.
        with suppress(ImageCms.PyCMSError, OSError, TypeError, ValueError):
            image = _transform_to_srgb(icc_profile, image.mode).apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if colour_codes and not icc_profile:
        image = _from_colour_codes(image, colour_codes)
    if alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, (ground,) * 3), alpha)


def ground_for(image: Image.Image) -> int:
    """Chooses white, unless that would hide a picture that is all pale, or mostly so up to its outline."""
    if image.mode not in ("LA", "RGBA"):
        return WHITE
    size = min(image.width, _SAMPLE_SIDE), min(image.height, _SAMPLE_SIDE)
    sample = image.resize(size, Image.Resampling.NEAREST).convert("RGBA")
    red, green, blue, alpha = np.asarray(sample).transpose(2, 0, 1)
    darkest = np.minimum(np.minimum(red, green), blue)  # A bright yellow shows on white.
    outline = alpha - np.asarray(sample.getchannel("A").filter(ImageFilter.MinFilter(3)))
    if not outline.any() or alpha.min() > alpha.max() / 2:
        return WHITE
    if np.average(darkest >= _PALE, weights=alpha) >= 0.995:
        return DARK
    # A page with rounded corners, or a white shape with a dark edge, is plain to see on white.
    is_cut_out = alpha.mean() < 0.9 * alpha.max()
    is_light = all(np.average(darkest >= _NEARLY_WHITE, weights=part) >= 0.5 for part in (alpha, outline))
    return DARK if is_cut_out and is_light else WHITE


def _codes_in(icc_profile: bytes) -> ColourCodes | None:
    """Reads a profile's `cicp` tag. Its curves cannot describe HDR, and only stand in for these codes."""
    with suppress(struct.error):
        for entry in range(struct.unpack_from(">I", icc_profile, _ICC_TAG_TABLE)[0]):
            name, start = struct.unpack_from(">4sI", icc_profile, _ICC_TAG_TABLE + 4 + 12 * entry)
            if name == b"cicp":
                return ColourCodes(*struct.unpack_from("BB", icc_profile, start + 8))
    return None


def _from_colour_codes(image: Image.Image, codes: ColourCodes) -> Image.Image:
    """Converts RGB by its primaries and transfer curve. Those not named here count as sRGB's."""
    primaries, transfer, is_full_range = codes
    if primaries not in _TO_SRGB_PRIMARIES and transfer not in (_LINEAR, _PQ, _HLG) and is_full_range:
        return image
    signal = np.linspace(0, 1, 256) if is_full_range else ((np.arange(256) - 16) / 219).clip(0, 1)
    light = _light(signal, transfer).astype(np.float32)[np.asarray(image)]
    if transfer == _HLG:  # It codes the light of the scene, which a screen shows with more contrast.
        light *= (light @ _LUMINANCE)[..., None] ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS)
    light @= np.array(_TO_SRGB_PRIMARIES.get(primaries, np.eye(3)), np.float32).T
    steps = np.linspace(0, _BRIGHTEST, _BRIGHTEST * _STEPS_TO_WHITE + 1)
    # Highlights brighter than paper are rolled off, not cut.
    rolled_off = np.minimum(steps, _KNEE) + (1 - _KNEE) * np.tanh((steps - _KNEE).clip(0) / (1 - _KNEE))
    shown = rolled_off if codes.is_hdr else steps.clip(0, 1)
    levels = 255 * np.where(shown <= 0.0031308, 12.92 * shown, 1.055 * shown ** (1 / 2.4) - 0.055)
    light.clip(0, _BRIGHTEST, out=light)
    light *= _STEPS_TO_WHITE
    return Image.fromarray(levels.round().astype(np.uint8)[light.round(out=light).astype(np.uint16)])


def _light(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """Returns linear light, where 1 is a white sheet of paper, or for HLG the peak."""
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        return share * (_PQ_PEAK_NITS / _WHITE_NITS)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    if transfer == _LINEAR:
        return signal
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


@lru_cache(maxsize=8)
def _transform_to_srgb(icc_profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    """Builds a transform. That takes longer than decoding, and all photos of a camera share one."""
    source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile)), ImageCms.createProfile("sRGB")
    # Without its one-pixel cache, threads can share the transform.
    return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)


def to_8_bits(values: NDArray[Any], no_data: float | None = None) -> NDArray[np.uint8]:
    """Scales grey (height, width) or colour (height, width, channels) to 8 bits. Missing data is black."""
    if values.dtype == bool:
        return values.astype(np.uint8) * np.uint8(255)
    if values.dtype.kind != "u" or values.itemsize > 2:
        return _from_unknown_range(values, no_data)
    if values.itemsize == 1:
        return values
    if no_data is not None:
        values = values * (values != no_data)
    # Scientific cameras store 12 bits of grey in 16, which would come out black.
    spare_bits = 4 if values.ndim == 2 and values.max() < 2**12 else 8
    return np.asarray(values >> spare_bits, np.uint8)


@np.errstate(all="ignore")
def _from_unknown_range(values: NDArray[Any], no_data: float | None) -> NDArray[np.uint8]:
    """Scales by the first usual range that fits, or else stretches: these types state no white."""
    known = _known(values, no_data)
    low, high = _extent(values, known)
    white = next((white for white in _USUAL_WHITES if high <= white), None)
    if white and low >= 0 and (high == low or high - low >= white / 8):
        low, high = 0, white
    levels = np.empty(values.shape, np.float32)
    np.subtract(values, low, out=levels, dtype=np.float64, casting="unsafe")
    levels *= 255 / max(high - low, 1e-30)
    levels += 0.5
    np.copyto(levels, 0, where=np.logical_not(known, out=known))
    np.copyto(levels, 255, where=np.equal(values, np.inf, out=known))
    return levels.clip(0, 255, out=levels).astype(np.uint8)


def _known(values: NDArray[Any], no_data: float | None) -> NDArray[np.bool_]:
    known: NDArray[np.bool_] = values > -_HUGE
    known &= values < _HUGE
    if no_data is not None:
        known &= values != no_data
    for extreme in _extent(values, known):
        if extreme in _USUAL_NO_DATA:
            others = known & (values != extreme)
            low, high = _extent(values, others)
            if low < high and max(abs(low), abs(high)) < 0.9 * abs(extreme):
                known = others
    return known


def _extent(values: NDArray[Any], known: NDArray[np.bool_]) -> tuple[float, float]:
    if not known.any():
        return 0, 0
    first = values.flat[known.argmax()]
    return float(values.min(where=known, initial=first)), float(values.max(where=known, initial=first))
