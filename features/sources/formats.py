"""The formats of videos and documents that we read, told apart by content."""

import os
import re
import struct
from contextlib import suppress
from typing import BinaryIO, Literal, NamedTuple

from likewise.features.decoding.formats import HEAD_BYTES, looks_like_image


class SourceFormat(NamedTuple):
    name: str
    media_type: str
    kind: Literal["video", "document"]
    signature: bytes
    demuxer: str = ""  # FFmpeg's name. It is never left to guess, since some of its formats open other files.


_EBML = rb"\x1a\x45\xdf\xa3"
PDF = SourceFormat("PDF", "application/pdf", "document", rb".{0,1019}?%PDF-\d")
TIFF = SourceFormat("TIFF", "image/tiff", "document", rb"II[*+]\x00|MM\x00[*+]")
FORMATS = (
    SourceFormat("MOV", "video/quicktime", "video", rb"....ftypqt|\x00...(moov|wide|free)|....mdat", "mov"),
    SourceFormat("3GP", "video/3gpp", "video", rb"....ftyp3g", "mov"),
    SourceFormat("MP4", "video/mp4", "video", rb"....ftyp(?!M4[ABP] |crx )", "mov"),
    SourceFormat("WEBM", "video/webm", "video", _EBML + rb".{0,40}webm", "matroska"),
    SourceFormat("MKV", "video/x-matroska", "video", _EBML, "matroska"),
    SourceFormat("AVI", "video/x-msvideo", "video", rb"RIFF....AVI ", "avi"),
    SourceFormat("MTS", "video/mp2t", "video", rb"(....G.{187}){5}|(G.{187}){5}", "mpegts"),
    SourceFormat("MPEG", "video/mpeg", "video", rb"\x00\x00\x01\xba", "mpeg"),
    SourceFormat("WMV", "video/x-ms-wmv", "video", rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "asf"),
    SourceFormat("FLV", "video/x-flv", "video", rb"FLV\x01", "flv"),
    PDF,
)
_VIDEO_EXTENSIONS = "3g2 3gp asf avi flv m2t m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv"
EXTENSIONS = frozenset({".pdf", *(f".{extension}" for extension in _VIDEO_EXTENSIONS.split())})
"""A file with one of these is expected to be a video or a document that we read."""


def format_named(name: str) -> SourceFormat:
    return next(each for each in (*FORMATS, TIFF) if each.name == name)


def source_format_of(file: BinaryIO) -> SourceFormat | None:
    """Tells the format of a video or a document. A TIFF counts if it may have a second page."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if re.match(TIFF.signature, head):
        return TIFF if _has_a_second_directory(file, head) else None
    if looks_like_image(head):
        return None
    return next((each for each in FORMATS if re.match(each.signature, head, re.DOTALL)), None)


def _has_a_second_directory(file: BinaryIO, head: bytes) -> bool:
    order, is_big = "<" if head[:1] == b"I" else ">", b"+" in head[2:4]
    count, offset = (struct.Struct(order + code) for code in ("QQ" if is_big else "HI"))
    with suppress(struct.error, OverflowError, ValueError, OSError):
        file.seek(offset.unpack_from(head, offset.size)[0])
        file.seek(count.unpack(file.read(count.size))[0] * (20 if is_big else 12), os.SEEK_CUR)
        return bool(offset.unpack(file.read(offset.size))[0])
    return False
