"""Whether one picture was made from another by editing: cropped, turned, mirrored, toned or retouched."""

from collections.abc import Iterator
from itertools import product, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from likewise.features.decoding.decode import Pixels

Plane = NDArray[np.float32]
Pose = tuple[complex, complex]
"""(a, b): the point z of the edit lies at a z + b in the original. Points are x + iy, from the centre."""
Mask = NDArray[np.bool_]
Overlay = tuple[Plane, Plane, Mask]
"""The original and the edit on one grid, each as the planes Y, Cb and Cr, and where both have pixels."""

_SIDE = 96  # the shorter one, at which detail is compared
_PATCH = 16
_ANGLES = np.exp(2j * np.pi * np.arange(48) / 48)
# The side of the edit's central patch, as a fraction of the original's shorter side.
_FRACTIONS = np.geomspace(0.2, 1, 18)
_CENTRE = 0.7  # of the shorter side: such a square has no blank corner, however the edit was turned
_POSES = 6
_AGREEMENT = 0.7
_SMOOTH_AGREEMENT = 0.98

_NOISE = 1  # the variance that compression adds to fine detail, in levels of 255
_SAME_DETAIL = 0.8  # as a correlation
_LAID_OVER = 6  # as a ratio of variances
_MOST_RETOUCHED = 0.17
_VIVID, _STRONG = 12, 40  # levels of chroma
_OTHER_HUE, _OTHER_STRONG_HUE = 40, 15  # degrees: the same cast turns a strong colour less
_SEPIA = 143  # degrees from Cb towards Cr
_MOST_RECOLOURED = 0.5


def is_unaltered(original: Pixels, other: Pixels) -> bool:
    """Whether the pixels are the same, as after a change of metadata alone. The orientation may differ."""
    turns = (np.rot90(other, quarters) for quarters in range(4))
    gaps = (np.abs(t.astype(np.float32) - original) for t in turns if t.shape == original.shape)
    # A small product leaves most of the picture the same, so no place may differ either.
    return any(gap.mean() < 1 and ndimage.uniform_filter(gap, (8, 8, 1)).max() < 12 for gap in gaps)


def is_edit(original: Pixels, other: Pixels) -> bool:
    """Whether `other` has the detail and the hues of the original, once laid on the place that it fits.

    Like products share an outline and a layout, which is enough to fit, so a fit only says where to look.
    """
    return is_unaltered(original, other) or any(starmap(_shows_the_same, _overlays(original, other)))


def _overlays(original: Pixels, other: Pixels) -> Iterator[Overlay]:
    """Yields the ways in which the two fit on each other."""
    before, after = _grey(original), _grey(other)
    detail = _detail(before)
    # In a gradient or a blur, the only fine detail is the noise of compression.
    is_smooth = (before - ndimage.gaussian_filter(before, 1.6)).std() < 0.1 * before.std()
    for direction, quarters in product((1, -1), range(4)):
        stretched = _resized(np.rot90(after[:, ::direction], quarters), *before.shape)
        fit = _correlation(detail, _detail(stretched))
        if abs(fit) >= _AGREEMENT or (is_smooth and _correlation(before, stretched) >= _SMOOTH_AGREEMENT):
            turned = np.rot90((255 - other if fit <= -_AGREEMENT else other)[:, ::direction], quarters)
            shape = min(len(original), len(turned)), min(original.shape[1], turned.shape[1])
            yield _colours(original, *shape), _colours(turned, *shape), np.ones(shape, bool)
    # The other way round, it finds a border that was added, or a crop that was undone.
    yield from _places_in(original, other)
    yield from ((old, new, inside) for new, old, inside in _places_in(other, original))


def _places_in(whole: Pixels, part: Pixels) -> Iterator[Overlay]:
    ground, piece = _grey(whole), _grey(part)
    for _, direction, rough in sorted(_rough_poses(ground, piece), key=lambda found: -found[0])[:_POSES]:
        a, b = pose = _refined(ground, piece[:, ::direction], rough)
        if _agreement(ground, piece[:, ::direction], pose) < _AGREEMENT:
            continue
        # Both at the resolution of the coarser one.
        zoom = min(len(part) / len(piece), abs(a) * len(whole) / len(ground))
        height, width = (max(2, round(length * zoom)) for length in piece.shape)
        under = _colours(whole, *(max(2, round(length * zoom / abs(a))) for length in ground.shape))
        at = a * _points(height, width, piece.shape) + b
        inside = _is_inside(at, ground)
        at = at.real * under.shape[2] / ground.shape[1] + 1j * at.imag * under.shape[1] / ground.shape[0]
        beneath = np.array([_sampled(channel, at) for channel in under])
        yield beneath, _colours(part[:, ::direction], height, width), inside


def _shows_the_same(first: Plane, second: Plane, inside: Mask) -> bool:
    """Whether all but a retouched part of what the two show has the same detail, and the same hues."""
    if min(inside.shape) < _PATCH:
        return True  # The fit has seen all that there is.
    at = _polished(first[0], second[0], inside)
    first = np.array([_sampled(channel, at) for channel in first])
    return (
        _share_of_other_detail(first[0], second[0], inside) <= _MOST_RETOUCHED
        and _share_of_other_hues(first[1:], second[1:], inside) <= _MOST_RECOLOURED
    )


def _polished(first: Plane, second: Plane, inside: Mask) -> NDArray[np.complex128]:
    """Returns the point of `first` for each pixel of `second`, after an affine fit of all their detail."""
    grid, moving, fixed = _points(*first.shape), _detail(first), _detail(second)
    points, levels = grid[inside][::3], fixed[inside][::3]
    down, across = np.array(np.gradient(fixed))[:, inside][:, ::3]
    basis = np.column_stack([points.real, points.imag, np.ones(len(points))])
    terms, shift = np.hstack([basis * across[:, None], basis * down[:, None]]), np.zeros(3, complex)
    for _ in range(5):
        errors = levels - _sampled(moving, points + basis @ shift)
        weighted = terms.T / (1 + 4 * errors**2)
        step = np.linalg.solve(weighted @ terms + np.eye(6), weighted @ errors)
        shift += step[:3] + 1j * step[3:]
    return np.asarray(grid + shift[0] * grid.real + shift[1] * grid.imag + shift[2], np.complex128)


def _share_of_other_detail(first: Plane, second: Plane, inside: Mask) -> float:
    """Of the area where both have detail, returns the share where it differs.

    Plain ground says nothing. Nor does a place that is far stronger in `second`, as under new lettering.
    """
    x, y = (ndimage.gaussian_filter(p, 0.8) - ndimage.gaussian_filter(p, 1.6) for p in (first, second))
    xx, yy, xy = (ndimage.gaussian_filter(moment, 3) + _NOISE for moment in (x * x, y * y, x * y))
    energy = np.minimum(xx, yy) - _NOISE
    weights = inside * energy / (energy + 4 * _NOISE)
    total, gain = weights.sum() + 1, np.log(yy / xx)
    is_uncovered = gain - (weights * gain).sum() / total < np.log(_LAID_OVER)
    return float(weights[is_uncovered & (xy < _SAME_DETAIL * np.sqrt(xx * yy))].sum() / total)


def _share_of_other_hues(first: Plane, second: Plane, inside: Mask) -> float:
    """Of the area where both are vivid, returns the share that has another hue, as in a second colourway.

    A tint or a white balance colours everything. So a hue must differ also against the picture's usual one.
    On a white ground sepia colours only the subject, and is told by its one hue.
    """
    x, y = (ndimage.gaussian_filter(cb + 1j * cr, 2)[inside] - (128 + 128j) for cb, cr in (first, second))
    own_x, own_y = (each - complex(np.median(each.real), np.median(each.imag)) for each in (x, y))
    chroma = np.abs([x, y, own_x, own_y]).min(axis=0)
    if (np.abs(np.angle(y[np.abs(y) > _VIVID], deg=True) - _SEPIA) < 15).all():
        return 0
    turns = np.abs(np.angle([x * y.conj(), own_x * own_y.conj()], deg=True)).min(axis=0)
    is_other = (turns > np.where(chroma > _STRONG, _OTHER_STRONG_HUE, _OTHER_HUE))[chroma > _VIVID]
    return float(is_other.sum() / max(len(is_other), 0.02 * len(x)))


def _rough_poses(whole: Plane, part: Plane) -> Iterator[tuple[float, int, Pose]]:
    """Yields for each scale where the centre of `part` correlates best, over all angles and both sides.

    The side is 1, or -1 for the mirror image.
    """
    step = _CENTRE * min(part.shape) / _PATCH
    sides, grid = (part, part[:, ::-1]), _points(_PATCH, _PATCH) * step
    blurred = [ndimage.gaussian_filter(side, step / 2) for side in sides]
    patches = _normalised(np.array([_sampled(s, grid / turn).ravel() for s in blurred for turn in _ANGLES]))
    for fraction in _FRACTIONS:
        zoom = _PATCH / (fraction * min(whole.shape))
        small = _resized(whole, *(max(_PATCH, round(length * zoom)) for length in whole.shape))
        windows = sliding_window_view(small, (_PATCH, _PATCH))
        scores = _normalised(windows.reshape(-1, _PATCH**2)) @ patches.T
        place, patch = divmod(int(scores.argmax()), len(patches))
        centre = _points(*windows.shape[:2]).ravel()[place] / zoom
        side, angle = divmod(patch, len(_ANGLES))
        yield float(scores[place, patch]), (1, -1)[side], (_ANGLES[angle] / (zoom * step), centre)


def _refined(whole: Plane, part: Plane, pose: Pose) -> Pose:
    """Takes Gauss-Newton steps on the grey levels of the centre, allowing for brightness and contrast."""
    a, b = pose
    grid = _points(32, 32).ravel() * _CENTRE * min(part.shape) / 32
    for blur in (2.5, 1.2):
        target = _sampled(ndimage.gaussian_filter(part, blur / min(abs(a), 1)), grid)
        smooth = ndimage.gaussian_filter(whole, blur * max(abs(a), 1))
        down, across = np.gradient(smooth)
        weights = np.ones(len(grid))
        for _ in range(5):
            at = a * grid + b
            slope = _sampled(across, at) + 1j * _sampled(down, at)
            turn = slope * grid.conj()
            terms = np.column_stack([turn.real, turn.imag, slope.real, slope.imag, target, np.ones(len(at))])
            levels = _sampled(smooth, at)
            change = np.linalg.lstsq(terms * weights[:, None], -levels * weights)[0]
            # What was painted over must not pull the pose away.
            errors = np.abs(terms @ change + levels)
            weights = 1 / (1 + (errors / (2 * np.median(errors) + 0.1)) ** 2)
            a, b = a + complex(*change[:2]), b + complex(*change[2:4])
            if not 0.75 < abs(a / pose[0]) < 1.33:
                return pose
    return a, b


def _agreement(whole: Plane, part: Plane, pose: Pose) -> float:
    """Returns the correlation of detail where the two overlap, at the resolution of the coarser one."""
    a, b = pose
    zoom = min(abs(a), 1)
    small = _resized(part, *(max(2, round(length * zoom)) for length in part.shape))
    at = a * _points(len(small), small.shape[1], part.shape) + b
    inside = _is_inside(at, whole)
    if inside.mean() < 0.3:
        return 0
    # The fewer the pixels, the better an unrelated place can be made to fit.
    chance = 5 / np.sqrt(inside.sum())
    return float(_correlation(_detail(_sampled(whole, at))[inside], _detail(small)[inside]) - chance)


def _is_inside(at: NDArray[np.complex128], plane: Plane) -> Mask:
    inside: Mask = (np.abs(at.real) < plane.shape[1] / 2 - 3) & (np.abs(at.imag) < plane.shape[0] / 2 - 3)
    return inside


def _detail(plane: Plane) -> Plane:
    """Returns fine structure at an even contrast, so that no single edge or painted patch decides."""
    fine = ndimage.gaussian_filter(plane, 0.7) - ndimage.gaussian_filter(plane, 1.6)
    energy = ndimage.gaussian_filter(fine**2, 3)
    return np.asarray(fine / np.sqrt(energy + 0.05 * energy.mean() + 0.01))


def _correlation(one: Plane, other: Plane) -> float:
    return float(_normalised(one.ravel()) @ _normalised(other.ravel()))


def _normalised(rows: Plane) -> Plane:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.sqrt(np.einsum("...i,...i", centred, centred)[..., None] + 1))


def _grey(pixels: Pixels) -> Plane:
    height, width = pixels.shape[:2]
    zoom = min(_SIDE / min(height, width), 3 * _SIDE / max(height, width))
    grey = np.asarray(Image.fromarray(pixels).convert("L"), np.float32)
    return _resized(grey, max(_PATCH, round(height * zoom)), max(_PATCH, round(width * zoom)))


def _colours(pixels: Pixels, height: int, width: int) -> Plane:
    image = Image.fromarray(np.ascontiguousarray(pixels)).resize((width, height), Image.Resampling.BICUBIC)
    return np.moveaxis(np.asarray(image.convert("YCbCr"), np.float32), -1, 0)


def _resized(plane: Plane, height: int, width: int) -> Plane:
    image = Image.fromarray(np.ascontiguousarray(plane))
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))


def _points(rows: int, columns: int, over: tuple[int, ...] | None = None) -> NDArray[np.complex128]:
    """Returns a centred grid, spread over a plane of the shape `over`, or else one pixel apart."""
    height, width = over or (rows, columns)
    y, x = np.ogrid[:rows, :columns]
    grid = (x - (columns - 1) / 2) * width / columns + 1j * (y - (rows - 1) / 2) * height / rows
    return np.asarray(grid, np.complex128)


def _sampled(plane: Plane, at: NDArray[np.complex128]) -> Plane:
    coordinates = [at.imag + (plane.shape[0] - 1) / 2, at.real + (plane.shape[1] - 1) / 2]
    return np.asarray(ndimage.map_coordinates(plane, coordinates, order=1, mode="nearest"))
