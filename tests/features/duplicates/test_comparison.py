import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from likewise.features.duplicates.comparison import are_copies
from tests.look_alikes import encoded, invoice, shirt, stars

CAT = Image.fromarray(data.chelsea())


def saved(image, quality):
    """Without a quality, lossless."""
    return np.array(Image.open(io.BytesIO(encoded(image, "JPEG", quality=quality))) if quality else image)


def with_grain(seed):
    grain = np.random.default_rng(seed).normal(0, 6, (CAT.height, CAT.width, 1))
    return Image.fromarray(np.clip(np.asarray(CAT) + grain, 0, 255).astype(np.uint8))


def with_fly(x):
    frame = CAT.copy()
    ImageDraw.Draw(frame).circle((x, 250), 2, "black")
    return frame


def moved(by):
    return CAT.transform((440, 290), Image.Transform.AFFINE, (1, 0, by, 0, 1, 0), Image.Resampling.BICUBIC)


DIFFERENT = {
    "one digit": (invoice("13.30"), invoice("18.30")),
    "a decimal point": (invoice("130", 16), invoice("130.", 16)),
    "stars": (stars(1), stars(2)),
    "faint stars": (stars(1, "#333"), stars(2, "#333")),
    "a close shade": (shirt(), shirt("#305098")),
    "a button": (shirt(), shirt(button="#208020")),
    "a button's shade": (shirt(), shirt(button="#c05020")),
    "a shaken camera": (moved(1), moved(1.5)),
    "a moving thing": (with_fly(400), with_fly(403)),
    "sensor noise": (with_grain(1), with_grain(2)),
}


@pytest.mark.parametrize("quality", [None, 90])
@pytest.mark.parametrize("kind", DIFFERENT)
def test_look_alikes_are_not_copies(kind, quality):
    assert not are_copies(*(saved(each, quality) for each in DIFFERENT[kind]))


@pytest.mark.parametrize("kind", ["one digit", "stars", "a close shade", "a button"])
def test_a_smaller_copy_of_a_look_alike_is_not_a_copy(kind):
    one, other = DIFFERENT[kind]
    half = other.resize((other.width // 2, other.height // 2), Image.Resampling.BILINEAR)
    assert not are_copies(saved(one, None), saved(half, 75))


@pytest.mark.parametrize("original", [CAT, invoice("13.30"), stars(1), shirt("red", "blue"), with_grain(1)])
@pytest.mark.slow
def test_resized_and_recompressed_copies_are_copies(original):
    def resized(scale, method):
        return original.resize([round(side * scale) for side in original.size], Image.Resampling[method])

    copies = {
        "quality 30": saved(original, 30),
        "quality 95": saved(original, 95),
        "a quarter": saved(resized(0.25, "BICUBIC"), 30),
        "nearest": saved(resized(0.7, "NEAREST"), 80),
        "reduced": saved(original.reduce(3), None),
        "enlarged": saved(resized(1.5, "LANCZOS"), 90),
    }
    assert [name for name, copy in copies.items() if not are_copies(np.array(original), copy)] == []


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 40, 3), (9, 2, 3)])
def test_tiny_pictures_are_compared(shape):
    black = np.zeros(shape, np.uint8)
    assert are_copies(black, black) and not are_copies(black, black + 20)
