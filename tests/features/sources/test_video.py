"""A video is read as a player shows it, or refused with the cause."""

import io
import socket
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from likewise.features.errors import NeedsMemory, UndecodableImage
from likewise.features.sources import video as reader
from likewise.features.sources.formats import FORMATS, source_format_of
from likewise.features.sources.reading import Bookmark, read_stretch, still
from tests.features.hdr import HLG, PQ, as_hdr
from tests.features.pictures import blotches, mean_error, quadrants
from tests.sources import RATE, encoded, frame, timed, video

CONTAINERS = {
    "MP4": ("mp4", "libx264"),
    "MOV": ("mov", "mpeg4"),
    "3GP": ("3gp", "mpeg4"),
    "MKV": ("matroska", "libx264"),
    "WEBM": ("webm", "libvpx"),
    "AVI": ("avi", "mpeg4"),
    "MTS": ("mpegts", "libx264"),
    "MPEG": ("vob", "mpeg2video"),
    "WMV": ("asf", "wmv2"),
    "FLV": ("flv", "flv"),
}


def held(pixels, **options):
    return encoded(timed([Image.fromarray(pixels)] * 4), **options)


def film(name, *seeds, **options):
    container, codec = CONTAINERS[name]
    return video(*seeds, container=container, codec=codec, **options)


def test_every_format_is_tried():
    assert set(CONTAINERS) == {each.name for each in FORMATS if each.kind == "video"}


@pytest.mark.parametrize("name", CONTAINERS)
def test_each_format_is_known_by_its_content_and_leads_back_to_its_frames(read, name):
    found = read(film(name, 1, 2))
    assert found.format.name == name
    assert [place["start"] for place in found.places] == pytest.approx([0, 1], abs=0.3)
    for number, seed in enumerate((1, 2)):
        assert mean_error(found[number], np.asarray(frame(seed))) < 20


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_display_matrix_turns_and_mirrors(read, degrees, is_mirrored):
    found = read(held(quadrants(), set_up=lambda stream: stream.set_display_rotation(degrees, is_mirrored)))
    upright = np.rot90(quadrants(), degrees // 90)[:, :: -1 if is_mirrored else 1]
    assert mean_error(found[0], upright) < 6
    assert (found.analyses[0].height, found.analyses[0].width) == upright.shape[:2]


def test_pixels_that_are_not_square_are_stretched(read):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    assert read(held(quadrants(96, 72), set_up=widen)).thumbnail(0).size == (128, 72)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_looks_like_the_same_scene_in_sdr(read, transfer):
    def describe(stream):
        codec = stream.codec_context
        codec.pix_fmt, codec.color_primaries, codec.color_trc, codec.colorspace = (
            "yuv420p10le",
            9,
            transfer,
            9,
        )

    signal = as_hdr(pixels := blotches() // 4 * 3, transfer)
    assert mean_error(read(held(signal, set_up=describe))[0], pixels) < mean_error(signal, pixels) * 2 / 3


@pytest.mark.parametrize("container", ["avi", "mov"])
def test_a_palette_holds_for_frames_that_a_seek_leads_to(read, container):
    picture, buffer = frame(1).quantize(), io.BytesIO()
    palette = np.roll(np.array(picture.getpalette("RGBA"), np.uint8).reshape(256, 4), 1, axis=1)
    with av.open(buffer, "w", container) as output:
        stream = output.add_stream("rawvideo", RATE, width=picture.width, height=picture.height)
        stream.pix_fmt = "pal8"
        for _ in range(RATE):
            output.mux(stream.encode(av.VideoFrame.from_ndarray((np.array(picture), palette), "pal8")))
    found = read(buffer.getvalue())
    shown = Image.open(io.BytesIO(still(found.path, found.format, {"at": 0.5})))
    assert mean_error(np.asarray(shown), np.asarray(picture.convert("RGB"))) < 1


def test_interlaced_fields_leave_no_comb(read):
    def interlace(stream):
        stream.codec_context.flags |= av.codec.context.Flags.interlaced_dct

    (woven := quadrants())[1::2] = 0
    assert np.abs(np.diff(read(held(woven, set_up=interlace))[0].astype(int), axis=0)).mean() < 5


def test_times_hold_where_the_frame_rate_varies(read):
    """A screen recording has frames only where something changes."""
    times = [(0, 1), (0.05, 1), (7, 2), (7.5, 2), (30, 3), *((30 + n / RATE, 3) for n in range(1, 20))]
    found = read(encoded(((at, frame(seed)) for at, seed in times), "matroska"))
    assert [(place["start"], place["end"]) for place in found.places] == [(0, 7), (7, 30), (30, 31)]
    assert mean_error(found[1], np.asarray(frame(2))) < 20


@pytest.mark.parametrize("name", ["MP4", "MTS", "MPEG"])
def test_where_the_stretches_end_changes_nothing(read, name):
    whole, broken = (read(film(name, 1, 2, 3), seconds=seconds) for seconds in (1e6, 1e-6))
    assert broken.stretches > 10 * whole.stretches
    assert broken.places == [pytest.approx(place, abs=0.03) for place in whole.places]
    assert [one.thumbnail for one in broken.analyses] == [one.thumbnail for one in whole.analyses]


@pytest.mark.parametrize(
    ("metadata", "taken_at"),
    [
        (
            {"com.apple.quicktime.creationdate": "2023-07-01T23:30:00+0900"},
            datetime.fromisoformat("2023-07-01 23:30"),
        ),
        (
            {"creation_time": "2023-07-01T14:30:00Z"},
            datetime(2023, 7, 1, 14, 30, tzinfo=UTC).astimezone().replace(tzinfo=None),
        ),
        ({"creation_time": "1970-01-01T00:00:01Z"}, None),
        ({}, None),
    ],
)
def test_the_capture_time_is_that_of_the_place_if_the_file_tells_it(read, metadata, taken_at):
    content = held(quadrants(), metadata=metadata, options={"movflags": "use_metadata_tags"})
    assert read(content).analyses[0].facts.taken_at == taken_at


def test_a_live_photos_clip_that_is_alone_is_one_image(read):
    metadata = {"com.apple.quicktime.content.identifier": "1"}
    frames = timed(frame(1 + n // RATE) for n in range(3 * RATE))
    content = encoded(frames, "mov", metadata=metadata, options={"movflags": "use_metadata_tags"})
    assert [(place["start"], place["end"]) for place in read(content).places] == [(0, 3)]


@pytest.mark.parametrize("name", ["MP4", "MOV", "3GP", "MKV", "WEBM", "AVI", "MTS"])
def test_a_cut_file_is_refused(read, name):
    content = film(name, 1, 2)
    with pytest.raises(UndecodableImage, match=f"the {name} file is cut short"):
        read(content[: len(content) * 2 // 3 | 1])


def test_a_glitch_is_passed_over_and_a_ruin_is_refused(read):
    content = film("MP4", 1, 2, 3)

    def zeroed(first, last):
        start, end = int(first * len(content)), int(last * len(content))
        return content[:start] + bytes(end - start) + content[end:]

    assert len(read(zeroed(0.5, 0.501)).places) == 3
    with pytest.raises(UndecodableImage, match="damaged MP4"):
        read(zeroed(0.05, 0.9))


@pytest.mark.parametrize("name", ["MTS", "MPEG"])
def test_joined_recordings_are_refused_and_a_clock_that_runs_over_is_not(read, name):
    with pytest.raises(UndecodableImage, match="its clock starts again"):
        read(film(name, 1, 2, 3) + film(name, 1, 2))
    frames = [(2**33 // 90_000 + n / RATE, frame(1 + n // RATE)) for n in range(-RATE, RATE)]
    assert len(read(encoded(frames, *CONTAINERS[name])).places) == 2


def test_an_encrypted_video_is_refused(read):
    keys = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "1" * 32, "encryption_kid": "2" * 32}
    with pytest.raises(UndecodableImage, match="the MP4 file is encrypted"):
        read(held(quadrants(), options=keys))


def test_sound_alone_is_refused(read):
    with av.open(content := io.BytesIO(), "w", "mp4") as output:
        stream, silence = output.add_stream("aac", 8000), np.zeros((1, 4096), np.float32)
        (sound := av.AudioFrame.from_ndarray(silence, "fltp", "mono")).sample_rate = 8000
        output.mux(stream.encode(sound) + stream.encode())
    with pytest.raises(UndecodableImage, match="has no picture"):
        read(content.getvalue())


def test_a_playlist_opens_no_other_file_and_no_address(tmp_path):
    (other := tmp_path / "other.ts").write_bytes(film("MTS", 1))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in (other, f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{target}'\n",
            ):
                (path := tmp_path / "list.mp4").write_text(text)
                assert source_format_of(io.BytesIO(text.encode())) is None
                for each in FORMATS:
                    with pytest.raises(UndecodableImage):
                        read_stretch(path, each, Bookmark(), [])
        with pytest.raises(BlockingIOError):
            server.accept()


def test_limits_on_length_pixels_and_memory(read, monkeypatch):
    for container in ("matroska", "flv"):  # The second has no length to go by.
        with pytest.raises(UndecodableImage, match="longer than 24 hours"):
            read(encoded([(0, frame(1)), (25 * 3600, frame(2))], container))
    with pytest.raises(NeedsMemory):
        read(video(1), memory=100_000)
    monkeypatch.setattr(reader, "_MOST_PIXELS", 320 * 179)
    with pytest.raises(UndecodableImage, match="too many pixels: 320 × 180"):
        read(video(1))
