"""The grey that shows through a picture's transparent parts."""

import numpy as np
from PIL import Image, ImageFilter

WHITE, DARK = 255, 64

_SAMPLE_SIDE = 256
_PALE, _NEARLY_WHITE = 208, 230


def ground_for(image: Image.Image) -> int:
    """White, unless that would hide the picture: all of it is pale, or most of it and of its outline."""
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
