"""The pages of PDFs and TIFFs, and the pictures on them."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageOps

from benchmarks.sources.files import PAGE, typeset
from likewise.features.errors import UndecodableImage
from likewise.features.sources import reading
from likewise.features.sources.layout import pictures_on
from likewise.features.sources.same_page import show_the_same_page
from tests.features.pictures import mean_error, quadrants
from tests.photos import jpeg, scene
from tests.sources import document, page, pdf, tiff


def written(content, *, resources="", page_entries="", catalogue="", objects=()):
    """A PDF of one page, 200 points square. Further objects are numbered from 5."""
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R{catalogue}>>".encode(),
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R"
        + f"/Resources<<{resources}>>{page_entries}>>".encode(),
        stream("", content.encode()),
        *objects,
    ]
    numbered = (b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(bodies, 1))
    return b"%PDF-1.7\n" + b"".join(numbered) + b"trailer<</Root 1 0 R>>\n%%EOF\n"


def stream(entries, content):
    return f"<<{entries}/Length {len(content)}>>stream\n".encode() + content + b"\nendstream"


def photo(width=384, height=288):
    entries = f"/Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceRGB/BitsPerComponent 8"
    return stream(entries + "/Filter/DCTDecode", jpeg(scene(1)))


def boxes(found):
    return np.array([place["box"] for place in found.places if "box" in place])


@pytest.mark.parametrize("make", [pdf, tiff])
def test_each_page_is_an_image_wherever_the_stretches_end(read, make):
    found = read(make(1, 2, 3), seconds=0)
    assert (found.places, found.stretches) == ([{"page": 1}, {"page": 2}, {"page": 3}], 3)
    assert mean_error(np.asarray(Image.fromarray(found[1]).resize((384, 288))), np.asarray(scene(2))) < 20


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_picture_is_cut_from_its_page_however_that_is_turned(read, rotation):
    found = read(typeset([[(Image.fromarray(quadrants(300, 200)), (50, 100, 300, 200))]], rotation))
    assert len(found.places) == 2
    expected = np.rot90(quadrants(), -rotation // 90)
    assert mean_error(np.asarray(found.thumbnail(1).resize(expected.shape[1::-1])), expected) < 6


def test_pictures_that_abut_are_told_apart(read):
    grid = [(scene(n), (100 + 200 * (n % 2), 100 + 150 * (n // 2), 200, 150)) for n in range(4)]
    expected = [(left, top, left + width, top + height) for _, (left, top, width, height) in grid]
    assert boxes(read(typeset([grid]))) * (2 * PAGE) == pytest.approx(np.array(expected), abs=1)


def test_a_picture_ends_at_its_frame_also_within_a_group(read):
    drawn = b"20 20 60 40 re W n 160 0 0 120 0 0 cm /Photo Do"
    group = stream("/Subtype/Form/BBox[0 0 200 200]/Resources<</XObject<</Photo 5 0 R>>>>", drawn)
    content = written(
        "1 0 0 1 80 100 cm /Group Do", resources="/XObject<</Group 6 0 R>>", objects=[photo(), group]
    )
    assert boxes(read(content)) == pytest.approx(np.array([[0.5, 0.2, 0.8, 0.4]]), abs=0.005)


@pytest.mark.parametrize("file_format", ["PDF", "TIFF"])
def test_the_pictures_of_a_scan_are_found_and_its_text_is_none(read, file_format):
    found = read(document([page(*range(12)), page()], file_format))
    corners = [(60 + 245 * (place % 3), 60 + 200 * (place // 3)) for place in range(12)]
    expected = np.array([(left, top, left + 220, top + 165) for left, top in corners])
    assert boxes(found) * (827, 1169, 827, 1169) == pytest.approx(expected, abs=5)
    assert found.places[-1] == {"page": 2}


def test_pictures_are_found_on_a_tinted_panel_and_on_a_dark_page():
    sheet = Image.new("RGB", (700, 700), "white")
    ImageDraw.Draw(sheet).rectangle((40, 40, 660, 400), "wheat")
    for place in range(2):
        sheet.paste(scene(place).resize((240, 180)), (80 + 300 * place, 120))
    expected = np.array([(80, 120, 320, 300), (380, 120, 620, 300)]) / 700
    for one in (sheet, ImageOps.invert(sheet)):
        assert np.array(pictures_on(one)) == pytest.approx(expected, abs=0.005)


def test_a_script_does_not_run(read):
    field = b"<</Subtype/Widget/FT/Tx/T(a)/F 4/Rect[10 50 190 150]/DA(/Helv 60 Tf)/V(A)>>"
    form = "/AcroForm<</Fields[5 0 R]>>"
    script = "/OpenAction<</S/JavaScript/JS(getField('a').value = 'WWW')>>"
    plain, scripted = (
        read(written("", page_entries="/Annots[5 0 R]", catalogue=entries, objects=[field]))[0]
        for entries in (form, form + script)
    )
    assert plain.min() < 50 and (plain == scripted).all()


@pytest.mark.parametrize("make", [pdf, tiff])
@pytest.mark.parametrize("share", [0.5, 0.8, 0.99])
def test_a_cut_document_is_refused(read, make, share):
    content = make(1, 2, 3, 4)
    with pytest.raises(UndecodableImage, match=r"cut short|Truncated|truncated"):
        read(content[: int(share * len(content))])


@pytest.mark.parametrize("rest", [bytes(9_000), b"<p>Your download has begun.</p>" * 900], ids=len)
def test_what_a_download_adds_around_a_pdf_is_passed_over(read, rest):
    assert len(read(b"\r\n" + pdf(1, 2) + rest).places) == 2


def test_limits_on_pages_and_pixels(read, monkeypatch):
    huge = written("/Photo Do", resources="/XObject<</Photo 5 0 R>>", objects=[photo(60_000, 60_000)])
    with pytest.raises(UndecodableImage, match="too many pixels"):
        read(huge)
    monkeypatch.setattr(reading, "MOST_PAGES", 2)
    with pytest.raises(UndecodableImage, match="has 3 pages; the limit is 2"):
        read(pdf(1, 2, 3))


@pytest.mark.parametrize("options", [{"subfiletype": 1}, {"tile": (64, 64)}, {}])
def test_a_preview_or_a_level_of_a_pyramid_is_no_page(tmp_path, options):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        writer.write(np.asarray(scene(1)))
        writer.write(np.asarray(scene(1).reduce(2)), **options)
    assert not reading.has_pages(path)
    tifffile.imwrite(path, np.asarray(scene(2)), append=True)
    assert reading.has_pages(path)


def printed(lines, top=100):
    sheet = Image.new("RGB", (827, 1169), "white")
    for place, line in enumerate(lines):
        words = np.random.default_rng(line).choice(list("etaoin shrdlu cm "), 90)
        ImageDraw.Draw(sheet).text((70, top + 28 * place), "".join(words), "black", font_size=17)
    sheet.resize((272, 384)).save(content := io.BytesIO(), "JPEG")
    return np.asarray(Image.open(content))


def test_a_page_is_known_by_its_lines_wherever_they_have_moved():
    before = printed(range(30))
    assert show_the_same_page(before, printed(range(30), top=163))
    assert show_the_same_page(before, printed([*range(10), 70, 71, 72, *range(12, 30)]))
    assert show_the_same_page(before, np.rot90(before))
    assert not show_the_same_page(before, printed(range(30, 60)))
    assert not show_the_same_page(np.rot90(before), np.rot90(printed(range(30, 60))))
