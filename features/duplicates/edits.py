"""Whether one picture was made from another by editing: cropped, turned, mirrored, toned or retouched."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from likewise.features.decoding.decode import Pixels

Plane = NDArray[np.float32]
Pose = tuple[complex, complex]
"""(a, b): the point z of the edit lies at a z + b in the original. Points are x + iy, from the centre."""

_SIDE = 96  # the shorter one, at which detail is compared
_PATCH = 16
_ANGLES = np.exp(2j * np.pi * np.arange(48) / 48)
# The side of the edit's central patch, as a fraction of the original's shorter side.
_FRACTIONS = np.geomspace(0.2, 1, 18)
_CENTRE = 0.7  # of the shorter side: such a square has no blank corner, however the edit was turned
_POSES = 6
_AGREEMENT = 0.7
_SMOOTH_AGREEMENT = 0.98


def is_unaltered(original: Pixels, other: Pixels) -> bool:
    """Whether the pixels are the same, as after a change of metadata alone. The orientation may differ."""
    turns = (np.rot90(other, quarters) for quarters in range(4))
    return any(
        turned.shape == original.shape and np.abs(turned.astype(np.int16) - original).mean() < 1
        for turned in turns
    )


def is_edit(original: Pixels, other: Pixels) -> bool:
    """Whether the fine detail of the two agrees, once `other` is laid on the place that it fits best."""
    if is_unaltered(original, other):
        return True
    before, after = _grey(original), _grey(other)
    detail = _detail(before)
    # In a gradient or a blur, the only fine detail is the noise of compression.
    is_smooth = (before - ndimage.gaussian_filter(before, 1.6)).std() < 0.1 * before.std()
    for side in (after, after[:, ::-1]):
        for quarters in range(4):
            stretched = _resized(np.rot90(side, quarters), *before.shape)
            if abs(_correlation(detail, _detail(stretched))) >= _AGREEMENT:  # a negative too
                return True
            if is_smooth and _correlation(before, stretched) >= _SMOOTH_AGREEMENT:
                return True
    # The other way round, it finds a border that was added, or a crop that was undone.
    return _lies_in(before, after) or _lies_in(after, before)


def _lies_in(whole: Plane, part: Plane) -> bool:
    for _, side, pose in sorted(_rough_poses(whole, part), key=lambda found: -found[0])[:_POSES]:
        if _agreement(whole, side, _refined(whole, side, pose)) >= _AGREEMENT:
            return True
    return False


def _rough_poses(whole: Plane, part: Plane) -> Iterator[tuple[float, Plane, Pose]]:
    """Yields for each scale where the centre of `part` correlates best, over all angles and both sides."""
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
        yield float(scores[place, patch]), sides[side], (_ANGLES[angle] / (zoom * step), centre)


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
    inside = (np.abs(at.real) < whole.shape[1] / 2 - 3) & (np.abs(at.imag) < whole.shape[0] / 2 - 3)
    if inside.mean() < 0.3:
        return 0
    # The fewer the pixels, the better an unrelated place can be made to fit.
    chance = 5 / np.sqrt(inside.sum())
    return float(_correlation(_detail(_sampled(whole, at))[inside], _detail(small)[inside]) - chance)


def _detail(plane: Plane) -> Plane:
    """Returns fine structure at an even contrast, so that no single edge or painted patch decides."""
    fine = ndimage.gaussian_filter(plane, 0.7) - ndimage.gaussian_filter(plane, 1.6)
    energy = ndimage.gaussian_filter(fine**2, 3)
    even: Plane = fine / np.sqrt(energy + 0.05 * energy.mean() + 0.01)
    return even


def _correlation(one: Plane, other: Plane) -> float:
    return float(_normalised(one.ravel()) @ _normalised(other.ravel()))


def _normalised(rows: Plane) -> Plane:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    unit: Plane = centred / np.sqrt(np.einsum("...i,...i", centred, centred)[..., None] + 1)
    return unit


def _grey(pixels: Pixels) -> Plane:
    height, width = pixels.shape[:2]
    zoom = min(_SIDE / min(height, width), 3 * _SIDE / max(height, width))
    grey = np.asarray(Image.fromarray(pixels).convert("L"), np.float32)
    return _resized(grey, max(_PATCH, round(height * zoom)), max(_PATCH, round(width * zoom)))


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
    values: Plane = ndimage.map_coordinates(plane, coordinates, order=1, mode="nearest")
    return values
