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


STRIP = pytest.param(Image.new("RGB", (256, 2), "white"), marks=pytest.mark.slow)


@pytest.mark.parametrize("other", [scene(1), Image.new("RGB", (1, 1)), STRIP])
def test_another_picture_is_no_edit(other):
    assert not is_edit(np.asarray(scene(0)), np.asarray(other))


def carton(label, colour="#c03020"):
    """A product on white. All have one outline and one brand, and differ in the label and the colour."""
    pack = ImageOps.colorize(scene(0).convert("L").crop((0, 0, 120, 192)), "black", "white", colour)
    pack.paste(
        ImageOps.colorize(scene(label).convert("L"), "black", "white", colour).crop((0, 0, 110, 62)), (5, 110)
    )
    image = Image.new("RGB", (256, 256), "white")
    image.paste(pack, (68, 32))
    return image


@pytest.mark.parametrize(
    "other", [carton(2), carton(1, "#2050c0"), carton(1, "#c02060")], ids=["label", "blue", "crimson"]
)
@pytest.mark.slow
def test_a_like_product_is_no_edit(other):
    assert not is_edit(np.asarray(carton(1)), np.asarray(other))


def test_a_product_may_be_toned_retouched_and_cropped():
    blue = carton(1, "#2050c0")
    sepia = ImageOps.colorize(blue.convert("L"), "black", "white", "#a74")
    warm = Image.blend(blue, Image.new("RGB", blue.size, "#e09040"), 0.3)
    for edit in (sepia, ImageOps.invert(blue), painted(warm).crop((30, 10, 230, 240))):
        assert is_edit(np.asarray(blue), np.asarray(edit))


@pytest.mark.slow
def test_a_small_product_is_not_outweighed_by_its_ground():
    first, second = (Image.new("RGB", (256, 256), "white") for _ in range(2))
    for seed, image in enumerate((first, second)):
        image.paste(scene(seed).resize((24, 24)), (116, 116))
    assert not is_edit(np.asarray(first), np.asarray(second))
