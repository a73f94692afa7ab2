"""What DINOv2 sees in one picture: where its subject is, what that is, and how its surface looks."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.channels import grey_levels
from likewise.features.descriptors.foreground import GRID, GUIDED_SETTINGS, Mask, extent, guided_foreground
from likewise.features.descriptors.neural.descriptor import Network, unit_vector
from likewise.features.descriptors.neural.dinov2 import PATCH, WIDTH, prepare
from likewise.features.descriptors.neural.graph import Floats

WHOLE_SIDE, CROP_SIDE = 112, 84  # 64 and 36 patches, where the makers use 256
REGIONS_SIDE = 224
_LEFT_OUT, _MARGIN = 0.005, 0.05  # the share of the mask beyond each edge of its box, and the room around it
_INSIDE = 0.8  # a swatch's side, as a fraction of the widest circle in the subject
_LEAST_SWATCH = 0.1  # as a fraction of the picture's short side
_SMOOTHING = 1.5  # of the mask, in cells, before a swatch is placed
SETTINGS = GUIDED_SETTINGS, CROP_SIDE, _LEFT_OUT, _MARGIN, _INSIDE, _LEAST_SWATCH, _SMOOTHING

_PLACES = (np.arange(WHOLE_SIDE // PATCH) + 0.5) * PATCH / WHOLE_SIDE - 0.5
_CENTRAL = np.exp(-4 * np.add.outer(_PLACES**2, _PLACES**2)).ravel()
_IS_BORDER = np.maximum.outer(abs(_PLACES), abs(_PLACES)).ravel() > 0.4


class Tokens(NamedTuple):
    whole: Floats  # the class token
    patches: Floats  # in reading order
    attention: Floats  # (patches, heads), of which each column adds up to 1


class Sight:
    """Runs each pass of the network when it is first needed, and only once."""

    def __init__(self, network: Network, pixels: Pixels) -> None:
        self.network, self.pixels = network, pixels

    @cached_property
    def tokens(self) -> Tokens:
        return self._tokens_of(self.pixels, WHOLE_SIDE)

    @cached_property
    def mask(self) -> Mask:
        return guided_foreground(self.pixels, _coarse_mask(self.tokens))

    def subject(self) -> Floats:
        """Joins what the network attends to with a closer look at it, without its colour and surroundings."""
        tokens, closer = self.tokens, self._tokens_of(_grey(_framed(self.pixels, self.mask)), CROP_SIDE)
        attended = unit_vector(tokens.attention.mean(axis=1) @ tokens.patches)
        seen = attended + 0.4 * unit_vector(tokens.whole) + 0.6 * unit_vector(closer.whole)
        upper, lower = closer.patches.reshape(2, -1, WIDTH).mean(axis=1)
        layout = (upper - lower) / np.linalg.norm(upper + lower)  # which parts lie above which
        return np.concatenate([seen, 2 * layout])

    def pattern(self) -> Floats:
        """Averages the patches of a swatch, in which neither the outline nor the mean colour shows."""
        swatch = _levelled(_swatch(self.pixels, self.mask))
        mean: Floats = self._tokens_of(swatch, CROP_SIDE).patches.mean(axis=0)
        return mean

    def _tokens_of(self, pixels: Pixels, side: int) -> Tokens:
        rows = self.network(prepare(pixels, side, short_side=None))
        attention = rows[1:, WIDTH:] + 1e-12
        return Tokens(rows[0, :WIDTH], rows[1:, :WIDTH], attention / attention.sum(axis=0))


def _coarse_mask(tokens: Tokens) -> Floats:
    """Tells how much more each patch is like those that draw attention than like the unheeded border."""
    patches = tokens.patches - tokens.patches.mean(axis=0)
    patches /= np.linalg.norm(patches, axis=1, keepdims=True) + 1e-9
    likeness = np.einsum("ik,jk->ij", patches, patches)  # A matrix product would wake BLAS's threads.
    heed = np.sqrt(tokens.attention).mean(axis=1) ** 2  # high only where the heads agree
    inside, outside = heed * _CENTRAL, _IS_BORDER / (heed + 0.003)
    for _ in range(2):
        inside, outside = inside / (inside.sum() + 1e-9), outside / (outside.sum() + 1e-9)
        scores = likeness @ (inside - outside)
        mask: Floats = ((scores - outside @ scores) / ((inside - outside) @ scores + 1e-6)).clip(0, 1)
        inside, outside = mask * np.sqrt(inside + 1e-3), (1 - mask) * (_IS_BORDER + 0.3)
    return mask.reshape(len(_PLACES), -1).astype(np.float32)


def _framed(pixels: Pixels, mask: Mask) -> Pixels:
    edges = extent(mask, _LEFT_OUT) * np.array(pixels.shape[:2])[:, None]
    (top, bottom), (left, right) = (edges + np.diff(edges) * [-_MARGIN, _MARGIN]).clip(0).astype(int)
    return pixels[top : bottom + 1, left : right + 1]


def _swatch(pixels: Pixels, mask: Mask) -> Pixels:
    """Cuts the square around the point that lies deepest in the mask."""
    from scipy.ndimage import distance_transform_edt, gaussian_filter, grey_closing

    size = np.array(pixels.shape[:2])
    # Stripes of the background's colour cut the mask apart, and one small hole would move the swatch far.
    mask = gaussian_filter(grey_closing(mask, 3), _SMOOTHING)
    is_inside = np.pad(mask > mask.max() / 2, 1)
    depths = distance_transform_edt(is_inside, size / GRID)[1:-1, 1:-1]
    # The middle of the deepest part, which moves less with the mask's edge than its deepest cell does.
    deep = np.argwhere(depths >= 0.95 * depths.max())
    cell = deep[((deep - deep.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    side = int(np.clip(2 * _INSIDE * depths.max(), max(_LEAST_SWATCH * size.min(), 1), size.min()))
    top, left = np.rint((cell + 0.5) * size / GRID - side / 2).clip(0, size - side).astype(int)
    return pixels[top : top + side, left : left + side]


def _grey(pixels: Pixels) -> Pixels:
    return np.repeat(grey_levels(pixels)[..., None], 3, axis=2)


def _levelled(pixels: Pixels) -> Pixels:
    """Moves the mean colour to grey, and evens out the contrast. A plain surface stays nearly plain."""
    channels = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)
    channels -= channels.mean(axis=(1, 2), keepdims=True)
    levelled: Floats = 128 + channels * (50 / (channels.std() + 10))
    return levelled.clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
