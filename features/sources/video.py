"""Decodes a video's frames as a player shows them, through the optional PyAV."""

import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

from PIL import Image

from likewise.features.decoding.colour import ColourCodes
from likewise.features.decoding.decode import Picture, Pixels, picture_of
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.geometry import plausible_aspect
from likewise.features.decoding.memory import DecodeRequest
from likewise.features.errors import (
    NEEDS_PYAV,
    MissingDecoder,
    UndecodableImage,
    UnsupportedImage,
    optional_module,
)
from likewise.features.sources.clock import has_a_restarted_clock
from likewise.features.sources.formats import SourceFormat
from likewise.features.sources.parts import MOST_HOURS
from likewise.features.sources.truncation import is_cut_short
from likewise.features.sources.video_facts import HEAD_BYTES, facts_of, is_live_photo

_MOST_PIXELS = 8_192 * 4_608
_FRAMES_HELD = 12  # by the codec for reference, and by us
# A frame that no other refers to is not decoded if there are so many a second, and it lasts no longer.
_SMOOTH_RATE, _FLEETING_SECONDS = 20, 0.3
_WITH_EXACT_LENGTH = ("mov", "matroska", "avi")
_LEAST_SHARE = 0.9  # of its stated length, and of its packets, that must be there and sound
_SLACK_SECONDS, _SLACK_PACKETS = 2, 5
_UNSPECIFIED, _BT709, _BT601 = 2, 1, 5
_HIGH_DEFINITION = 1_280
# By the signs of a display matrix's first four numbers.
_TURNS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


@contextmanager
def opened_video(file: BinaryIO, file_format: SourceFormat, request: DecodeRequest) -> Iterator["Video"]:
    try:
        av = optional_module("av", extra="video", format_name="video")
    except MissingDecoder:
        raise MissingDecoder(NEEDS_PYAV) from None
    if is_cut_short(file, file_format.demuxer):
        raise UndecodableImage(f"the {file_format.name} file is cut short")
    if file_format.demuxer in ("mpegts", "mpeg") and has_a_restarted_clock(file):
        raise UndecodableImage("its clock starts again, as in joined recordings. Convert it to MP4")
    with closing(Video(av, file, file_format, request)) as video:
        yield video


class Video:
    """The main picture stream of a file. Times are seconds from the file's start, to the millisecond."""

    def __init__(self, av: Any, file: BinaryIO, file_format: SourceFormat, request: DecodeRequest) -> None:
        self._av, self._file, self._format, self._request = av, file, file_format, request
        file.seek(0)
        head = file.read(HEAD_BYTES)
        self._open()
        container, stream = self._container, self._stream
        self._origin = (container.start_time or 0) / av.time_base
        stated = stream.duration * stream.time_base if stream.duration else None
        self.length = float(stated or (container.duration or 0) / av.time_base)  # as stated, or 0
        self._check_length(self.length if file_format.demuxer in _WITH_EXACT_LENGTH else 0)
        self.end = 0.0  # of the frames that have been read
        self.is_live_photo = is_live_photo(container.metadata)
        self._facts = facts_of(container.metadata, head)
        self._scaler = av.video.reformatter.VideoReformatter()

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        self._file.seek(0)
        # With no protocol allowed, no reference in the file can be followed.
        options = {"protocol_whitelist": "none", "max_pixels": str(_MOST_PIXELS)}
        self._container = self._av.open(
            self._file, "r", self._format.demuxer, options, metadata_errors="replace"
        )
        cover = self._av.stream.Disposition.attached_pic
        if not (streams := [one for one in self._container.streams.video if not one.disposition & cover]):
            raise UndecodableImage(f"the {self._format.name} file has no picture, or is damaged")
        best = self._container.streams.best("video")
        self._stream = best if best in streams else streams[0]
        if (codec := self._stream.codec_context) is None:
            raise UnsupportedImage(self._format.name, "its codec is unknown, or it is encrypted")
        if codec.width * codec.height > _MOST_PIXELS:
            raise UndecodableImage(f"too many pixels: {codec.width} × {codec.height}, where the limit is 8K")
        bits = codec.format.padded_bits_per_pixel if codec.format else 24
        self._request.afford(_FRAMES_HELD * codec.width * codec.height * bits / 8)
        codec.thread_count = 1  # The other cores have decoders of their own.

    def frames(self, start: float = 0) -> Iterator[tuple[float, Any]]:
        """Yields each time and its frame, from `start` on. Raises for a file that is damaged."""
        last = -1.0
        for seconds, frame in self._from_before(start):
            if last < seconds >= start:
                self._check_length(last := seconds)
                yield seconds, frame

    def _from_before(self, start: float) -> Iterator[tuple[float, Any]]:
        """Decodes from a time up to `start`. In a file without an index, a seek may land too late."""
        pixel_format, back = self._stream.codec_context.format, 0.0
        if start and pixel_format and pixel_format.has_palette:
            next(self._decoded(), None)  # The palette may come with the first packet alone.
        while back < start:
            try:
                tick = (start - back + self._origin + 0.001) / self._stream.time_base
                self._container.seek(int(tick), stream=self._stream)
                first = next(frames := self._decoded(), None)
            except (self._av.FFmpegError, UndecodableImage):
                first = None
            if first and first[0] <= start:
                yield first
                yield from frames
                return
            back = 4 * back + 1
        if back:
            self.close()
            self._open()
        yield from self._decoded()

    def _decoded(self) -> Iterator[tuple[float, Any]]:
        stream, packets, faults, reached, seconds = self._stream, 0, 0, 0.0, -0.001
        frame_seconds = float(1 / (stream.guessed_rate or 25))
        is_smooth, latest = (stream.average_rate or 0) >= _SMOOTH_RATE, 0
        # Sound is not decoded, but may be all that there is of a file's last minutes.
        units = {one.index: float(one.time_base) for one in (stream, *self._container.streams.audio)}
        for packet in self._container.demux(list(units)):
            if (tick := packet.dts if packet.pts is None else packet.pts) is not None:
                ending = (tick + (packet.duration or 0)) * units[packet.stream.index] - self._origin
                reached = max(reached, ending)
                self.end = max(self.end, ending) if packet.stream is stream else self.end
            if packet.stream is not stream:
                continue
            if not packets and packet.has_sidedata("encryption_info"):
                raise UndecodableImage(f"the {self._format.name} file is encrypted")
            packets, latest = packets + 1, max(latest, tick or 0)
            # A frame comes after the later one that it refers to. On a recorded screen it may stay for long.
            is_fleeting = is_smooth and (latest - (tick or 0)) * units[stream.index] <= _FLEETING_SECONDS
            stream.codec_context.skip_frame = "NONREF" if is_fleeting else "DEFAULT"
            try:
                frames = packet.decode()
            except self._av.InvalidDataError:  # A player passes over a glitch.
                frames, faults = [], faults + 1
            if faults > _SLACK_PACKETS + (1 - _LEAST_SHARE) * packets:
                raise EOFError
            for frame in frames:
                seconds = seconds + frame_seconds if frame.pts is None else frame.time - self._origin
                self.end = max(self.end, seconds + frame_seconds)
                yield max(round(seconds, 3), 0), frame
        expected = min(_LEAST_SHARE * self.length, self.length - _SLACK_SECONDS)
        if self._format.demuxer in _WITH_EXACT_LENGTH and max(reached, self.end) + self._origin < expected:
            raise EOFError

    def small(self, frame: Any, size: tuple[int, int]) -> Pixels:
        """Gives a rough copy at little cost, as the frame is stored."""
        small = self._scaler.reformat(frame, *size, "rgb24", interpolation="POINT", threads=1)
        pixels: Pixels = small.to_ndarray()
        return pixels

    def picture(self, frame: Any) -> Picture:
        """Gives the frame upright, in sRGB, and of the size that was requested."""
        size, aspect = (frame.width, frame.height), plausible_aspect(self._stream.sample_aspect_ratio, 1)
        fitted = replace(self._request, side=2 * self._request.side).fitted_size(*size)
        matrix = frame.colorspace
        if matrix == _UNSPECIFIED:  # Players go by the size then.
            matrix = _BT709 if max(size) >= _HIGH_DEFINITION else _BT601
        width, height = size if frame.interlaced_frame else fitted
        rows = frame.to_ndarray(
            width=width, height=height, format="rgb24", src_colorspace=matrix, interpolation="AREA", threads=1
        )
        # The two fields show two moments, and together a comb.
        image = Image.fromarray(rows[::2] if frame.interlaced_frame else rows)
        shown = Frame(
            image,
            size,
            _turn_of(bytes(frame.side_data.get("DISPLAYMATRIX", bytes(36)))),
            self._facts,
            box=(0, 0, *image.size),
            colour_codes=ColourCodes(frame.color_primaries, frame.color_trc),
            pixel_aspect=aspect,
        )
        return picture_of(shown, self._request, self._format.name, self._format.media_type)

    @staticmethod
    def _check_length(seconds: float) -> None:
        if seconds > 3600 * MOST_HOURS:
            raise UndecodableImage(f"the video is longer than {MOST_HOURS} hours")


def _turn_of(matrix: bytes) -> int:
    a, b, c, d = (round(value / 2**16) for value in struct.unpack_from("=ii4xii", matrix))
    return _TURNS.get((a, b, c, d), 1)
