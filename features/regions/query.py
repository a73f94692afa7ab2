"""Describes the thing that a search looks for, by vectors that regions are compared with.

A token changes with the size at which a thing is seen, and with what is around it. So a box is seen through
several windows. A packshot has no surroundings, and gets a second vector for how it looks from afar.
"""

import numpy as np
from PIL import Image

from likewise.features.box import Box
from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.foreground import Mask, extent, foreground
from likewise.features.descriptors.neural.aspects import DINOV2_FAST
from likewise.features.descriptors.neural.sight import REGIONS_SIDE, WHOLE_SIDE, Sight
from likewise.features.photos import bundled_photo
from likewise.features.regions.boxes import overlap, weights_under
from likewise.features.regions.cells import colours_of, tokens_of
from likewise.features.regions.codes import CELLS, Floats, Regions, colours_in, seen_in, spread, unit

Edges = tuple[float, float, float, float]

LOOKS = 2
"""A thing has so many rows of the length `SIZE`: as it is, and from afar. The second may be zeros."""

# For each window: the share of its side that the box takes, its side in pixels, and its weight.
_WINDOWS = ((0.6, REGIONS_SIDE, 1.0), (0.5, WHOLE_SIDE, 0.3))
_GREY = (124, 116, 104)  # the mean of the pictures that the network knows
_SHARPNESS = 10  # Two tokens are alike by exp(sharpness · (cosine − 1)).
_LEFT_OUT = 0.005  # the share of a mask beyond each edge of its box

_PLAIN_SHARE, _PLAIN_WITHIN = 0.7, 12  # so much of a plain border lies so near its median colour
_WHOLE_PRODUCT = 0.6  # the overlap of a box with the product's own
_STAGES = {"astronaut.png": (0.2, 0.25, 0.3, 0.35), "china.jpg": (0.35, 0.3, 0.25, 0.2)}  # with sizes
_PLACES = ((0.28, 0.28), (0.72, 0.72), (0.72, 0.28), (0.28, 0.72))
_BACKDROP = 0.2  # how much of what is around the product is taken off
# A packshot shows one product in its true colours. A box in a scene often means a kind of thing.
_TRUE_COLOURS = 6


def subject_of(pixels: Pixels) -> Edges:
    """Finds the box of what a picture is of."""
    is_packshot = _has_plain_border(pixels)
    return _box_of(foreground(pixels) if is_packshot else Sight(DINOV2_FAST.network(), pixels).mask)


def thing_in(pixels: Pixels, box: Edges) -> Floats:
    """Describes what is in a box. Raises `ModelUnavailable`."""
    if _has_plain_border(pixels) and overlap(box, _box_of(mask := foreground(pixels))) >= _WHOLE_PRODUCT:
        return _product(pixels, mask)
    seen = _in_box(tokens_of(pixels), box)
    for share, side, weight in _WINDOWS:
        window, box_there = _window(pixels, box, share)
        seen += weight * _in_box(tokens_of(window, side), box_there)
    part = Image.fromarray(pixels).resize((CELLS * 4,) * 2, box=_in_pixels(box, pixels))
    return _as_it_is(spread(unit(seen)), unit(np.sqrt(colours_of(np.asarray(part)).mean(axis=0))))


def thing_among(regions: Regions, box: Edges) -> Floats:
    """Does as `thing_in` from a picture's stored regions, which takes no network."""
    weights = weights_under(regions, box)
    return _as_it_is(unit(weights @ seen_in(regions)), unit(weights @ colours_in(regions)))


def _as_it_is(seen: Floats, colours: Floats) -> Floats:
    return np.pad(np.concatenate([seen, colours])[None], ((0, LOOKS - 1), (0, 0)))


def _in_box(tokens: Floats, box: Edges) -> Floats:
    cells = round(len(tokens) ** 0.5)
    borders, covers, centres = np.linspace(0, 1, cells + 1), [], []
    for start, end in (box[1::2], box[::2]):
        covers.append(cells * np.diff(borders.clip(start, end)))
        offsets = ((borders[1:] + borders[:-1]).clip(2 * start, 2 * end) - start - end) / (end - start)
        centres.append(np.exp(-(offsets**2) / 2))
    cover = np.outer(*covers).ravel()
    return _pooled(tokens, cover, cover * np.outer(*centres).ravel())


def _pooled(tokens: Floats, cover: Floats, weights: Floats) -> Floats:
    """Averages the covered tokens. One whose like mostly lie outside the cover is background."""
    likeness = np.exp(_SHARPNESS * (tokens @ tokens.T - 1))
    return unit(weights * (likeness @ cover / likeness.sum(axis=1)) ** 2 @ tokens)


def _window(pixels: Pixels, box: Edges, share: float) -> tuple[Pixels, Edges]:
    """Cuts a square around a box, as far inside the picture as it can lie. Also gives the box in that."""
    corners, size = np.reshape(_in_pixels(box, pixels), (2, 2)), np.array(pixels.shape[1::-1])
    side = max(round(np.ptp(corners, axis=0).max() / share), 1)
    start = (corners.mean(axis=0) - side / 2).clip(np.minimum(size - side, 0), np.maximum(size - side, 0))
    window = Image.new("RGB", (side, side), _GREY)
    window.paste(Image.fromarray(pixels), (-round(start[0]), -round(start[1])))
    left, top, right, bottom = ((corners - start.round()) / side).ravel().tolist()
    return np.asarray(window), (left, top, right, bottom)


def _product(pixels: Pixels, mask: Mask) -> Floats:
    """Describes a product on a plain ground: as it is, and cut out and set small into ordinary photos."""
    from scipy.ndimage import binary_fill_holes  # slow to import

    product = Image.fromarray(pixels)
    # White print on a white ground is still of the product.
    opacity = Image.fromarray((255 * np.maximum(mask, binary_fill_holes(mask > 0.5))).astype(np.uint8))
    product.putalpha(opacity.resize(product.size, Image.Resampling.BILINEAR))
    cut_out = product.crop(_in_pixels(_box_of(mask), pixels))
    staged = np.zeros_like(plain := _apart(pixels, opacity))
    for photo, sizes in _STAGES.items():
        stage = bundled_photo(photo, "RGB").resize((REGIONS_SIDE, REGIONS_SIDE))
        cover = Image.new("L", stage.size)
        for size, (x, y) in zip(sizes, _PLACES, strict=True):
            scale = size * REGIONS_SIDE / max(cut_out.size)
            small = cut_out.resize(
                (max(round(scale * cut_out.width), 1), max(round(scale * cut_out.height), 1))
            )
            place = round(x * REGIONS_SIDE - small.width / 2), round(y * REGIONS_SIDE - small.height / 2)
            stage.paste(small, place, small)
            cover.paste(small.getchannel("A"), place)
        staged += _apart(np.asarray(stage), cover)
    colours = unit(np.sqrt(_in_cells(opacity) ** 3 @ colours_of(pixels)))
    return np.array(
        [np.concatenate([spread(unit(seen)), _TRUE_COLOURS * colours]) for seen in (plain, staged)]
    )


def _apart(pixels: Pixels, opacity: Image.Image) -> Floats:
    tokens, cover = tokens_of(pixels), _in_cells(opacity)
    return unit(_pooled(tokens, cover, cover**2) - _BACKDROP * unit((1 - cover) @ tokens))


def _in_cells(opacity: Image.Image) -> Floats:
    cover = np.asarray(opacity.resize((CELLS, CELLS), Image.Resampling.BOX), np.float32).ravel()
    return (cover / 255).clip(1e-3)  # A picture in which nothing stands out is its own thing.


def _has_plain_border(pixels: Pixels) -> bool:
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return bool((abs(border - np.median(border, axis=0)).max(axis=1) <= _PLAIN_WITHIN).mean() >= _PLAIN_SHARE)


def _box_of(mask: Mask) -> Edges:
    (top, bottom), (left, right) = extent(mask, _LEFT_OUT).round(4).tolist()
    return left, top, right, bottom


def _in_pixels(box: Edges, pixels: Pixels) -> tuple[int, int, int, int]:
    return Box(*box).in_pixels(pixels.shape[1], pixels.shape[0], None)
