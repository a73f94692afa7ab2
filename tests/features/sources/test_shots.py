"""Where shots end, and which frame stands for each."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from likewise.features.sources.change import LOOK_SIZE
from likewise.features.sources.shots import ShotFinder
from tests.photos import scene
from tests.sources import frame

RATE = 12
BLACK, WHITE = (Image.new("RGB", LOOK_SIZE, colour) for colour in ("black", "white"))
A, B, C = (frame(seed, LOOK_SIZE) for seed in (1, 2, 3))


def shots_of(frames):
    finder, shots = ShotFinder(0), []
    for number, picture in enumerate(frames):
        if finder.wants(number / RATE):
            shots += finder.look(number / RATE, picture, np.asarray(picture))
    shots += finder.finish(len(frames) / RATE)
    assert [0, *(shot.end for shot in shots)] == [*(shot.start for shot in shots), len(frames) / RATE]
    return shots


def chosen(frames):
    return [shot.best.frame for shot in shots_of(frames)]


def blended(first, second):
    return [Image.blend(first, second, (n + 0.5) / RATE) for n in range(RATE)]


def pan(pixels, seconds):
    wide, (width, height) = scene(4, (1500, LOOK_SIZE[1])), LOOK_SIZE
    lefts = (pixels * n // (seconds * RATE) for n in range(seconds * RATE))
    return [wide.crop((left, 0, left + width, height)) for left in lefts]


def test_a_cut_ends_a_shot_also_on_the_way_back():
    assert [shot.start for shot in shots_of([A] * 24 + [B] * 12 + [A] * 60)] == [0, 2, 3]


def test_no_frame_of_a_fade_or_a_dissolve_is_chosen():
    faded = blended(BLACK, A) + [A] * 24 + blended(A, BLACK) + [BLACK] * 12 + blended(BLACK, B) + [B] * 24
    assert chosen(faded + blended(B, C) + [C] * 24 + blended(C, WHITE)) == [A, B, C]


def test_the_frame_in_focus_is_chosen():
    blurred = [A.filter(ImageFilter.GaussianBlur(1.5))] * 18
    assert chosen(blurred + [A] * 6 + blurred) == [A]


def test_a_flash_is_no_shot():
    assert chosen([A] * 24 + [WHITE] * 2 + [A] * 24) == [A]


def test_a_take_has_more_images_only_where_it_shows_something_new():
    assert len(shots_of(pan(40, 20))) == 1
    assert 5 <= len(shots_of(pan(5 * LOOK_SIZE[0], 20))) <= 10


def test_slides_differ_though_they_share_their_ground():
    slides = [WHITE.copy() for _ in range(3)]
    for slide, words in zip(slides, ("Our plan", "Sales by region\nand month", "Thanks!"), strict=True):
        ImageDraw.Draw(slide).text((20, 30), words, "navy", font_size=28)
    assert chosen([slide for slide in slides for _ in range(24)]) == slides


@pytest.mark.parametrize("frames", [[A], [BLACK] * 36])
def test_a_single_frame_and_a_black_video_have_one_image(frames):
    assert chosen(frames) == frames[:1]
