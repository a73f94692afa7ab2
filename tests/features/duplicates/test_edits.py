import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from likewise.features.duplicates.edits import is_edit


def scene(seed):
    """Overlapping discs of many sizes."""
    random, image = np.random.default_rng(seed), Image.new("RGB", (256, 192), "grey")
    for radius in np.geomspace(60, 3, 150):
        colour = tuple(random.integers(0, 256, 3).tolist())
        ImageDraw.Draw(image).circle(random.uniform(0, (256, 192)).tolist(), radius, colour)
    return image


def painted(image):
    ImageDraw.Draw(image).rectangle((20, 20, 90, 80), "red")
    return image


EDITS = {
    "cropped": lambda image: image.crop((110, 10, 240, 110)),
    "turned and cropped": lambda image: image.crop((40, 0, 200, 192)).rotate(90, expand=True),
    "straightened": lambda image: image.rotate(4, Image.Resampling.BICUBIC).crop((20, 15, 236, 177)),
    "mirrored in grey": lambda image: ImageOps.mirror(image).convert("L").convert("RGB"),
    "retouched": painted,
    "framed": lambda image: ImageOps.expand(image, 40, "white"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_recognised(edit):
    assert is_edit(np.asarray(scene(0)), np.asarray(EDITS[edit](scene(0))))


@pytest.mark.parametrize("other", [scene(1), Image.new("RGB", (1, 1)), Image.new("RGB", (256, 2), "white")])
def test_another_picture_is_no_edit(other):
    assert not is_edit(np.asarray(scene(0)), np.asarray(other))
