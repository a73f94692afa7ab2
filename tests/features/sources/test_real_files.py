"""Files from real cameras and programs. The expected values are what a player or a viewer shows."""

from datetime import datetime

import numpy as np
import pytest

from likewise.features.errors import UndecodableImage
from tests.shared_data import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data
FOLDER = SHARED_DATA / "sources"


@pytest.mark.parametrize(
    ("name", "size", "seconds", "taken_at"),
    [
        ("100_0306.AVI", (320, 240), 2.7, "2020-08-28"),
        ("Sony ILCE-7M3 (A7M3).mts", (1920, 1080), 0.5, "2019-04-24 22:24"),
        ("sample.3gp", (176, 144), 4.9, None),
        ("sample_mpeg4.mp4", (190, 240), 5, None),
        ("with-gps.mov", (320, 568), 4, "2019-07-24 11:25:40"),
        ("with-gps.mp4", (1920, 1080), 0.1, None),
    ],
)
def test_videos(read, name, size, seconds, taken_at):
    found = read(FOLDER / name)
    first = found.analyses[0]
    assert (first.width, first.height) == found[0].shape[1::-1] == size
    assert len(found.places) <= 2 and found.places[-1]["end"] == pytest.approx(seconds, abs=0.05)
    assert first.facts.taken_at == datetime.fromisoformat(taken_at) if taken_at else first.facts.taken_at
    assert bool(first.facts.place) == ("gps" in name)


@pytest.mark.parametrize(
    ("name", "pages", "pictures"),
    [
        ("cmyk-image", 1, 1),
        ("google-doc-document", 1, 1),
        ("inline-image", 1, 1),
        ("libreoffice-form", 1, 0),
        ("pdflatex-4-pages", 4, 0),
        ("pdflatex-image", 1, 1),
        ("with-attachment", 1, 0),
    ],
)
def test_documents(read, name, pages, pictures):
    places = read(FOLDER / f"{name}.pdf").places
    assert (places[-1]["page"], len(places)) == (pages, pages + pictures)


def test_a_cmyk_sky_is_blue(read):
    red, green, blue = read(FOLDER / "cmyk-image.pdf")[1][:200].mean(axis=(0, 1))
    assert 100 < red < green < blue


def test_pages_are_turned(read):
    found = read(FOLDER / "habibi-rotated.pdf")
    pages = (np.asarray(found.thumbnail(number).convert("L")) for number in range(4))
    corners = [(np.argwhere(page < 200).mean(axis=0) / page.shape).round().tolist() for page in pages]
    assert corners == [[0, 1], [1, 1], [1, 0], [0, 0]]


def test_the_encrypted_pdf_is_refused(read):
    with pytest.raises(UndecodableImage, match="the PDF is encrypted"):
        read(FOLDER / "libreoffice-writer-password.pdf")
