import colorsys
from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage.color import rgb2lab

from likewise.features.descriptors import palette
from likewise.features.descriptors.channels import lab_colours, shrunk
from likewise.features.descriptors.foreground import GRID, foreground, guided_foreground
from likewise.features.descriptors.neural.lazy import Lazy
from likewise.features.descriptors.registry import (
    DEFAULT_DESCRIPTORS,
    DESCRIPTORS,
    NEURAL_LENS,
    OBJECTS_LENS,
    aspects_among,
)
from tests.features.pictures import blotches
from tests.models import require_model

SIDE = 192
RED, BLUE, WHITE, SAND = (200, 40, 40), (40, 70, 200), (255, 255, 255), (215, 200, 160)
CORNERS = {
    "triangle": [(0, -1), (1, 1), (-1, 1)],
    "boot": [(-1, -1), (0.2, -1), (0.2, 0), (1, 0.3), (1, 1), (-1, 1)],
}
Y, X = np.indices((SIDE, SIDE))
SHADED = {"plain": X < 0, "stripes": X // 5 % 2 == 0, "dots": np.hypot(X % 14 - 7, Y % 14 - 7) < 4}


def silhouette(shape, radius=70, centre=(96, 96)):
    image = Image.new("1", (SIDE, SIDE))
    ImageDraw.Draw(image).polygon((np.array(CORNERS[shape]) * radius + centre).ravel().tolist(), fill=1)
    return np.array(image)


def thing(colour=RED, pattern="plain", shape="boot", background=WHITE, **place):
    cloth = np.where(SHADED[pattern][..., None], np.multiply(colour, 0.6), colour)
    return np.where(silhouette(shape, **place)[..., None], cloth, background).astype(np.uint8)


def flat(colour):
    return np.full((16, 16, 3), colour, np.uint8)


def overlap(mask, truth):
    """Intersection over union, without the cells through which the true edge runs."""
    found, cover = mask > 0.5, truth.reshape(GRID, SIDE // GRID, GRID, -1).mean(axis=(1, 3))
    return (found & (cover == 1)).sum() / ((found & (cover == 0)) | (cover == 1)).sum()


def described(name, pictures):
    require_model(name)
    return DESCRIPTORS[name].describe(pictures)


def test_lab_agrees_with_scikit_image():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    pixels[0, :2] = [[0], [255]]
    np.testing.assert_allclose(lab_colours(pixels), rgb2lab(pixels), atol=0.5)


def test_shrinking_by_all_pixels_gives_the_means_of_the_cells():
    pixels = blotches(width=24, height=24)
    assert (shrunk(pixels, 8, 3) == np.rint(pixels.reshape(8, 3, 8, 3, 3).mean(axis=(1, 3)))).all()


@pytest.mark.parametrize(
    ("colour", "background", "centre"),
    [
        (RED, WHITE, (96, 96)),
        ((238, 238, 238), WHITE, (96, 96)),
        (RED, np.where(Y[..., None] < 80, (120, 170, 230), (70, 130, 50)), (96, 96)),
        (RED, SAND + np.random.default_rng(0).integers(-30, 30, (SIDE, SIDE, 3)), (96, 96)),
        (RED, WHITE, (96, 140)),
    ],
    ids=["packshot", "white on white", "sky and grass", "gravel", "cut off by the border"],
)
def test_the_foreground_is_the_thing(colour, background, centre):
    mask = foreground(thing(colour, background=background, centre=centre))
    assert overlap(mask, silhouette("boot", centre=centre)) > 0.95


def test_a_part_in_the_backgrounds_colour_belongs_to_the_thing_around_it():
    pixels = thing()
    pixels[70:140, 45:90] = WHITE
    assert overlap(foreground(pixels), silhouette("boot")) > 0.95


def test_a_coarse_guess_picks_one_of_two_things_and_gets_its_edges():
    wanted, pixels = silhouette("boot", 45, (60, 120)), thing(radius=45, centre=(60, 120))
    pixels[15:55, 130:180] = BLUE
    guess = wanted.reshape(8, 24, 8, 24).any(axis=(1, 3)).astype(np.float32)
    assert overlap(guided_foreground(pixels, guess), wanted) > 0.95 > overlap(foreground(pixels), wanted)


@pytest.mark.parametrize(
    "name",
    [
        "palette",
        "outline",
        *(pytest.param(f"dinov2-{n}", marks=pytest.mark.slow) for n in ("colour", "pattern", "shape")),
    ],
)
def test_things_that_agree_in_the_aspect_are_nearer_than_any_that_differ_in_it(name):
    kinds = {
        "colour": (RED, BLUE),
        "pattern": ("stripes", "dots"),
        "shape": CORNERS,
        "background": (WHITE, SAND),
    }
    things = [dict(zip(kinds, values, strict=True)) for values in product(*kinds.values())]
    vectors, aspect = described(name, [thing(**one) for one in things]), DESCRIPTORS[name].aspect
    agree = np.array([[one[aspect] == other[aspect] for one in things] for other in things])
    cosines = vectors @ vectors.T
    assert cosines[agree].min() > cosines[~agree].max()


def test_an_outline_is_the_same_in_any_place_and_size_and_in_a_wider_picture():
    wide = np.pad(thing(), ((0, 0), (0, SIDE), (0, 0)), constant_values=255)
    boot, *others = described(
        "outline", [thing(), thing(radius=35, centre=(130, 60)), wide, thing(shape="triangle")]
    )
    moved, widened, triangle = np.linalg.norm(others - boot, axis=1)
    assert max(moved, widened) < triangle / 4


@pytest.mark.parametrize("name", ["palette", pytest.param("dinov2-colour", marks=pytest.mark.slow)])
def test_a_flat_colour_finds_the_thing_of_that_colour(name):
    hues = [np.multiply(colorsys.hsv_to_rgb(hue / 8, 1, 1), 255) for hue in range(8)]
    colours = np.array([*hues, (0, 0, 0), (128, 128, 128), WHITE])
    things = described(name, [thing(0.9 * colour + 8, background=SAND) for colour in colours])
    assert (described(name, list(map(flat, colours))) @ things.T).argmax(axis=1).tolist() == list(range(11))


def test_every_colour_votes_inside_the_grid(monkeypatch):
    monkeypatch.setattr(palette, "_vote", palette._vote.__wrapped__)  # As plain Python, it checks its bounds.
    cube = np.array(list(product(range(0, 256, 51), repeat=3)), np.uint8).reshape(6, 36, 3)
    assert palette.colours_under(cube, np.ones((GRID, GRID), np.float32)).min() >= 0


def test_fine_stripes_keep_their_two_colours():
    stripes = np.where(X[..., None] % 3 == 0, RED, BLUE).astype(np.uint8)
    cloth = thing(stripes)
    striped, blue, blend = described("palette", [cloth, flat(BLUE), flat(stripes.mean(axis=(0, 1)))])
    assert striped @ blue > striped @ blend


@pytest.mark.slow
def test_the_objects_lens_looks_at_a_picture_once_and_at_two_crops(monkeypatch):
    require_model("dinov2-fast")
    network, sides = DESCRIPTORS["dinov2-fast"]._network.get(), []
    counting = Lazy(lambda: lambda picture: sides.append(picture.shape[1]) or network(picture))
    names = ["dinov2-fast", *aspects_among(OBJECTS_LENS).values()]
    for name in names:
        assert DESCRIPTORS[name]._network.get() is network
        monkeypatch.setitem(vars(DESCRIPTORS[name]), "_network", counting)
    pixels = thing()
    vectors = [described(name, [pixels]) for name in names]
    assert sides == [112, 84, 84]
    pixels[:] = thing(BLUE, "dots", "triangle")  # The same array is another picture now.
    assert not any(np.allclose(described(n, [pixels]), old) for n, old in zip(names, vectors, strict=True))


def test_the_usual_lenses_have_their_aspects():
    assert aspects_among(DEFAULT_DESCRIPTORS) == {"colour": "palette", "shape": "outline"}
    for lens in (OBJECTS_LENS, NEURAL_LENS):
        assert aspects_among(lens) == {n: f"dinov2-{n}" for n in ("subject", "colour", "pattern", "shape")}
