import io
from datetime import UTC, datetime

import numpy as np
import pytest
import tifffile
from PIL.ExifTags import GPS, Base
from PIL.PngImagePlugin import PngInfo

from likewise.features.decoding.decode import decode
from likewise.features.decoding.facts.outside import date_in_name, from_takeout
from likewise.features.decoding.facts.values import NO_FACTS, Facts, moment
from likewise.features.decoding.facts.xmp import from_xmp
from tests.metadata import bag, exif, takeout, with_iptc, xmp
from tests.pictures import picture
from tests.shared_data import SHARED_DATA

at = datetime.fromisoformat
WHEN = at("2014-06-07T08:09:10")
WHEN_IN_UTC = WHEN.replace(tzinfo=UTC).astimezone().replace(tzinfo=None)
SAMPLES = SHARED_DATA / "metadata"
SYDNEY = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (33.0, 51.0, 36.0),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSLongitude: (151.0, 12.0, 0.0),
}


def facts_in(kind="JPEG", **options):
    return decode(picture(1, kind, **options)).facts


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_exif_is_read(kind):
    caption = "Cafe" if kind == "TIFF" else "Café 港"  # Pillow writes only ASCII there.
    first = {Base.Make: "NIKON CORPORATION", Base.Model: "NIKON D850", Base.Rating: 4}
    first |= {Base.ImageDescription: caption.encode(), Base.XPKeywords: "sea; 港\0".encode("utf-16-le")}
    details = {Base.DateTimeOriginal: "2014:06:07 08:09:10", Base.LensModel: "50mm f/1.8"}
    assert facts_in(kind, exif=exif(first, details, SYDNEY)) == Facts(
        WHEN, None, ("sea", "港"), caption, 4, "NIKON D850", "50mm f/1.8", (-33.86, 151.2)
    )


def with_packet(kind, packet):
    if kind == "PNG":
        (info := PngInfo()).add_itxt("XML:com.adobe.xmp", packet.decode())
        return picture(1, kind, pnginfo=info)
    if kind == "TIFF":
        return picture(1, kind, tiffinfo={Base.XMLPacket: packet})
    file = io.BytesIO()
    if kind == "float TIFF":
        pixels, tags = np.ones((8, 8, 3), np.float32), [(Base.XMLPacket, "B", len(packet), packet)]
        tifffile.imwrite(file, pixels, photometric="rgb", extratags=tags)
    elif kind == "HEIC":
        pytest.importorskip("pillow_heif").from_bytes("RGB", (64, 64), bytes(12288)).save(file, xmp=packet)
    return file.getvalue() or picture(1, kind, xmp=packet)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "float TIFF", "HEIC"])
def test_embedded_xmp_is_read(kind):
    packet = xmp("Größe", xmp_Rating=-1, exif_DateTimeOriginal="2014-06-07T08:09:10.25+09:00")
    assert decode(with_packet(kind, packet)).facts == Facts(WHEN, keywords=("Größe",), rating=-1)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_iptc_is_read(encoding):
    texts = [(25, "Größe"), (25, "sea"), (120, "Café"), (55, "20140607"), (60, "080910+0200")]
    content = with_iptc(picture(1, "JPEG"), *((number, text.encode(encoding)) for number, text in texts))
    assert decode(content).facts == Facts(WHEN, keywords=("Größe", "sea"), caption="Café")


def test_the_camera_says_when_and_an_editor_says_what():
    tags = exif(
        {Base.ImageDescription: "old", Base.Rating: 2}, {Base.DateTimeOriginal: "2014:06:07 08:09:10"}
    )
    packet = xmp("a", "b", dc_description="new", xmp_Rating=5, exif_DateTimeOriginal="2020-01-01")
    content = with_iptc(picture(1, "JPEG", exif=tags, xmp=packet), (25, b"b"), (25, b"c"), (120, b"older"))
    assert decode(content).facts == Facts(WHEN, keywords=("a", "b"), caption="new", rating=5)


LIGHTROOM, DIGIKAM = "lr:hierarchicalSubject", "digiKam:TagsList"


@pytest.mark.parametrize(
    ("plain", "body", "expected"),
    [
        (["Heron"], bag(LIGHTROOM, "Animals|Birds|Heron"), "Heron, Animals, Birds"),
        ([], bag(DIGIKAM, "Birds/Heron", "_Digikam_Internal_Tags_/Pick Label None"), "Birds, Heron"),
        (["Birds/Heron"], bag("MicrosoftPhoto:LastKeywordXMP", "Birds/Heron"), "Birds, Heron"),
        (["Birds|Heron", "AC/DC", "this | that"], "", "AC/DC, this | that, Birds, Heron"),
        ([], bag(LIGHTROOM, "Music|AC/DC") + bag(DIGIKAM, "Music/AC/DC"), "Music, AC/DC"),
        (["AC/DC"], bag(DIGIKAM, "Music/AC/DC"), "AC/DC, Music"),
        (["darktable", "format", "jpg", "sea"], bag(LIGHTROOM, "darktable|format|jpg"), "sea"),
        (["format", "jpg"], bag(LIGHTROOM, "darktable|format|jpg", "Print|format"), "Print, format"),
        (["darktable|changed", "sea"], "", "sea"),
        (["darktable", "exported", "format", "nef", "sea"], "", "sea"),
        (["darktable", "jpg"], "", "darktable, jpg"),
    ],
)
def test_each_level_of_a_keyword_is_one_and_bookkeeping_is_none(plain, body, expected):
    assert ", ".join(from_xmp(xmp(*plain, body=body).decode()).keywords) == expected


def test_iptcs_keywords_count_only_where_xmp_has_none():
    def keywords(packet, *words):
        return decode(with_iptc(picture(1, "JPEG", xmp=packet), *((25, w) for w in words))).facts.keywords

    assert keywords(xmp("Brücke"), "Brücke".encode("mac_roman")) == ("Brücke",)
    assert keywords(xmp(xmp_Rating=3), b"sea", b"darktable|exported") == ("sea",)


def test_placeholders_count_as_absent():
    details = {Base.DateTimeOriginal: "0000:00:00 00:00:00", Base.LensModel: "0.0 mm f/0.0"}
    nowhere = SYDNEY | {GPS.GPSLatitude: (0.0,) * 3, GPS.GPSLongitude: (0.0,) * 3}
    first = {Base.ImageDescription: "OLYMPUS DIGITAL CAMERA   ", Base.Make: "  ", Base.Rating: 99}
    assert facts_in(exif=exif(first, details, nowhere)) == NO_FACTS


def test_one_malformed_source_does_not_cost_the_others():
    jpeg = picture(1, "JPEG", exif=exif({Base.Make: "Leica", Base.Model: "M6"}), xmp=xmp("a")[:-30])
    assert decode(with_iptc(jpeg, (25, b"b")).replace(b"\x1c\2\x19", b"\x1d\2\x19")).facts == Facts(
        camera="Leica M6"
    )
    assert facts_in(exif=b"Exif\0\0garbage", xmp=xmp("a")) == Facts(keywords=("a",))


def test_xmp_is_read_by_namespace_and_only_of_the_photo_itself():
    body = """<dc:description><rdf:Alt><rdf:li xml:lang="de">Hafen</rdf:li>
        <rdf:li xml:lang="x-default">Harbour &amp;
        boats</rdf:li></rdf:Alt></dc:description>
        <aux:Lens>50mm</aux:Lens><exif:GPSLatitude>33,51.6S</exif:GPSLatitude>
        <aux:Source><rdf:Description xmp:Rating="1" tiff:Model="another's"/></aux:Source>"""
    packet = xmp(
        "a", " a ", "", "x" * 101, body=body, xmp_Rating="3.0", exif_GPSLongitude="70,30,36W"
    ).decode()
    renamed = packet.replace("xmp:", "xap:").replace("xmlns:xmp", "xmlns:xap")
    assert from_xmp(renamed) == Facts(
        keywords=("a",), caption="Harbour &\nboats", rating=3, lens="50mm", place=(-33.86, -70.51)
    )


@pytest.mark.parametrize(
    "packet",
    [
        b'<!DOCTYPE x [<!ENTITY word "a">]>' + xmp("&word;"),
        xmp("a", body=" " * 4_000_000),
        xmp(
            xmp_Rating="nan",
            exif_GPSLatitude="91N",
            exif_GPSLongitude="1E",
            exif_DateTimeOriginal="2014-13-01",
        ),
    ],
    ids=["entities", "too large", "out of range"],
)
def test_unsound_xmp_says_nothing(packet):
    assert from_xmp(packet.decode()) == NO_FACTS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2014-06-07 08:09:10", WHEN),
        ("2014/06/07 08:09:10\0", WHEN),
        ("2014-06-07T08:09Z", at("2014-06-07T08:09")),
        ("1965", at("1965-01-01")),
        ("07/06/2014", None),
        ("0001-01-01T00:00:00", None),
    ],
)
def test_dates_in_other_spellings(text, expected):
    assert moment(text) == expected


def test_takeout_gives_the_time_of_taking_and_passes_over_its_zeros():
    places = {
        "geoData": {"latitude": 0.0, "longitude": 0.0},
        "geoDataExif": {"latitude": 1.5, "longitude": -2},
    }
    sidecar = takeout(WHEN, description="Hi\ud800there", **places)
    assert from_takeout(sidecar.decode()) == Facts(WHEN, caption="Hi there", place=(1.5, -2))


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"description": "a"}', '{"photoTakenTime": {"timestamp": 1e99}}', '{"photoTakenTime": 1}'],
)
def test_other_json_says_nothing(text):
    assert from_takeout(text) == NO_FACTS


NAMES = {
    "IMG_20140607_080910.jpg": WHEN,
    "20140607_080910(1).jpg": WHEN,
    "IMG20140607080910.jpg": WHEN,
    "Screenshot_20140607-080910_Maps.png": WHEN,
    "WhatsApp Image 2014-06-07 at 08.09.10 (2).jpeg": WHEN,
    "signal-2014-06-07-080910.jpg": WHEN,
    "signal-2014-06-07-08-09-10-123.jpg": WHEN,
    "photo_2014-06-07_08-09-10.jpg": WHEN,
    "Bildschirmfoto 2014-06-07 um 08.09.10.png": WHEN,
    "Screenshot 2014-06-07 at 8.09.10\u202fPM.png": at("2014-06-07T20:09:10"),
    "PXL_20140607_080910123.MP.jpg": WHEN_IN_UTC,
    "FB_IMG_1402128550000.jpg": WHEN_IN_UTC,
    "IMG-20140607-WA0003.jpg": at("2014-06-07"),
    "2014-06-07 beach.jpg": at("2014-06-07"),
    "2014-06-07_0123.jpg": at("2014-06-07"),
    "2014-06-07 beach 12345.jpg": at("2014-06-07"),
    "2014-06-07_987654.jpg": at("2014-06-07"),
    "sku-20140607.jpg": None,
    "20140607080910.jpg": None,
    "07-06-2014.jpg": None,
    "IMG_20141307_080910.jpg": None,
    "2099-01-01.jpg": None,
}


def test_dates_in_names():
    assert {name: date_in_name(name) for name in NAMES} == NAMES


@pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="the photos with metadata (../shared/data/metadata) are absent"
)
def test_real_photos():
    def read(name):
        return decode((SAMPLES / name).read_bytes()).facts

    nikon, canon, square = map(read, ["DSCN0010.jpg", "canon_eos_6d.dng", "BlueSquare.jpg"])
    assert (nikon.camera, nikon.taken_at, nikon.caption) == (
        "NIKON COOLPIX P6000",
        at("2008-10-22T16:28:39"),
        None,
    )
    assert nikon.place == pytest.approx((43.467448, 11.885127))
    assert (canon.camera, canon.lens) == ("Canon EOS 6D", "EF24-105mm f/4L IS USM")
    assert square.keywords == ("XMP", "Blue Square", "test file", "Photoshop", ".jpg")
